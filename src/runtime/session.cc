#include "runtime/session.h"

#include <algorithm>

#include "backends/registry.h"
#include "base/error.h"
#include "base/float_mode.h"
#include "base/limits.h"
#include "runtime/host.h"
#include "runtime/report.h"

namespace twite::runtime {
namespace {

// How often in one run a guard may miss that an earlier try got past. Two plans can round a float
// differently, but a kernel that answers differently each time must not keep a run going for ever.
constexpr int kMaxSetbacks = 8;

Port& At(std::vector<Port>& ports, std::string_view role, int position) {
  CheckPosition(role, position, ports.size());
  return ports[position];
}

}  // namespace

Session::Session(std::shared_ptr<CompiledModel> model, const InstanceOptions& options,
                 std::shared_ptr<StateStore> state)
    : model_(std::move(model)), state_(std::move(state)) {
  SetThreads(options.num_threads);
  key_.backend = backends::Open(options.backend);
  const Signature signature = model_->ChooseSignature(options.signature);
  const tflite::Subgraph& subgraph = model_->file().subgraphs[signature.subgraph];
  key_.request.subgraph = signature.subgraph;
  key_.request.guards = true;
  inputs_ = MakePorts("input", subgraph, subgraph.inputs, signature.inputs);
  outputs_ = MakePorts("output", subgraph, subgraph.outputs, signature.outputs);
  for (const int index : options.extra_outputs) {
    const tflite::Tensor& tensor = model_->Tensor(signature.subgraph, index);
    outputs_.emplace_back("output", tensor, tensor.name);
  }
  key_.request.kept = options.extra_outputs;
  const MemoryBudget::Scope scope(model_->budget());
  for (Port& input : inputs_) {
    key_.request.input_shapes.push_back(input.info().shape);
    input.Allocate(input.info().shape);
  }
  holder_ = state_->strings().Register([this] { return Tensors(); });
}

std::vector<TensorView> Session::Tensors() {
  std::vector<TensorView> tensors = state_->Views();
  for (const Port& input : inputs_) tensors.push_back(input.view());
  for (size_t i = 0; i < outputs_.size() + kept_.size(); ++i) tensors.push_back(Result(i).view());
  return tensors;
}

void Session::Resize(int position, const Shape& shape) {
  Port& input = At(inputs_, "input", position);
  if (shape == input.info().shape) return;
  input.about().RequireValid(shape);
  const MemoryBudget::Scope scope(model_->budget());
  input.Allocate(shape);
  input.Bind({});
  key_.request.input_shapes[position] = shape;
  key_.request.assumed.clear();
  planned_ = attached_ = false;
  last_run_ = {};
}

void Session::SetInput(int position, std::span<const std::byte> data) {
  Port& input = At(inputs_, "input", position);
  input.RequireSize(data.size());
  if (input.bound()) BindInput(position, {});  // Memory that the caller bound is not ours to write.
  // Not std::ranges::copy, which GCC 12 does a byte at a time from a span of const.
  std::copy_n(data.data(), data.size(), input.memory().data());
  last_run_.inputs_changed = true;
}

void Session::SetStrings(int position, std::span<const std::string_view> strings) {
  const std::vector<int32_t> handles =
      state_->strings().Add(At(inputs_, "input", position).info(), strings);
  SetInput(position, std::as_bytes(std::span(handles)));
  state_->strings().Tidy();
}

void Session::BindInput(int position, std::span<std::byte> memory) {
  Port& input = At(inputs_, "input", position);
  input.Bind(memory);
  last_run_.inputs_changed = true;
  if (!attached_) return;
  Executor& executor = variants_.current();
  executor.Place(executor.plan().graph.inputs[position], input.memory().data());
}

void Session::BindOutput(int position, std::span<std::byte> memory) {
  Port& output = At(outputs_, "output", position);
  if (!HasFixedShape(position)) {
    if (memory.empty()) return;
    Fail(StatusCode::kInvalidArgument,
         "{} cannot be bound, as its shape may depend on the input data", output.Describe());
  }
  output.Bind(memory);
  Executor& executor = variants_.current();
  executor.Place(executor.plan().graph.outputs[position], output.memory().data());
}

void Session::Unbind() {
  for (int i = 0; i < std::ssize(inputs_); ++i) {
    if (inputs_[i].bound()) BindInput(i, {});
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (!outputs_[i].bound()) continue;
    outputs_[i].Bind({});
    if (!attached_) continue;
    Executor& executor = variants_.current();
    executor.Place(executor.plan().graph.outputs[i], outputs_[i].memory().data());
  }
}

void Session::SetThreads(int num_threads) {
  if (num_threads < 1) {
    Fail(StatusCode::kInvalidArgument, "num_threads is {}; it must be at least 1", num_threads);
  }
  // Threads beyond the cores would only wait for each other.
  const int threads = num_threads == 1 ? 1 : std::min({num_threads, AvailableCores(), kMaxThreads});
  if (threads == key_.threads) return;
  key_.threads = threads;
  context_.pool = nullptr;
  pool_.reset();
  planned_ = attached_ = false;
}

bool Session::HasFixedShape(int position) {
  At(outputs_, "output", position);
  const Plan& plan = Prepare().plan();
  return plan.guards.empty() && !plan.graph.extents[position].present();
}

void Session::Keep(const std::vector<int>& tensors) {
  std::vector<int>& current = kept_tensors_;
  if (tensors == current) return;
  const size_t common = std::ranges::mismatch(tensors, current).in1 - tensors.begin();
  if (planned_) key_.request.assumed = variants_.current().plan().key.request.assumed;
  planned_ = attached_ = false;
  while (kept_.size() > common) kept_.pop_back();
  for (const int index : std::span(tensors).subspan(common)) {
    const tflite::Tensor& tensor = model_->file().subgraphs[subgraph()].tensors[index];
    kept_.emplace_back("tensor", tensor, tensor.name);
  }
  std::vector<int>& results = key_.request.kept;  // The extra outputs come first.
  results.resize(results.size() - current.size());
  results.insert(results.end(), tensors.begin(), tensors.end());
  current = tensors;
  last_run_.kept = std::min(last_run_.kept, common);
}

Port& Session::Result(size_t position) {
  return position < outputs_.size() ? outputs_[position] : kept_[position - outputs_.size()];
}

void Session::Renew() {
  const MemoryBudget::Scope scope(model_->budget());
  if (state_->hosting() != nullptr && Claim(*state_->hosting(), key_.request)) {
    planned_ = attached_ = false;
  }
  if (!planned_) {
    const tflite::Subgraph& file = model_->file().subgraphs[subgraph()];
    for (size_t i = file.outputs.size(); state_->hosting() != nullptr && i < outputs_.size(); ++i) {
      RequireVisible(*this, file.tensors[outputs_[i].info().index]);
    }
    variants_.Start(key_);
    planned_ = true;
    if (arena_.size() > variants_.current().plan().arena.bytes) arena_ = {};
    if (!variants_.current().plan().complete() && !last_run_.succeeded) {
      for (Port& output : outputs_) output.Release();
    }
  }
  Attach();
}

void Session::Attach() {
  attached_ = false;
  Executor& executor = variants_.current();
  const Plan& plan = executor.plan();
  if (arena_.data() == nullptr || arena_.size() < plan.arena.bytes) {
    arena_ = AlignedBytes(plan.arena.bytes);
  }
  executor.Attach(arena_.data(), *state_);
  state_epoch_ = state_->epoch();

  for (size_t i = 0; i < inputs_.size(); ++i) {
    executor.Place(plan.graph.inputs[i], inputs_[i].memory().data());
  }
  bounded_.clear();
  bounded_.reserve(plan.graph.outputs.size());  // The executor points into it.
  for (size_t i = 0; i < plan.graph.outputs.size(); ++i) {
    const Shape& shape = plan.graph.outputs[i].shape;
    const graph::Value& extent = plan.graph.extents[i];
    Port& port = Result(i);
    const int32_t last_extent = port.info().rank() > 0 ? port.info().shape[0] : 0;
    if (plan.guards.empty() && !extent.present()) {
      port.Allocate(shape);
    } else {
      port.Reserve(shape);
    }
    executor.Place(plan.graph.outputs[i], port.memory().data());
    if (!extent.present()) continue;
    Bounded& bounded = bounded_.emplace_back(Bounded{&port, shape[0], 0});
    executor.Place(extent, reinterpret_cast<std::byte*>(&bounded.extent));
    if (last_run_.succeeded) port.SetFirstExtent(std::min(last_extent, shape[0]));
  }
  const auto is_parallel = [](const graph::Node& node) { return node.op->parallel(); };
  if (!pool_ && key_.threads > 1 && std::ranges::any_of(plan.graph.nodes, is_parallel)) {
    context_.pool = &pool_.emplace(key_.threads);
  }
  attached_ = true;
}

void Session::RunUnlessCancelled() {
  state_->strings().Tidy();
  last_run_ = {};
  Executor& executor = Prepare();
  if (state_->hosting() != nullptr) FetchStaleInputs(*this);
  const Executor::Stop stop = [&] {
    const FlushDenormals flush;
    return executor.Run(context_);
  }();
  if (!stop.finished()) [[unlikely]] {
    Recover(stop);
  }
  Conclude();
}

void Session::RunTimed(std::span<double> seconds) {
  Rearm();
  last_run_ = {};
  Executor& executor = Prepare();
  const FlushDenormals flush;
  if (const Executor::Stop stop = executor.RunTimed(context_, seconds); !stop.finished()) {
    executor.Undo();
    FailRun(model_->file(), executor, stop);
  }
  Conclude();
}

// Each miss starts the run again, on a plan that is right for one more value.
void Session::Recover(Executor::Stop stop) {
  const MemoryBudget::Scope scope(model_->budget());
  size_t passed = 0;
  for (int setbacks = 0; !stop.finished();) {
    if (stop.fault.code == portable::Fault::kGuardMissed) {
      variants_.current().Undo();
      if (cancelled_.load(std::memory_order_relaxed)) stop.fault = {portable::Fault::kCancelled};
    }
    if (stop.fault.code != portable::Fault::kGuardMissed || setbacks > kMaxSetbacks) {
      FailRun(model_->file(), variants_.current(), stop);
    }
    const size_t missed = variants_.Follow(stop.step);
    setbacks += missed < passed ? 1 : 0;
    passed = std::max(passed, missed + 1);
    planned_ = false;  // If this plan can get no memory, the next run must not start from it.
    Attach();
    planned_ = true;
    const FlushDenormals flush;
    stop = variants_.current().Run(context_);
  }
}

void Session::Conclude() {
  variants_.Settle();
  for (const Bounded& output : bounded_) {
    output.port->SetFirstExtent(std::clamp(output.extent, 0, output.bound));
  }
  last_run_ = {.succeeded = true, .kept = kept_tensors_.size()};
}

}  // namespace twite::runtime
