#include "c_api/interpreter.h"

#include <algorithm>

#include "abi/builtin_data.h"
#include "backends/delegate/callbacks.h"
#include "ops/registry.h"
#include "runtime/compiled_model.h"
#include "tensorflow/lite/profiling/telemetry/c/profiler.h"

using twite::Signature;
using twite::Status;
using twite::StatusCode;
using twite::ThrowIfFailed;
using twite::ValueOrThrow;
using twite::c_api::NotNull;
using twite::c_api::XnnpackThreads;

namespace {

int ThreadCount(int asked) {
  if (asked < -1) {
    twite::Fail(StatusCode::kInvalidArgument,
                "the thread count is {}; it must be at least 0, or -1 for the default", asked);
  }
  return std::max(asked, 1);
}

// A tensor without a name is called after its role and position.
std::vector<Signature::Port> NamePorts(const twite::tflite::Subgraph& subgraph,
                                       const std::vector<int>& tensors, std::string_view role) {
  std::vector<Signature::Port> ports;
  for (const int index : tensors) {
    const std::string& name = subgraph.tensors[index].name;
    ports.push_back({name.empty() ? twite::Format("{}{}", role, ports.size()) : name, index});
  }
  std::ranges::stable_sort(ports, {}, &Signature::Port::name);
  return ports;
}

bool LacksKernel(const twite::c_api::Graph& graph, const std::vector<twite::HostedKernel>& given) {
  return std::ranges::any_of(graph.file().operators, [&](const twite::tflite::Operator& op) {
    return op.code == twite::tflite::Builtin::CUSTOM && twite::ops::FindDefinition(op) == nullptr &&
           std::ranges::count(given, op.custom_name, &twite::HostedKernel::custom_name) == 0;
  });
}

}  // namespace

TfLiteInterpreter::TfLiteInterpreter(const twite::Model& model,
                                     const TfLiteInterpreterOptions& options, bool only_selected)
    : model_(model), options_(options) {
  instance_options_.num_threads = ThreadCount(options.num_threads);
  twite::HostOptions& host = instance_options_.host;
  host.kernels = twite::c_api::ResolveKernels(options, model, only_selected);
  host.warn = [reporter = options.reporter](std::string_view message) { reporter.Say(message); };
  for (TfLiteDelegate* delegate : options.delegates) {
    const std::optional<int> threads = XnnpackThreads(NotNull(delegate, "a delegate"));
    if (!threads) host.delegates.emplace_back(delegate);
    if (threads > 0) instance_options_.num_threads = *threads;
  }
  auto instance = ValueOrThrow(twite::Instance::Create(model, instance_options_));
  main_ = &graphs_.try_emplace(0, std::move(instance), options_.reporter).first->second;
  for (const twite::Delegate& delegate : host.delegates) FollowDelegate(*delegate.get());
  const twite::tflite::Subgraph& file = main_->file();
  placeholder_ = {"<placeholder signature>", 0, NamePorts(file, file.inputs, "input"),
                  NamePorts(file, file.outputs, "output")};
}

const Signature& TfLiteInterpreter::FindSignature(const char* key) const {
  const std::vector<Signature>& signatures = model_.signatures();
  for (const Signature& signature : signatures) {
    if (key == nullptr ? signature.subgraph == 0 : signature.key == key) return signature;
  }
  if (key == nullptr || (signatures.empty() && placeholder_.key == key)) return placeholder_;
  CompiledOf(model_)->ChooseSignature(key);  // Fails, with the list of keys, unless `key` is empty.
  twite::Fail(StatusCode::kInvalidArgument,
              "a signature's key cannot be empty; null means the main subgraph");
}

TfLiteInterpreter::Graph& TfLiteInterpreter::GraphOf(const Signature& signature) {
  if (const auto found = graphs_.find(signature.subgraph); found != graphs_.end())
    return found->second;
  if (signature.key.empty())
    twite::Unsupported("the signature of subgraph {} has no key", signature.subgraph);
  twite::InstanceOptions options = instance_options_;
  options.signature = signature.key;
  twite::Instance instance = ValueOrThrow(main_->instance().CreateSibling(options));
  const std::scoped_lock lock(mutex_);
  return graphs_.try_emplace(signature.subgraph, std::move(instance), options_.reporter)
      .first->second;
}

TfLiteStatus TfLiteInterpreter::Allocate(Graph& graph) const {
  if (reporter().Try([&] { graph.Allocate(); }) == kTfLiteOk) return kTfLiteOk;
  const auto unresolved =
      twite::Catch([&] { return LacksKernel(graph, instance_options_.host.kernels); });
  return unresolved.ok() && *unresolved ? kTfLiteUnresolvedOps : kTfLiteError;
}

TfLiteStatus TfLiteInterpreter::Invoke(Graph& graph) const {
  bool fell_back = false;
  const TfLiteStatus status = reporter().Try([&] {
    graph.Load();
    if (options_.falls_back) {
      std::string cause;
      ThrowIfFailed(graph.instance().host().RunOrFallBack(cause));
      fell_back = !cause.empty();
      if (fell_back)
        reporter().Say(cause + "; the delegates were removed, and the CPU ran the model");
    } else {
      SessionOf(graph.instance()).Run();
    }
    graph.Store();
  });
  if (status != kTfLiteOk) reporter().Try([&] { graph.Abandon(); });
  return Record("Invoke", status == kTfLiteOk && fell_back ? kTfLiteDelegateError : status);
}

TfLiteStatus TfLiteInterpreter::Cancel() const {
  if (!options_.cancellable) return kTfLiteError;
  const std::scoped_lock lock(mutex_);
  for (const auto& [subgraph, graph] : graphs_) const_cast<Graph&>(graph).instance().Cancel();
  return kTfLiteOk;
}

TfLiteStatus TfLiteInterpreter::Apply(TfLiteDelegate* delegate) {
  Status applied;
  const TfLiteStatus status = reporter().Try([&] {
    if (const std::optional<int> threads = XnnpackThreads(NotNull(delegate, "the delegate"))) {
      if (*threads > 0) SetThreads(*threads);
      return;
    }
    applied = main_->instance().host().Apply(twite::Delegate(delegate));
    reporter().Report(applied);
    for (auto& [subgraph, graph] : graphs_) graph.Reallocate();
    main_->ShowHandles();
    if (applied.ok()) FollowDelegate(*delegate);
  });
  const TfLiteStatus refusal =
      applied.code() == StatusCode::kUnsupported ? kTfLiteApplicationError : kTfLiteDelegateError;
  return Record("ModifyGraphWithDelegate", status != kTfLiteOk || applied.ok() ? status : refusal);
}

// LiteRT allocates for a delegate that needs static shapes, and programs rely on that. If it cannot
// be done yet, their own call says why.
void TfLiteInterpreter::FollowDelegate(const TfLiteDelegate& delegate) {
  main_->ShowHandles();
  if ((twite::delegate::FlagsOf(delegate) & kTfLiteDelegateFlagsAllowDynamicTensors) != 0) return;
  static_cast<void>(twite::Catch([&] { main_->Allocate(); }));
}

void TfLiteInterpreter::SetThreads(int num_threads) {
  if (ThreadCount(num_threads) == instance_options_.num_threads) return;
  instance_options_.num_threads = ThreadCount(num_threads);
  for (auto& [subgraph, graph] : graphs_) {
    SessionOf(graph.instance()).SetThreads(instance_options_.num_threads);
    graph.Reallocate();
  }
}

std::pair<TfLiteNode, TfLiteRegistration> TfLiteInterpreter::Node(int index) {
  const std::vector<twite::tflite::Operator>& operators = main_->file().operators;
  if (index < 0 || index >= std::ssize(operators)) {
    twite::Fail(StatusCode::kInvalidArgument, "there is no node {}; the model has {}", index,
                operators.size());
  }
  const twite::tflite::Operator& op = operators[index];
  const auto list = [&](const std::vector<int>& values) {
    return static_cast<TfLiteIntArray*>(
        node_memory_.emplace_back(twite::abi::MakeIntArray(values)).get());
  };
  const TfLiteNode node = {
      .inputs = list(op.inputs),
      .outputs = list(op.outputs),
      .intermediates = list(op.intermediates),
      .temporaries = list({}),
      .builtin_data = node_memory_.emplace_back(twite::abi::ExportBuiltinData(op)).get(),
      .custom_initial_data = op.custom_options.data(),
      .custom_initial_data_size = static_cast<int>(op.custom_options.size())};
  const TfLiteRegistration kind = {
      .builtin_code = static_cast<int32_t>(op.code),
      .custom_name = op.custom_name.empty() ? nullptr : op.custom_name.c_str(),
      .version = op.version};
  return {node, kind};
}

TfLiteStatus TfLiteInterpreter::Record(const char* event, TfLiteStatus status) const {
  constexpr uint64_t kFromInterpreter = uint64_t{1} << 32;
  TfLiteTelemetryProfilerStruct* telemetry = options_.telemetry;
  if (telemetry != nullptr && telemetry->ReportTelemetryEvent != nullptr) {
    telemetry->ReportTelemetryEvent(telemetry, event, kFromInterpreter | status);
  }
  return status;
}
