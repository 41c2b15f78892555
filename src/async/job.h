// The engine's side of a Task: its bindings, and how it runs on a lane's instance.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "async/runner.h"
#include "backends/backend.h"
#include "base/bytes.h"

namespace twite::async {

class Job final : public Work {
 public:
  Job(std::shared_ptr<Runner> runner, std::shared_ptr<Scheduler> scheduler,
      std::shared_ptr<const Layout> layout);
  ~Job() override;

  void set_listing(Runner::JobList::iterator listing) { listing_ = listing; }
  bool forked() const { return runner_->forked(); }

  void Resize(int position, const Shape& shape);
  void Bind(Direction direction, int position, BufferHandle buffer);
  void Bind(Direction direction, int position, std::span<std::byte> memory);
  void SetInput(int position, std::span<const std::byte> data);
  void SetStrings(int position, std::span<const std::string_view> strings);
  void AddFence(Direction direction, Fence fence);
  void SetCallback(Task::Callback callback);

  // See Scheduler::Submit.
  void Submit(bool wake);
  std::optional<Status> Wait(std::optional<Deadline> deadline);
  void Cancel();
  Status Finish(bool cancel);

  TensorView output(int position) const;
  std::vector<std::string_view> Strings(int position) const;

 private:
  // An input or output of this task.
  struct Slot {
    const Terminal* terminal = nullptr;
    TensorInfo info;

    // It is bound to at most one of these.
    BufferHandle handle = BufferHandle::kNone;
    std::optional<std::span<std::byte>> plain;

    AlignedBytes owned;
    SharedBytes strings;  // The task's own, in the file format's layout.

    // From Submit on.
    BufferTable::Use use;
    std::optional<std::span<std::byte>> memory;  // All that is bound.
    std::span<std::byte> result;                 // The part that holds an output.

    bool is_output() const { return terminal->direction == Direction::kOutput; }
  };

  // Keeps the CPU's view of the task's dma-bufs right while it lasts.
  class Access;

  Status Execute(int lane) override;
  void Anticipate() override;
  void Unblock() override;
  void Begin() override;
  void Interrupt() override;
  void End(const Status& status) override;

  void RequireIdle() const;
  Slot& Unbind(Direction direction, int position);
  std::span<std::byte> Own(Slot& slot, size_t bytes) const;
  void Resolve(Slot& slot);
  void RequireRoom(const Slot& slot, size_t bytes) const;
  void RequireNoOverlap();
  std::span<std::byte> Place(Slot& slot, size_t bytes);
  void Unstage();
  void Feed(runtime::Session& session);
  void RunInterruptibly(runtime::Session& session);
  void Collect(runtime::Session& session);

  const std::shared_ptr<Runner> runner_;
  const std::shared_ptr<Scheduler> scheduler_;
  const std::shared_ptr<const Layout> layout_;
  std::optional<Runner::JobList::iterator> listing_;
  std::vector<Slot> slots_;  // As in the layout.
  bool resized_ = false;     // If so, the layout says nothing of the outputs' shapes.
  bool finished_ = false;
  std::unique_ptr<backends::Runner> staged_;  // See async/stages.h.
  bool released_ = false;

  struct Extent {
    std::span<std::byte> bytes;
    const Slot* slot;
  };
  std::vector<Extent> extents_;  // Scratch for RequireNoOverlap.

  std::mutex interrupt_mutex_;
  bool interrupted_ = false;
  runtime::Session* running_ = nullptr;
};

// Rounds up to a multiple of `padding`, or gives the largest size if there is none.
size_t Padded(size_t bytes, size_t padding);

}  // namespace twite::async
