// The TfLiteOpaqueNode, TfLiteOpaqueContext and TfLiteOpaqueTensorBuilder functions of the C API.
//
// They use no globals, so a plugin may bind to those of one Twite library in a process and be
// hosted by another of the same version.
#include <new>

#include "abi/tensors.h"
#include "backends/delegate/hosted_graph.h"
#include "tensorflow/lite/c/c_api_opaque.h"

struct TfLiteOpaqueTensorBuilder {
  TfLiteTensor tensor = {.buffer_handle = kTfLiteNullBufferHandle};
};

namespace {

using twite::Fail;
using twite::StatusCode;
using twite::delegate::Classic;
using twite::delegate::HostedGraph;
using twite::delegate::Opaque;

HostedGraph& GraphOf(const TfLiteOpaqueContext* context) {
  return HostedGraph::Of(Classic(context));
}

template <typename Body>
TfLiteStatus Serve(const TfLiteOpaqueContext* context, const Body& body) {
  return twite::delegate::Serve(Classic(context), body);
}

TfLiteStatus List(std::span<const int> values, const int** data, int* count) {
  *data = values.data();
  *count = static_cast<int>(values.size());
  return kTfLiteOk;
}

int Entry(const TfLiteIntArray* indices, int position) {
  return position >= 0 && position < indices->size ? indices->data[position] : -1;
}

}  // namespace

TfLiteOpaqueTensorBuilder* TfLiteOpaqueTensorBuilderCreate() {
  return new (std::nothrow) TfLiteOpaqueTensorBuilder;
}

void TfLiteOpaqueTensorBuilderDelete(TfLiteOpaqueTensorBuilder* builder) { delete builder; }

TfLiteOpaqueTensorBuilder* TfLiteOpaqueTensorBuilderSetType(TfLiteOpaqueTensorBuilder* builder,
                                                            TfLiteType type) {
  builder->tensor.type = type;
  return builder;
}

TfLiteOpaqueTensorBuilder* TfLiteOpaqueTensorBuilderSetData(TfLiteOpaqueTensorBuilder* builder,
                                                            void* data) {
  builder->tensor.data.data = data;
  return builder;
}

TfLiteOpaqueTensorBuilder* TfLiteOpaqueTensorBuilderSetAllocationType(
    TfLiteOpaqueTensorBuilder* builder, TfLiteAllocationType allocation_type) {
  builder->tensor.allocation_type = allocation_type;
  return builder;
}

TfLiteOpaqueTensorBuilder* TfLiteOpaqueTensorBuilderSetQuantizationParams(
    TfLiteOpaqueTensorBuilder* builder, TfLiteQuantizationParams params) {
  builder->tensor.params = params;
  return builder;
}

TfLiteOpaqueTensorBuilder* TfLiteOpaqueTensorBuilderSetQuantization(
    TfLiteOpaqueTensorBuilder* builder, TfLiteQuantization quantization) {
  builder->tensor.quantization = quantization;
  return builder;
}

int TfLiteOpaqueNodeNumberOfInputs(const TfLiteOpaqueNode* node) {
  return Classic(node).inputs->size;
}

int TfLiteOpaqueNodeNumberOfOutputs(const TfLiteOpaqueNode* node) {
  return Classic(node).outputs->size;
}

const TfLiteOpaqueTensor* TfLiteOpaqueNodeGetInput(const TfLiteOpaqueContext* context,
                                                   const TfLiteOpaqueNode* node, int index) {
  return TfLiteOpaqueContextGetOpaqueTensor(context, Entry(Classic(node).inputs, index));
}

TfLiteOpaqueTensor* TfLiteOpaqueNodeGetOutput(TfLiteOpaqueContext* context,
                                              const TfLiteOpaqueNode* node, int index) {
  return TfLiteOpaqueContextGetOpaqueTensor(context, Entry(Classic(node).outputs, index));
}

int TfLiteOpaqueNodeGetInputTensorIndex(const TfLiteOpaqueNode* node, int index_of_input) {
  return Entry(Classic(node).inputs, index_of_input);
}

int TfLiteOpaqueNodeGetOutputTensorIndex(const TfLiteOpaqueNode* node, int index_of_output) {
  return Entry(Classic(node).outputs, index_of_output);
}

TfLiteStatus TfLiteOpaqueNodeInputs(const TfLiteOpaqueNode* node, const int** inputs,
                                    int* num_inputs) {
  return List(twite::abi::Values(Classic(node).inputs), inputs, num_inputs);
}

TfLiteStatus TfLiteOpaqueNodeOutputs(const TfLiteOpaqueNode* node, const int** outputs,
                                     int* num_outputs) {
  return List(twite::abi::Values(Classic(node).outputs), outputs, num_outputs);
}

TfLiteStatus TfLiteOpaqueNodeTemporaries(const TfLiteOpaqueNode* node, const int** temporaries,
                                         int* num_temporaries) {
  return List(twite::abi::Values(Classic(node).temporaries), temporaries, num_temporaries);
}

TfLiteStatus TfLiteOpaqueNodeSetTemporaries(TfLiteOpaqueNode* node, const int* temporaries,
                                            int num_temporaries) {
  TfLiteIntArray* fresh = num_temporaries >= 0 ? TfLiteIntArrayCreate(num_temporaries) : nullptr;
  if (fresh == nullptr) return kTfLiteError;
  std::copy_n(temporaries, num_temporaries, fresh->data);
  TfLiteIntArrayFree(std::exchange(Classic(node).temporaries, fresh));
  return kTfLiteOk;
}

void* TfLiteOpaqueNodeGetUserData(const TfLiteOpaqueNode* node) { return Classic(node).user_data; }

void* TfLiteOpaqueNodeGetBuiltinData(const TfLiteOpaqueNode* node) {
  return Classic(node).builtin_data;
}

TfLiteStatus TfLiteOpaqueNodeGetCustomInitialData(const TfLiteOpaqueNode* node,
                                                  const void** init_data, int* size) {
  *init_data = Classic(node).custom_initial_data;
  *size = Classic(node).custom_initial_data_size;
  return kTfLiteOk;
}

const char* TfLiteOpaqueContextGetName(const TfLiteOpaqueContext* context) {
  return GraphOf(context).file().name.c_str();
}

size_t TfLiteOpaqueContextGetNumNodes(const TfLiteOpaqueContext* context) {
  return GraphOf(context).nodes().size();
}

size_t TfLiteOpaqueContextGetNumTensors(const TfLiteOpaqueContext* context) {
  return Classic(context)->tensors_size;
}

TfLiteOpaqueTensor* TfLiteOpaqueContextGetOpaqueTensor(const TfLiteOpaqueContext* context,
                                                       int index) {
  if (static_cast<size_t>(index) >= Classic(context)->tensors_size) return nullptr;
  return Opaque(&Classic(context)->tensors[index]);
}

TfLiteStatus TfLiteOpaqueContextGetInputs(const TfLiteOpaqueContext* context, const int** inputs,
                                          int* num_inputs) {
  return List(GraphOf(context).file().inputs, inputs, num_inputs);
}

TfLiteStatus TfLiteOpaqueContextGetOutputs(const TfLiteOpaqueContext* context, const int** outputs,
                                           int* num_outputs) {
  return List(GraphOf(context).file().outputs, outputs, num_outputs);
}

TfLiteStatus TfLiteOpaqueContextGetVariables(const TfLiteOpaqueContext* context,
                                             const int** variables, int* num_variables) {
  return List(GraphOf(context).variables(), variables, num_variables);
}

TfLiteStatus TfLiteOpaqueContextGetMetadata(TfLiteOpaqueContext* context, const char* name,
                                            const char** ptr, size_t* bytes) {
  return Classic(context)->GetModelMetadata(Classic(context), name, ptr, bytes);
}

TfLiteStatus TfLiteOpaqueContextGetExternalContext(TfLiteOpaqueContext* context,
                                                   void** external_context,
                                                   TfLiteExternalContextType type) {
  *external_context = Classic(context)->GetExternalContext(Classic(context), type);
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueContextGetSizeOfType(TfLiteOpaqueContext* context, TfLiteType type,
                                              size_t* bytes) {
  return Serve(context, [&](HostedGraph& /*graph*/) {
    const std::optional<size_t> size = twite::delegate::BytesFor(type, {});
    if (!size) Fail(StatusCode::kInvalidArgument, "{} has no fixed size", TfLiteTypeGetName(type));
    *bytes = *size;
  });
}

// Twite keeps no descriptor open. LiteRT gives the same answer for a model that is not mapped.
TfLiteStatus TfLiteOpaqueContextGetNodeInitDataMmapInfo(
    const TfLiteOpaqueContext* /*context*/, const TfLiteOpaqueNode* /*node*/, int* /*fd*/,
    int64_t* /*custom_initial_data_offset_in_file*/, int64_t* /*custom_initial_data_size*/) {
  return kTfLiteError;
}

TfLiteStatus TfLiteOpaqueContextResizeTensor(TfLiteOpaqueContext* context,
                                             TfLiteOpaqueTensor* tensor, TfLiteIntArray* new_size) {
  return Classic(context)->ResizeTensor(Classic(context), Classic(tensor), new_size);
}

TfLiteStatus TfLiteOpaqueContextAddTensor(TfLiteOpaqueContext* context,
                                          TfLiteOpaqueTensorBuilder* builder,
                                          int* new_tensor_index) {
  return Serve(context, [&](HostedGraph& graph) {
    const TfLiteAllocationType type = builder->tensor.allocation_type;
    const bool placed = type == kTfLiteArenaRw || type == kTfLiteArenaRwPersistent;
    if (builder->tensor.data.data == nullptr ? !placed : type != kTfLiteDynamic) {
      Fail(StatusCode::kInvalidArgument,
           "a new tensor must be kTfLiteDynamic, with data, or else kTfLiteArenaRw or "
           "kTfLiteArenaRwPersistent, without");
    }
    const int index = graph.tensors().Add(1);
    graph.tensors()[index] = builder->tensor;
    if (new_tensor_index != nullptr) *new_tensor_index = index;
  });
}

void TfLiteOpaqueContextReportError(TfLiteOpaqueContext* context, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  TfLiteOpaqueContextReportErrorVa(context, format, arguments);
  va_end(arguments);
}

void TfLiteOpaqueContextReportErrorVa(TfLiteOpaqueContext* context, const char* format,
                                      va_list vlist) {
  Serve(context, [&](HostedGraph& graph) { graph.environment().reports.Add(format, vlist); });
}

TfLiteStatus TfLiteOpaqueContextGetExecutionPlan(TfLiteOpaqueContext* context,
                                                 TfLiteIntArray** execution_plan) {
  return Classic(context)->GetExecutionPlan(Classic(context), execution_plan);
}

TfLiteStatus TfLiteOpaqueContextGetNodeAndRegistration(TfLiteOpaqueContext* context, int node_index,
                                                       TfLiteOpaqueNode** node,
                                                       TfLiteOperator** op) {
  return Serve(context, [&](HostedGraph& graph) {
    twite::delegate::Node& found = graph.NodeAt(node_index);
    *node = Opaque(&found.abi());
    *op = found.Operator();
  });
}

TfLiteStatus TfLiteOpaqueContextReplaceNodeSubsetsWithDelegateKernels(
    TfLiteOpaqueContext* context, TfLiteOperator* op, const TfLiteIntArray* nodes_to_replace,
    TfLiteOpaqueDelegate* delegate) {
  return Serve(context, [&](HostedGraph& graph) {
    graph.Replace({.registration_external = op}, nodes_to_replace, delegate);
  });
}

TfLiteStatus TfLiteOpaqueContextAcquireSubgraphContext(TfLiteOpaqueContext* context,
                                                       int subgraph_index,
                                                       TfLiteOpaqueContext** acquired_context) {
  return Serve(context, [&](HostedGraph& graph) {
    *acquired_context = Opaque(graph.Acquire(subgraph_index).context());
  });
}

TfLiteStatus TfLiteOpaqueContextReleaseSubgraphContext(TfLiteOpaqueContext* context,
                                                       int subgraph_index) {
  return Classic(context)->ReleaseSubgraphContext(Classic(context), subgraph_index);
}

TfLiteStatus TfLiteOpaqueContextMarkSubgraphAsDelegationSkippable(TfLiteOpaqueContext* context,
                                                                  int subgraph_index) {
  return Serve(context, [&](HostedGraph& graph) {
    if (subgraph_index == 0) Fail(StatusCode::kInvalidArgument, "subgraph 0 cannot be skipped");
    graph.Other(subgraph_index).set_skippable();
  });
}
