#include "twite/async.h"

#include "async/job.h"
#include "async/runner.h"
#include "base/error.h"

namespace twite {
namespace {

// In a forked child, the locks and threads that an object refers to are the parent's.
template <typename T>
void Abandon(std::shared_ptr<T>& object) {
  [[maybe_unused]] const auto* kept = new std::shared_ptr<T>(std::move(object));
}

}  // namespace

Task::Task(std::shared_ptr<async::Job> job) : job_(std::move(job)) {}
Task::Task(Task&&) noexcept = default;

Task& Task::operator=(Task&& other) noexcept {
  if (this != &other) const Task replaced(std::exchange(job_, std::move(other.job_)));
  return *this;
}

Task::~Task() {
  if (!job_) return;
  if (job_->forked()) {
    Abandon(job_);
  } else {
    static_cast<void>(job_->Finish(true));
  }
}

Status Task::Resize(int position, const Shape& shape) {
  return Catch([&] { job_->Resize(position, shape); });
}

Status Task::BindInput(int position, BufferHandle buffer) {
  return Catch([&] { job_->Bind(Direction::kInput, position, buffer); });
}

Status Task::BindOutput(int position, BufferHandle buffer) {
  return Catch([&] { job_->Bind(Direction::kOutput, position, buffer); });
}

Status Task::BindInput(int position, std::span<const std::byte> memory) {
  return Catch([&] {
    job_->Bind(Direction::kInput, position, {const_cast<std::byte*>(memory.data()), memory.size()});
  });
}

Status Task::BindOutput(int position, std::span<std::byte> memory) {
  return Catch([&] { job_->Bind(Direction::kOutput, position, memory); });
}

Status Task::SetInput(int position, std::span<const std::byte> data) {
  return Catch([&] { job_->SetInput(position, data); });
}

Status Task::SetStrings(int position, std::span<const std::string_view> strings) {
  return Catch([&] { job_->SetStrings(position, strings); });
}

Status Task::AddInputFence(Fence fence) {
  return Catch([&] { job_->AddFence(Direction::kInput, std::move(fence)); });
}

Status Task::AddOutputFence(Fence fence) {
  return Catch([&] { job_->AddFence(Direction::kOutput, std::move(fence)); });
}

Result<Fence> Task::CreateOutputFence() {
  return Catch([&] {
    Fence fence = ValueOrThrow(Fence::Create());
    job_->AddFence(Direction::kOutput, ValueOrThrow(fence.Duplicate()));
    return fence;
  });
}

Status Task::SetCallback(Callback callback) {
  return Catch([&] { job_->SetCallback(std::move(callback)); });
}

// From here on a callback may destroy this object, so each of these holds the job itself.
Status Task::Submit() {
  return Catch([job = job_] { job->Submit(true); });
}

Status Task::Wait() { return *std::shared_ptr(job_)->Wait(std::nullopt); }

std::optional<Status> Task::WaitFor(std::chrono::nanoseconds timeout) {
  return std::shared_ptr(job_)->Wait(async::After(timeout));
}

Status Task::Run() {
  const std::shared_ptr<async::Job> job = job_;
  const Status status = Catch([&] { job->Submit(false); });
  return status.ok() ? *job->Wait(std::nullopt) : status;
}

void Task::Cancel() { std::shared_ptr(job_)->Cancel(); }
Status Task::Finish() { return std::shared_ptr(job_)->Finish(false); }

TensorView Task::output(int position) const { return job_->output(position); }

Result<std::vector<std::string_view>> Task::Strings(int position) const {
  return Catch([&] { return job_->Strings(position); });
}

Result<AsyncRunner> AsyncRunner::Create(const Model& model, const AsyncOptions& options) {
  return Catch(
      [&] { return AsyncRunner(std::make_shared<async::Runner>(model, options, nullptr)); });
}

Result<AsyncRunner> AsyncRunner::CreateSibling(const AsyncOptions& options) const {
  return Catch([&] {
    runner_->RequireNotForked();
    return AsyncRunner(std::make_shared<async::Runner>(runner_->model(), options, runner_.get()));
  });
}

AsyncRunner::AsyncRunner(std::shared_ptr<async::Runner> runner) : runner_(std::move(runner)) {}
AsyncRunner::AsyncRunner(AsyncRunner&&) noexcept = default;

AsyncRunner& AsyncRunner::operator=(AsyncRunner&& other) noexcept {
  if (this != &other) const AsyncRunner replaced(std::exchange(runner_, std::move(other.runner_)));
  return *this;
}

AsyncRunner::~AsyncRunner() {
  if (!runner_) return;
  runner_->forked() ? Abandon(runner_) : runner_->Close();
}

int AsyncRunner::input_count() const { return runner_->first().input_count(); }
int AsyncRunner::output_count() const { return runner_->first().output_count(); }

const std::string& AsyncRunner::input_name(int position) const {
  return runner_->first().input_name(position);
}

const std::string& AsyncRunner::output_name(int position) const {
  return runner_->first().output_name(position);
}

Result<int> AsyncRunner::FindInput(std::string_view name) const {
  return runner_->first().FindInput(name);
}

Result<int> AsyncRunner::FindOutput(std::string_view name) const {
  return runner_->first().FindOutput(name);
}

Result<TensorInfo> AsyncRunner::Describe(Direction direction, int position) const {
  return Catch([&] { return runner_->Describe(direction, position).info; });
}

Status AsyncRunner::Resize(int position, const Shape& shape) {
  return Catch([&] { runner_->Resize(position, shape); });
}

const std::vector<std::string>& AsyncRunner::buffer_types() const {
  return runner_->needs().buffer_types;
}

const std::vector<std::string>& AsyncRunner::fence_types() const {
  return runner_->needs().fence_types;
}

Result<Reconciliation> AsyncRunner::Reconcile(Direction direction, int position,
                                              const Attributes& wanted) {
  return Catch([&] { return runner_->Reconcile(direction, position, wanted); });
}

Status AsyncRunner::SetAttributes(Direction direction, int position, const Attributes& attributes) {
  return Catch([&] { runner_->SetAttributes(direction, position, attributes); });
}

Result<Attributes> AsyncRunner::GetAttributes(Direction direction, int position) const {
  return Catch([&] { return runner_->Describe(direction, position).attributes; });
}

Result<BufferHandle> AsyncRunner::RegisterBuffer(const Buffer& buffer,
                                                 const Attributes& attributes) {
  return Catch([&] { return runner_->buffers().Register(buffer, attributes); });
}

Result<BufferHandle> AsyncRunner::RegisterSlice(BufferHandle pool, size_t offset, size_t size) {
  return Catch([&] { return runner_->buffers().Slice(pool, offset, size); });
}

Status AsyncRunner::UnregisterBuffer(BufferHandle buffer) {
  return Catch([&] { runner_->buffers().Unregister(buffer); });
}

Status AsyncRunner::SetBufferAttributes(BufferHandle buffer, const Attributes& attributes) {
  return Catch([&] { runner_->buffers().SetAttributes(buffer, attributes); });
}

Result<Attributes> AsyncRunner::GetBufferAttributes(BufferHandle buffer) const {
  return Catch([&] { return runner_->buffers().GetAttributes(buffer); });
}

Status AsyncRunner::Prepare() {
  return Catch([&] { runner_->Prepare(); });
}

Result<Task> AsyncRunner::CreateTask() {
  return Catch([&] { return Task(runner_->CreateJob()); });
}

Result<bool> AsyncRunner::IsOrdered() {
  return Catch([&] { return runner_->IsOrdered(); });
}

Status AsyncRunner::ResetState() {
  return Catch([&] { runner_->ResetState(); });
}

}  // namespace twite
