#include "twite/instance.h"

#include "base/error.h"
#include "ops/support.h"
#include "runtime/host.h"
#include "runtime/report.h"
#include "runtime/saved_state.h"
#include "runtime/session.h"
#include "runtime/tensors.h"

namespace twite {

class Instance::Impl : public runtime::Session {
 public:
  using Session::Session;

  std::vector<TensorView> WholeState() {
    Prepare();
    state()->RequireComplete();
    return state()->Views();
  }
};

Result<Instance> Instance::Create(const Model& model, const InstanceOptions& options) {
  return Catch([&] {
    auto impl =
        std::make_unique<Impl>(CompiledOf(model), options,
                               std::make_shared<runtime::StateStore>(CompiledOf(model)->strings()));
    runtime::StartHosting(*impl, options.host);
    return Instance(std::move(impl));
  });
}

Result<Instance> Instance::CreateSibling(const InstanceOptions& options) const {
  return Catch(
      [&] { return Instance(std::make_unique<Impl>(impl_->model(), options, impl_->state())); });
}

Instance::Instance(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Instance::Instance(Instance&&) noexcept = default;
Instance& Instance::operator=(Instance&&) noexcept = default;
Instance::~Instance() = default;

runtime::Session& SessionOf(const Instance& instance) { return *instance.impl_; }

Host Instance::host() { return Host(*impl_); }

int Instance::input_count() const { return static_cast<int>(impl_->inputs().size()); }
int Instance::output_count() const { return static_cast<int>(impl_->outputs().size()); }

const std::string& Instance::input_name(int position) const {
  return impl_->inputs()[position].name();
}
const std::string& Instance::output_name(int position) const {
  return impl_->outputs()[position].name();
}

Result<int> Instance::FindInput(std::string_view name) const {
  return Catch([&] { return runtime::FindPort(impl_->inputs(), "input", name); });
}

Result<int> Instance::FindOutput(std::string_view name) const {
  return Catch([&] { return runtime::FindPort(impl_->outputs(), "output", name); });
}

TensorView Instance::input(int position) { return impl_->inputs()[position].view(); }
TensorView Instance::output(int position) { return impl_->outputs()[position].view(); }

Status Instance::Resize(int position, const Shape& shape) {
  return Catch([&] { impl_->Resize(position, shape); });
}

Status Instance::SetInput(int position, std::span<const std::byte> data) {
  return Catch([&] { impl_->SetInput(position, data); });
}

Status Instance::SetStrings(int position, std::span<const std::string_view> strings) {
  return Catch([&] { impl_->SetStrings(position, strings); });
}

Result<std::vector<std::string_view>> Instance::Strings(const TensorView& tensor) const {
  return Catch([&] { return impl_->state()->strings().Read(tensor); });
}

Status Instance::BindInput(int position, std::span<const std::byte> memory) {
  return Catch([&] {
    impl_->BindInput(position, {const_cast<std::byte*>(memory.data()), memory.size()});
  });
}

Status Instance::BindOutput(int position, std::span<std::byte> memory) {
  return Catch([&] { impl_->BindOutput(position, memory); });
}

Result<bool> Instance::HasFixedShape(int position) {
  return Catch([&] { return impl_->HasFixedShape(position); });
}

Status Instance::Prepare() {
  return Catch([&] { impl_->Prepare(); });
}

Result<std::vector<Obstacle>> Instance::Obstacles() {
  return Catch([&]() -> std::vector<Obstacle> {
    const Status status = Prepare();
    if (status.ok()) return {};
    const Obstacle first = ops::ObstacleOf(status);
    CompiledModel& model = *impl_->model();
    model.Source();  // The search reads constants other than through a plan.
    const MemoryBudget::Scope scope(model.budget());
    std::vector<Obstacle> all =
        ops::FindFaults(model.file(), impl_->key().request, model.kernels());
    return all.empty() ? std::vector{first} : all;
  });
}

Status Instance::Run() {
  return Catch([&] { impl_->Run(); });
}

void Instance::Cancel() { impl_->Cancel(); }

void Instance::Halt() { impl_->Halt(); }

void Instance::Resume() { impl_->Resume(); }

Result<int> Instance::FindTensor(std::string_view name) const {
  return Catch([&] { return runtime::FindTensor(*impl_, name); });
}

Status Instance::KeepTensors(const std::vector<int>& tensors) {
  return Catch([&] { runtime::KeepTensors(*impl_, tensors); });
}

Result<TensorView> Instance::ReadTensor(int tensor) {
  return Catch([&] { return runtime::ReadTensor(*impl_, tensor); });
}

Result<TensorInfo> Instance::DescribeTensor(int tensor) {
  return Catch([&] { return runtime::DescribeTensor(*impl_, tensor); });
}

Result<std::vector<TensorView>> Instance::State() {
  return Catch([&] {
    impl_->Prepare();
    return impl_->state()->Views();
  });
}

Result<bool> Instance::HasState() {
  return Catch([&] { return impl_->Prepare().stateful(); });
}

Status Instance::ResetState() {
  return Catch([&] { impl_->state()->Reset(); });
}

Result<std::vector<std::byte>> Instance::SaveState() {
  return Catch([&] { return runtime::SaveState(impl_->WholeState()); });
}

Status Instance::RestoreState(std::span<const std::byte> saved) {
  return Catch([&] { runtime::RestoreState(impl_->WholeState(), saved); });
}

Result<PlanInfo> Instance::Describe() {
  return Catch(
      [&] { return runtime::DescribePlan(impl_->model()->file(), impl_->Prepare().plan()); });
}

Result<PlanInfo> Instance::Profile(int runs) {
  return Catch([&] {
    if (runs < 1) Fail(StatusCode::kInvalidArgument, "runs is {}; it must be at least 1", runs);
    if (!impl_->Prepare().plan().guards.empty()) impl_->Run();  // Finds the plan for these inputs.
    PlanInfo info = ValueOrThrow(Describe());
    std::vector<std::vector<double>> times(runs, std::vector<double>(info.steps.size()));
    for (std::vector<double>& run : times) impl_->RunTimed(run);
    runtime::SetMedianTimes(info, times);
    return info;
  });
}

}  // namespace twite
