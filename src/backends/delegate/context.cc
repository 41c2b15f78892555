// The functions of a TfLiteContext. Each translates to its HostedGraph, and none throws.
#include "backends/delegate/hosted_graph.h"

namespace twite::delegate {
namespace {

void ReportError(TfLiteContext* context, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  Serve(context, [&](HostedGraph& graph) { graph.environment().reports.Add(format, arguments); });
  va_end(arguments);
}

TfLiteStatus ResizeTensor(TfLiteContext* context, TfLiteTensor* tensor, TfLiteIntArray* dims) {
  return Serve(context,
               [&](HostedGraph& graph) { graph.tensors().Resize(*tensor, abi::IntArray(dims)); });
}

TfLiteStatus ResizeTensorExplicit(TfLiteContext* context, TfLiteTensor* tensor, int rank,
                                  const int* shape) {
  if (rank < 0) return kTfLiteError;
  return Serve(context, [&](HostedGraph& graph) {
    graph.tensors().Resize(*tensor, abi::MakeIntArray({shape, static_cast<size_t>(rank)}));
  });
}

TfLiteStatus AddTensors(TfLiteContext* context, int count, int* first) {
  return Serve(context, [&](HostedGraph& graph) {
    const int index = graph.tensors().Add(count);
    if (first != nullptr) *first = index;
  });
}

TfLiteStatus GetExecutionPlan(TfLiteContext* context, TfLiteIntArray** plan) {
  return Serve(context, [&](HostedGraph& graph) { *plan = graph.ExecutionPlan(); });
}

TfLiteStatus GetNodeAndRegistration(TfLiteContext* context, int index, TfLiteNode** node,
                                    TfLiteRegistration** registration) {
  if (node == nullptr || registration == nullptr) return kTfLiteError;
  return Serve(context, [&](HostedGraph& graph) {
    Node& found = graph.NodeAt(index);
    *node = &found.abi();
    *registration = &found.registration();
    // A plugin's own copy of the opaque functions looks there first, and else goes into `impl_`.
    if (OpaqueBuilder(*graph.environment().applying->get()) != nullptr) {
      found.registration().registration_external = found.Operator();
    }
  });
}

// An old plugin passes a shorter struct, so what follows `version` may be garbage. Only an opaque
// delegate is sure to have an operator there, and `async_kernel` is called only on request.
TfLiteStatus ReplaceNodeSubsets(TfLiteContext* context, TfLiteRegistration kernel,
                                const TfLiteIntArray* nodes, TfLiteDelegate* delegate) {
  return Serve(context, [&](HostedGraph& graph) {
    if (delegate == nullptr || !OpaqueBuilder(*delegate)) kernel.registration_external = nullptr;
    kernel.inplace_operator = 0;
    graph.Replace(kernel, nodes, delegate);
  });
}

TfLiteStatus PreviewPartitioning(TfLiteContext* context, const TfLiteIntArray* nodes,
                                 TfLiteDelegateParams** pieces, int* count) {
  if (pieces == nullptr || count == nullptr) return kTfLiteError;
  *pieces = nullptr;
  *count = 0;
  return Serve(context, [&](HostedGraph& graph) {
    const std::span<TfLiteDelegateParams> found = graph.Preview(nodes);
    if (!found.empty()) *pieces = found.data();
    *count = static_cast<int>(found.size());
  });
}

TfLiteExternalContext** Slot(TfLiteContext* context, TfLiteExternalContextType type) {
  auto& slots = HostedGraph::Of(context).environment().external;
  return static_cast<size_t>(type) < slots.size() ? &slots[type] : nullptr;
}

TfLiteExternalContext* GetExternalContext(TfLiteContext* context, TfLiteExternalContextType type) {
  TfLiteExternalContext** slot = Slot(context, type);
  return slot != nullptr ? *slot : nullptr;
}

void SetExternalContext(TfLiteContext* context, TfLiteExternalContextType type,
                        TfLiteExternalContext* external) {
  if (TfLiteExternalContext** slot = Slot(context, type)) *slot = external;
}

TfLiteStatus RequestScratchBuffer(TfLiteContext* context, size_t bytes, int* number) {
  return Serve(context, [&](HostedGraph& graph) { *number = graph.AddBlock(bytes); });
}

void* GetScratchBuffer(TfLiteContext* context, int number) {
  return HostedGraph::Of(context).Block(number);
}

void* AllocatePersistentBuffer(TfLiteContext* context, size_t bytes) {
  int number = -1;
  RequestScratchBuffer(context, bytes, &number);
  return GetScratchBuffer(context, number);
}

// Plugins ask for entries that may well be absent, so that is not reported.
TfLiteStatus GetModelMetadata(const TfLiteContext* context, const char* name, const char** data,
                              size_t* bytes) {
  if (name == nullptr || data == nullptr || bytes == nullptr) return kTfLiteError;
  *data = nullptr;
  *bytes = 0;
  for (const tflite::Metadata& entry : HostedGraph::Of(context).environment().model->metadata) {
    if (entry.name != name) continue;
    *data = reinterpret_cast<const char*>(entry.data.data());
    *bytes = entry.data.size();
    return kTfLiteOk;
  }
  return kTfLiteError;
}

TfLiteStatus AcquireSubgraphContext(TfLiteContext* context, int subgraph, TfLiteContext** other) {
  return Serve(context, [&](HostedGraph& graph) { *other = graph.Acquire(subgraph).context(); });
}

TfLiteStatus ReleaseSubgraphContext(TfLiteContext* context, int subgraph) {
  return Serve(context, [&](HostedGraph& graph) { graph.Other(subgraph); });
}

}  // namespace

TfLiteContext MakeContext(HostedGraph* graph, int threads) {
  return {.GetExecutionPlan = GetExecutionPlan,
          .impl_ = graph,
          .ResizeTensor = ResizeTensor,
          .ReportError = ReportError,
          .AddTensors = AddTensors,
          .GetNodeAndRegistration = GetNodeAndRegistration,
          .ReplaceNodeSubsetsWithDelegateKernels = ReplaceNodeSubsets,
          .recommended_num_threads = threads,
          .GetExternalContext = GetExternalContext,
          .SetExternalContext = SetExternalContext,
          .AllocatePersistentBuffer = AllocatePersistentBuffer,
          .RequestScratchBufferInArena = RequestScratchBuffer,
          .GetScratchBuffer = GetScratchBuffer,
          .ResizeTensorExplicit = ResizeTensorExplicit,
          .PreviewDelegatePartitioning = PreviewPartitioning,
          .GetModelMetadata = GetModelMetadata,
          .AcquireSubgraphContext = AcquireSubgraphContext,
          .ReleaseSubgraphContext = ReleaseSubgraphContext};
}

}  // namespace twite::delegate
