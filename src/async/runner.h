// The engine's side of an AsyncRunner: its instances, buffers and scheduler. Its tasks keep it
// alive after Close, as a shell.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "async/buffers.h"
#include "async/scheduler.h"
#include "base/forks.h"
#include "runtime/port.h"
#include "twite/async.h"

namespace twite::async {

class Stages;

// An input or output, as a task finds it when it is created.
struct Terminal : runtime::PortInfo {
  Direction direction = Direction::kInput;
  Attributes attributes;  // What SetAttributes gave.
  bool fixed = true;      // Whether a run is sure to give it this shape.
  bool bounded = true;    // Whether a run is sure to give it no more than this shape.

  bool is_string() const { return info.element == DataType::kString; }
  // Strings are bound as text, not as handles.
  size_t element_alignment() const { return is_string() ? 1 : alignment(); }
};

// Inputs, then outputs. Tasks share it, so it is replaced and never changed.
struct Layout {
  std::vector<Terminal> terminals;
  int input_count = 0;
  std::shared_ptr<Stages> stages;  // For these shapes; usually null.

  // Checks `position`, and gives the index in `terminals`.
  size_t Index(Direction direction, int position) const;
};

class Runner : public std::enable_shared_from_this<Runner> {
 public:
  using JobList = std::list<std::weak_ptr<Job>>;

  // An instance, and the right to use it.
  struct Lane {
    Instance& instance;
    std::unique_lock<std::mutex> lock;
  };

  // `sibling` may be null.
  Runner(const Model& model, const AsyncOptions& options, Runner* sibling);
  // Ends every task, then gives up all that is costly to keep.
  void Close();

  bool closed() const { return closed_; }
  bool forked() const { return ForkCount() != fork_count_; }
  void RequireNotForked() const;

  const Model& model() const { return model_; }
  BufferTable& buffers();
  const backends::BufferNeeds& needs() const { return buffers_.needs(); }
  // For names, which do not change.
  const Instance& first() const { return *lanes_[0]; }

  Terminal Describe(Direction direction, int position);
  void Resize(int position, const Shape& shape);
  Reconciliation Reconcile(Direction direction, int position, const Attributes& wanted);
  void SetAttributes(Direction direction, int position, const Attributes& attributes);
  void Prepare();
  bool IsOrdered();
  void ResetState();

  std::shared_ptr<Job> CreateJob();
  void Forget(JobList::iterator job);
  // For whoever the scheduler gave this lane.
  Lane Enter(int lane);

 private:
  // What the siblings share. The first lane of each may use the one state, so they take turns.
  struct Family {
    std::mutex turn;
    std::mutex mutex;
    std::shared_ptr<Scheduler> ordered;
    int ordered_runners = 0;
  };

  Instance CreateFirst(const AsyncOptions& options, Runner* sibling);
  std::unique_lock<std::mutex> Configure();
  const Status& Settle();
  void StartScheduler(bool ordered);
  Attributes NeedsOf(const Terminal& terminal, const Attributes& wanted) const;

  const Model model_;
  const InstanceOptions options_;
  const int fork_count_ = ForkCount();
  const bool hosted_;
  const bool may_have_state_;
  std::shared_ptr<Family> family_;
  std::vector<std::optional<Instance>> lanes_;  // All but the first are created when needed.
  BufferTable buffers_;
  std::atomic<bool> closed_ = false;

  std::mutex mutex_;  // Taken before the family's.
  std::shared_ptr<const Layout> layout_;
  std::optional<Status> prepared_;  // What compiling for `layout_` gave, once that was tried.
  std::shared_ptr<Scheduler> scheduler_;
  bool ordered_ = false;

  std::mutex jobs_mutex_;
  JobList jobs_;
};

}  // namespace twite::async
