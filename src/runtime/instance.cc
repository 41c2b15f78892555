#include "twite/instance.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/limits.h"
#include "base/thread_pool.h"
#include "runtime/compiled_model.h"
#include "runtime/executor.h"
#include "runtime/port.h"
#include "runtime/report.h"

namespace twite {
namespace {

using runtime::Port;

// With no key, the main subgraph, under its signature's names if it has one.
Signature ChooseSignature(const std::vector<Signature>& signatures, const std::string& key) {
  std::string known;
  for (const Signature& signature : signatures) {
    if (key.empty() ? signature.subgraph == 0 : signature.key == key) return signature;
    known += Format("{}\"{}\"", known.empty() ? "" : ", ", signature.key);
  }
  if (key.empty()) return {};
  Fail(StatusCode::kInvalidArgument, "there is no signature \"{}\"; the model has {}", key,
       known.empty() ? "none" : known);
}

Port& At(std::vector<Port>& ports, std::string_view role, int position) {
  if (position < 0 || position >= std::ssize(ports)) {
    Fail(StatusCode::kInvalidArgument, "there is no {} {}; the model has {}", role, position,
         ports.size());
  }
  return ports[position];
}

}  // namespace

class Instance::Impl {
 public:
  Impl(const Model& model, const InstanceOptions& options) : model_(model.compiled()) {
    if (options.num_threads < 1) {
      Fail(StatusCode::kInvalidArgument, "num_threads is {}; it must be at least 1",
           options.num_threads);
    }
    // Threads beyond the cores would only wait for each other.
    if (options.num_threads > 1) {
      key_.threads = std::min({options.num_threads, AvailableCores(), kMaxThreads});
    }
    const Signature signature = ChooseSignature(model.signatures(), options.signature);
    const tflite::Subgraph& subgraph = model_->file().subgraphs[signature.subgraph];
    key_.request.subgraph = signature.subgraph;
    inputs = runtime::MakePorts("input", subgraph, subgraph.inputs, signature.inputs);
    outputs = runtime::MakePorts("output", subgraph, subgraph.outputs, signature.outputs);
    for (Port& input : inputs) {
      key_.request.input_shapes.push_back(input.info().shape);
      input.Allocate(input.info().shape);
    }
  }

  void Resize(int position, const Shape& shape) {
    Port& input = At(inputs, "input", position);
    if (shape == input.info().shape) return;
    try {
      CheckShape(shape, StatusCode::kInvalidArgument);
    } catch (const Error& error) {
      throw error.At(input.Describe());
    }
    input.Allocate(shape);
    input.Bind({});
    key_.request.input_shapes[position] = shape;
    executor_.reset();
  }

  void BindInput(int position, std::span<std::byte> memory) {
    Port& input = At(inputs, "input", position);
    input.Bind(memory);
    if (executor_) executor_->Place(graph().inputs[position], input.memory().data());
  }

  void BindOutput(int position, std::span<std::byte> memory) {
    Port& output = At(outputs, "output", position);
    Prepare();
    output.Bind(memory);
    executor_->Place(graph().outputs[position], output.memory().data());
  }

  void Prepare() {
    if (executor_) return;
    runtime::Executor executor(model_->PlanFor(key_), state_);
    const graph::Graph& planned = executor.plan().graph;
    for (size_t i = 0; i < inputs.size(); ++i) {
      executor.Place(planned.inputs[i], inputs[i].memory().data());
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i].Allocate(planned.outputs[i].shape);
      executor.Place(planned.outputs[i], outputs[i].memory().data());
    }
    const auto is_parallel = [](const graph::Node& node) { return node.op->parallel(); };
    if (!pool_ && key_.threads > 1 && std::ranges::any_of(planned.nodes, is_parallel)) {
      context_.pool = &pool_.emplace(key_.threads);
    }
    executor_ = std::move(executor);
  }

  void Run() {
    Prepare();
    const FlushDenormals flush;
    Check(executor_->Run(context_));
  }

  PlanInfo Describe() {
    Prepare();
    return runtime::DescribePlan(model_->file(), executor_->plan());
  }

  PlanInfo Profile(int runs) {
    if (runs < 1) Fail(StatusCode::kInvalidArgument, "runs is {}; it must be at least 1", runs);
    PlanInfo info = Describe();
    std::vector<std::vector<double>> times(runs, std::vector<double>(info.steps.size()));
    const FlushDenormals flush;
    for (std::vector<double>& run : times) Check(executor_->RunTimed(context_, run));
    std::vector<double> samples(runs);
    for (size_t step = 0; step < info.steps.size(); ++step) {
      for (int run = 0; run < runs; ++run) samples[run] = times[run][step];
      std::ranges::nth_element(samples, samples.begin() + runs / 2);
      info.steps[step].seconds = samples[runs / 2];
    }
    return info;
  }

  std::vector<Port> inputs;
  std::vector<Port> outputs;

 private:
  const graph::Graph& graph() const { return executor_->plan().graph; }

  void Check(runtime::Executor::Stop stop) const {
    if (stop.fault.code != portable::Fault::kNone) {
      runtime::FailRun(model_->file(), executor_->plan(), stop);
    }
  }

  std::shared_ptr<CompiledModel> model_;
  runtime::PlanKey key_;
  runtime::StateStore state_;
  std::optional<runtime::Executor> executor_;  // Empty until prepared for the current shapes.
  std::optional<ThreadPool> pool_;
  graph::RunContext context_;
};

Result<Instance> Instance::Create(const Model& model, const InstanceOptions& options) {
  return Catch([&] { return Instance(std::make_unique<Impl>(model, options)); });
}

Instance::Instance(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Instance::Instance(Instance&&) noexcept = default;
Instance& Instance::operator=(Instance&&) noexcept = default;
Instance::~Instance() = default;

int Instance::input_count() const { return static_cast<int>(impl_->inputs.size()); }
int Instance::output_count() const { return static_cast<int>(impl_->outputs.size()); }

const std::string& Instance::input_name(int position) const {
  return impl_->inputs[position].name();
}
const std::string& Instance::output_name(int position) const {
  return impl_->outputs[position].name();
}

Result<int> Instance::FindInput(std::string_view name) const {
  return Catch([&] { return runtime::FindPort(impl_->inputs, "input", name); });
}

Result<int> Instance::FindOutput(std::string_view name) const {
  return Catch([&] { return runtime::FindPort(impl_->outputs, "output", name); });
}

TensorView Instance::input(int position) { return impl_->inputs[position].view(); }
TensorView Instance::output(int position) { return impl_->outputs[position].view(); }

Status Instance::Resize(int position, const Shape& shape) {
  return Catch([&] { impl_->Resize(position, shape); });
}

Status Instance::SetInput(int position, std::span<const std::byte> data) {
  return Catch([&] {
    Port& input = At(impl_->inputs, "input", position);
    input.RequireSize(data.size());
    impl_->BindInput(position, {});  // Memory that the caller bound is not ours to write.
    std::ranges::copy(data, input.memory().data());
  });
}

Status Instance::BindInput(int position, std::span<const std::byte> memory) {
  return Catch([&] {
    impl_->BindInput(position, {const_cast<std::byte*>(memory.data()), memory.size()});
  });
}

Status Instance::BindOutput(int position, std::span<std::byte> memory) {
  return Catch([&] { impl_->BindOutput(position, memory); });
}

Status Instance::Prepare() {
  return Catch([&] { impl_->Prepare(); });
}

Status Instance::Run() {
  return Catch([&] { impl_->Run(); });
}

Result<PlanInfo> Instance::Describe() {
  return Catch([&] { return impl_->Describe(); });
}

Result<PlanInfo> Instance::Profile(int runs) {
  return Catch([&] { return impl_->Profile(runs); });
}

}  // namespace twite
