// An instance's inputs, outputs, arena and threads, kept in step with the plan that it runs.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "backends/buffer_importer.h"
#include "base/thread_pool.h"
#include "runtime/port.h"
#include "runtime/variants.h"
#include "twite/instance.h"

namespace twite::runtime {

class Session {
 public:
  Session(std::shared_ptr<CompiledModel> model, const InstanceOptions& options,
          std::shared_ptr<StateStore> state);

  const std::shared_ptr<CompiledModel>& model() const { return model_; }
  const std::shared_ptr<StateStore>& state() const { return state_; }
  const PlanKey& key() const { return key_; }
  int subgraph() const { return key_.request.subgraph; }

  // Null if the back end has no use for registered buffers, as the CPU has none.
  std::shared_ptr<backends::BufferImporter> importer() const { return key_.backend; }

  std::vector<Port>& inputs() { return inputs_; }
  std::vector<Port>& outputs() { return outputs_; }
  std::deque<Port>& kept() { return kept_; }

  void Resize(int position, const Shape& shape);
  void SetInput(int position, std::span<const std::byte> data);
  void SetStrings(int position, std::span<const std::string_view> strings);
  void BindInput(int position, std::span<std::byte> memory);
  void BindOutput(int position, std::span<std::byte> memory);
  // Ends every binding, without preparing.
  void Unbind();
  // Plans again, at the next Prepare, if that changes how many threads a run may use.
  void SetThreads(int num_threads);
  // Prepares, and tells whether an output's shape is known before a run, so that it can be bound.
  bool HasFixedShape(int position);
  // Makes these inner tensors, and no others, results of each run.
  void Keep(const std::vector<int>& tensors);
  const std::vector<int>& kept_tensors() const { return kept_tensors_; }

  Executor& Prepare() {
    if (!attached_ || state_epoch_ != state_->epoch()) Renew();
    return variants_.current();
  }

  void Run() {
    Rearm();
    RunUnlessCancelled();
  }
  // The two halves of Run. A Cancel between them counts, and so does a Halt at any moment.
  void Rearm() {
    if (!cancelled_) return;
    cancelled_ = false;
    if (halted_) cancelled_ = true;
  }
  void RunUnlessCancelled();
  // With `seconds`, one for each step of the current plan, which must be the right one.
  void RunTimed(std::span<double> seconds);
  void Cancel() { cancelled_ = true; }
  void Halt() {
    halted_ = true;
    Cancel();
  }
  void Resume() { halted_ = false; }

  // What is known of the last run.
  struct LastRun {
    bool succeeded = false;       // And no input was resized since.
    bool inputs_changed = false;  // Through this object; memory may be written unseen.
    size_t kept = 0;              // How many of the kept tensors it gave.
  };
  const LastRun& last_run() const { return last_run_; }
  void Forget() { last_run_ = {.succeeded = true, .inputs_changed = true}; }

 private:
  // An output whose first axis each run sets.
  struct Bounded {
    Port* port;
    int32_t bound;
    int32_t extent;
  };

  std::vector<TensorView> Tensors();
  void Renew();
  void Attach();
  Port& Result(size_t position);
  void Recover(Executor::Stop stop);
  void Conclude();

  std::shared_ptr<CompiledModel> model_;
  std::shared_ptr<StateStore> state_;
  PlanKey key_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::deque<Port> kept_;
  std::vector<int> kept_tensors_;
  std::vector<Bounded> bounded_;
  AlignedBytes arena_;
  std::atomic<bool> cancelled_ = false;
  std::atomic<bool> halted_ = false;
  Variants variants_{*model_, *state_, cancelled_};
  bool planned_ = false;   // For `key_`.
  bool attached_ = false;  // The current executor has its memory.
  uint64_t state_epoch_ = 0;
  LastRun last_run_;
  std::optional<ThreadPool> pool_;
  graph::RunContext context_;
  std::shared_ptr<StringStore::Holder> holder_;
};

}  // namespace twite::runtime

namespace twite {

// What lies behind the public class.
runtime::Session& SessionOf(const Instance& instance);

}  // namespace twite
