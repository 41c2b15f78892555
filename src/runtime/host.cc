#include "runtime/host.h"

#include <tuple>
#include <utility>

#include "abi/tensors.h"
#include "backends/delegate/hosting.h"

namespace twite {
namespace runtime {
namespace {

delegate::Hosting& HostingOf(Session& session) {
  StateStore& state = *session.state();
  if (state.hosting() == nullptr) {
    const std::shared_ptr<CompiledModel>& model = session.model();
    model->Source();  // Hosted code may read any constant.
    state.set_hosting(std::make_shared<delegate::Hosting>(
        delegate::Hosting::Setting{{model, &model->file()},
                                   model->kernels(),
                                   state.strings().pool(),
                                   session.key().threads,
                                   [&state] { state.Invalidate(); }},
        state.host_options()));
    state.Invalidate();
  }
  return *state.hosting();
}

delegate::HostedGraph& GraphOf(Session& session) {
  return HostingOf(session).graph(session.subgraph());
}

void Apply(Session& session, const Delegate& delegate) {
  const MemoryBudget::Scope scope(session.model()->budget());
  delegate::Hosting& hosting = HostingOf(session);
  hosting.SetInputShapes(session.subgraph(), session.key().request.input_shapes);
  hosting.Apply(delegate);
}

void FetchInto(const Port& port, delegate::HostedGraph& graph) {
  TfLiteTensor& tensor = graph.tensors()[port.info().index];
  if (!tensor.data_is_stale) return;
  if (!delegate::IsPlaced(tensor) || port.memory().size() != tensor.bytes) {
    Fail(StatusCode::kInvalidArgument, "{} has {} bytes, but its buffer handle stands for {}",
         port.Describe(), port.memory().size(), tensor.bytes);
  }
  void* const earlier = std::exchange(tensor.data.data, port.memory().data());
  const Status status = Catch([&] { graph.CopyFromHandle(tensor); });
  tensor.data.data = earlier;
  ThrowIfFailed(status);
}

void FetchInput(const Port& input, delegate::HostedGraph& graph) {
  if (input.bound() && graph.tensors()[input.info().index].data_is_stale) {
    Fail(StatusCode::kInvalidArgument,
         "{} is bound to the caller's memory, so it cannot be copied from its buffer handle",
         input.Describe());
  }
  FetchInto(input, graph);
}

}  // namespace

void StartHosting(Session& session, const HostOptions& options) {
  session.state()->host_options() = options;
  if (!options.kernels.empty()) HostingOf(session);
  for (const Delegate& delegate : options.delegates) Apply(session, delegate);
}

bool Claim(delegate::Hosting& hosting, ops::LoweringRequest& request) {
  const uint64_t before = request.claims_version;
  hosting.Claim(request);
  if (request.claims_version == before) return false;
  request.assumed.clear();
  return true;
}

void FetchStaleInputs(Session& session) {
  delegate::HostedGraph& graph = GraphOf(session);
  for (const Port& input : session.inputs()) {
    const int index = input.info().index;
    const TfLiteTensor& tensor = graph.tensors()[index];
    if (tensor.data_is_stale && graph.IsReadOutside(tensor.delegate, index)) {
      FetchInput(input, graph);
    }
  }
}

void RequireVisible(Session& session, const tflite::Tensor& tensor) {
  if (const delegate::Node* node = GraphOf(session).Hider(tensor.index)) {
    Fail(StatusCode::kInvalidArgument, "{} lies inside a part of the model that {} runs",
         tflite::DescribeTensor(tensor), node->who());
  }
}

}  // namespace runtime

using runtime::GraphOf;
using runtime::HostingOf;

Status Host::Apply(const Delegate& delegate) {
  return Catch([&] { runtime::Apply(*session_, delegate); });
}

void Host::RemoveDelegates() {
  if (delegate::Hosting* hosting = session_->state()->hosting()) hosting->RemoveDelegates();
}

Status Host::RunOrFallBack(std::string& cause) {
  cause.clear();
  const delegate::Hosting* hosting = session_->state()->hosting();
  const bool delegated = hosting != nullptr && hosting->has_delegates();
  Status status = Catch([&] { session_->Run(); });
  if (status.ok() || !delegated || status.code() == StatusCode::kCancelled) return status;
  cause = status.message();
  return Catch([&] {
    RemoveDelegates();
    session_->Run();
  });
}

std::vector<DelegatedNodes> Host::Partitions() const {
  std::vector<DelegatedNodes> partitions;
  if (session_->state()->hosting() == nullptr) return partitions;
  for (const auto& graph : session_->state()->hosting()->environment().graphs) {
    for (const int index : graph->plan()) {
      const delegate::Node& node = graph->nodes()[index];
      if (!node.delegated()) continue;
      partitions.push_back({node.delegate_name(),
                            node.kernel_name(),
                            graph->index(),
                            {node.covered().begin(), node.covered().end()},
                            node.op().inputs,
                            node.op().outputs});
    }
  }
  return partitions;
}

Result<DelegateAsyncKernel> Host::AsyncKernel() {
  return Catch([&]() -> DelegateAsyncKernel {
    session_->Prepare();
    if (session_->state()->hosting() == nullptr) return {};
    delegate::HostedGraph& graph = GraphOf(*session_);
    if (graph.plan().size() != 1 || !graph.nodes()[graph.plan()[0]].delegated()) return {};
    delegate::Node& node = graph.nodes()[graph.plan()[0]];
    TfLiteAsyncKernel* kernel = node.AsyncKernel();
    if (kernel == nullptr) return {};
    return {kernel, graph.context(), &node.abi()};
  });
}

Status Host::SetBufferHandle(int tensor, int handle, TfLiteDelegate* delegate) {
  return Catch([&] {
    delegate::HostedGraph& graph = GraphOf(*session_);
    TfLiteTensor& found = graph.tensors().At(tensor);
    if (delegate == nullptr || (found.delegate != nullptr && found.delegate != delegate)) {
      Fail(StatusCode::kInvalidArgument, "tensor {} cannot take the handle, as {}", tensor,
           delegate == nullptr ? "the delegate is null" : "it belongs to another delegate");
    }
    if (found.buffer_handle != handle) delegate::FreeHandle(graph.context(), found);
    found.delegate = delegate;
    found.buffer_handle = handle;
  });
}

Result<std::pair<int, TfLiteDelegate*>> Host::GetBufferHandle(int tensor) {
  return Catch([&] {
    const TfLiteTensor& found = GraphOf(*session_).tensors().At(tensor);
    return std::pair(found.buffer_handle, found.delegate);
  });
}

void Host::AllowBufferHandleOutput(bool allow) {
  // If no host can be made, then no delegate can be applied, and the setting means nothing.
  std::ignore = Catch([&] { HostingOf(*session_).environment().allow_handle_output = allow; });
}

// Any other tensor is copied as soon as it is made, if it is ever to be read.
Status Host::EnsureReadable(int tensor) {
  return Catch([&] {
    delegate::HostedGraph& graph = GraphOf(*session_);
    graph.tensors().At(tensor);
    for (const runtime::Port& input : session_->inputs()) {
      if (input.info().index == tensor) runtime::FetchInput(input, graph);
    }
    for (const runtime::Port& output : session_->outputs()) {
      if (output.info().index == tensor) runtime::FetchInto(output, graph);
    }
  });
}

Status Host::SetExternalContext(int type, TfLiteExternalContext* context) {
  return Catch([&] {
    auto& slots = HostingOf(*session_).environment().external;
    if (type < 0 || type >= std::ssize(slots)) {
      Fail(StatusCode::kInvalidArgument, "there is no external context {}; there are {}", type,
           slots.size());
    }
    slots[type] = context;
  });
}

Result<TfLiteContext*> Host::context() {
  return Catch([&] { return GraphOf(*session_).context(); });
}

}  // namespace twite
