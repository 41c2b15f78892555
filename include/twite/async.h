// Running a model asynchronously, on the caller's memory.
//
//   auto runner = twite::AsyncRunner::Create(model);
//   auto task = runner->CreateTask();
//   task->BindInput(0, pixels);
//   task->Submit();
//   ...
//   if (twite::Status status = task->Wait(); !status.ok()) return status;
//   std::span<const float> scores = task->output(0).as<float>();
//
// Inputs and outputs are numbered as an Instance numbers them.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "twite/attributes.h"
#include "twite/fence.h"
#include "twite/instance.h"

namespace twite {

namespace async {
class Runner;
class Job;
}  // namespace async

enum class Direction { kInput, kOutput };

// A registered buffer or slice. It means something only to the runner that gave it.
enum class BufferHandle : int { kNone = -1 };

// Memory to register.
struct Buffer {
  std::string type = kHostMemory;
  std::span<std::byte> memory;  // For host memory, which must last until it is unregistered.
  int descriptor = -1;          // For the other types. The runner keeps a duplicate.

  static Buffer Host(std::span<std::byte> memory) { return {kHostMemory, memory, -1}; }
  static Buffer Memfd(int descriptor) { return {kMemfd, {}, descriptor}; }
  static Buffer DmaBuf(int descriptor) { return {kDmaBuf, {}, descriptor}; }
};

struct AsyncOptions {
  // The signature, and how each task runs.
  InstanceOptions instance;
  // The most tasks that run at once. 0 means the cores divided by each task's threads. A model with
  // state runs one at a time, in the order of submission.
  int max_running = 0;
  // An instance of the same model whose state the tasks use. Leave it and its siblings alone while
  // tasks are in flight. Either may outlive the other.
  const Instance* share_state_with = nullptr;
};

// One request to run the model, which can be submitted again and again. It is in flight from Submit
// until it completes, and then nothing but Wait, WaitFor and Cancel may be called: the calls that
// can fail say so. Any thread may make those three calls at any time; make the others from one
// thread at a time.
class Task {
 public:
  Task(Task&&) noexcept;
  Task& operator=(Task&&) noexcept;
  // Cancels, then finishes.
  ~Task();

  // Gives this task's input another shape than the runner's, and ends the input's binding.
  Status Resize(int position, const Shape& shape);

  // Kernels read and write bound memory in place. It must be at least as large as the tensor and
  // aligned to its element, and an output may overlap nothing. A binding lasts until it is
  // replaced. kNone, or an empty span, ends it. An output that has none gets memory that belongs to
  // the task. One whose shape may depend on the input data is copied to its memory, if it fits.
  // Strings are laid out as in a model file.
  Status BindInput(int position, BufferHandle buffer);
  Status BindOutput(int position, BufferHandle buffer);
  // Host memory needs no registration.
  Status BindInput(int position, std::span<const std::byte> memory);
  Status BindOutput(int position, std::span<std::byte> memory);

  // These copy into memory that belongs to the task.
  Status SetInput(int position, std::span<const std::byte> data);
  Status SetStrings(int position, std::span<const std::string_view> strings);

  // The next submission starts only once this fence is signalled. No thread waits meanwhile.
  Status AddInputFence(Fence fence);
  // The next submission signals this eventfd when it completes, fails, is cancelled or is refused.
  Status AddOutputFence(Fence fence);
  // The same with a new fence.
  Result<Fence> CreateOutputFence();

  // Called once for each submission that is accepted, after its fences are signalled, on the thread
  // that ran or cancelled it. It may use, submit again or destroy the task, and must not throw or
  // wait for other tasks.
  using Callback = std::function<void(const Status&)>;
  Status SetCallback(Callback callback);

  // Checks the bindings and queues the task. It never blocks.
  Status Submit();

  // The status of the last submission, once it has completed and its callback has returned. If the
  // task is next in line, Wait runs it on the calling thread, which saves waking another.
  Status Wait();
  // Nothing if the time ran out. It never runs the task itself.
  std::optional<Status> WaitFor(std::chrono::nanoseconds timeout);

  // Submit and Wait in one, which is a little cheaper.
  Status Run();

  // A task that has not started completes at once, with kCancelled. One that is running does so
  // before its next step, if it has one, and may have advanced a part of the model's state.
  void Cancel();

  // Waits, and gives up the task's memory and fences. Later submissions fail.
  Status Finish();

  // The result of the last submission, with the shape that it turned out to have; no memory unless
  // that succeeded. `position` must be in range. Both last until the next Submit or Finish, even if
  // the runner does not.
  TensorView output(int position) const;
  Result<std::vector<std::string_view>> Strings(int position) const;

 private:
  friend class AsyncRunner;
  explicit Task(std::shared_ptr<async::Job> job);

  std::shared_ptr<async::Job> job_;
};

// Runs the tasks of one signature on threads of its own, which share one copy of the weights. Any
// number of threads may use a runner, and it stays usable after any error. It does not survive
// fork: the child gets errors, and must create its own.
class AsyncRunner {
 public:
  // Compiles nothing yet, so that inputs can be resized first.
  static Result<AsyncRunner> Create(const Model& model, const AsyncOptions& options = {});

  // A runner that shares this one's state, usually for another signature. The tasks of all siblings
  // that use the state run in the order of submission. Either may outlive the other.
  Result<AsyncRunner> CreateSibling(const AsyncOptions& options = {}) const;

  AsyncRunner(AsyncRunner&&) noexcept;
  AsyncRunner& operator=(AsyncRunner&&) noexcept;
  // Cancels the tasks in flight and waits for them. Task objects may outlive the runner.
  ~AsyncRunner();

  int input_count() const;
  int output_count() const;
  const std::string& input_name(int position) const;
  const std::string& output_name(int position) const;
  Result<int> FindInput(std::string_view name) const;
  Result<int> FindOutput(std::string_view name) const;

  // An output has the file's shape until Prepare, and afterwards too if it depends on the data,
  // unless it has a bound.
  Result<TensorInfo> Describe(Direction direction, int position) const;

  // Sets the shape for tasks that are created later.
  Status Resize(int position, const Shape& shape);

  // What the back end takes.
  const std::vector<std::string>& buffer_types() const;
  const std::vector<std::string>& fence_types() const;

  // Merges `wanted` with what the back end needs for this tensor. A type that it does not take is a
  // conflict, with the type that it prefers.
  Result<Reconciliation> Reconcile(Direction direction, int position, const Attributes& wanted);
  // Makes Submit hold the tensor's registered buffers to `attributes`, which must cover the back
  // end's needs if they say anything about buffers. It applies to tasks that are created later.
  Status SetAttributes(Direction direction, int position, const Attributes& attributes);
  Result<Attributes> GetAttributes(Direction direction, int position) const;

  // `attributes` may pick a part of the memory by offset and size, and must be true of it.
  Result<BufferHandle> RegisterBuffer(const Buffer& buffer, const Attributes& attributes = {});
  // `pool` must come from RegisterBuffer.
  Result<BufferHandle> RegisterSlice(BufferHandle pool, size_t offset, size_t size);
  // Fails while a task in flight uses the buffer, or while it has slices.
  Status UnregisterBuffer(BufferHandle buffer);

  // Setting replaces what was set before. A buffer's type, offset and size cannot change.
  Status SetBufferAttributes(BufferHandle buffer, const Attributes& attributes);
  Result<Attributes> GetBufferAttributes(BufferHandle buffer) const;

  // Compiles for the current input shapes. It costs nothing if none has changed.
  Status Prepare();

  // Prepares if need be. Shapes that do not compile are no error yet, as the task may be resized.
  Result<Task> CreateTask();

  // Whether tasks run one at a time because the model has state. It prepares if need be.
  Result<bool> IsOrdered();
  // Takes effect between two tasks.
  Status ResetState();

 private:
  explicit AsyncRunner(std::shared_ptr<async::Runner> runner);

  std::shared_ptr<async::Runner> runner_;
};

}  // namespace twite
