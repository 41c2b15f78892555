// The C functions of a tensor. Kernels call them too, on tensors that are in no Graph.
#include <cstring>

#include "c_api/graph.h"
#include "tensorflow/lite/c/c_api.h"

namespace {

using twite::c_api::Graph;
using twite::c_api::Reporter;

TfLiteStatus Copy(const TfLiteTensor* tensor, void* to, const void* from, size_t size) {
  if (size == tensor->bytes && (size == 0 || (to != nullptr && from != nullptr))) {
    if (size > 0) std::memmove(to, from, size);
    return kTfLiteOk;
  }
  const Graph* graph = Graph::Of(*tensor);
  return (graph != nullptr ? graph->reporter() : Reporter()).Try([&] {
    constexpr auto kCode = twite::StatusCode::kInvalidArgument;
    const char* name = tensor->name != nullptr ? tensor->name : "";
    if (size != tensor->bytes)
      twite::Fail(kCode, "tensor \"{}\" has {} bytes, but the buffer has {}", name, tensor->bytes,
                  size);
    if (tensor->data.data != nullptr)
      twite::Fail(kCode, "the buffer for tensor \"{}\" is null", name);
    twite::Fail(kCode, "tensor \"{}\" has no memory yet; call AllocateTensors first", name);
  });
}

}  // namespace

TfLiteType TfLiteTensorType(const TfLiteTensor* tensor) { return tensor->type; }

int32_t TfLiteTensorNumDims(const TfLiteTensor* tensor) {
  return tensor->dims == nullptr ? -1 : tensor->dims->size;
}

int32_t TfLiteTensorDim(const TfLiteTensor* tensor, int32_t dim_index) {
  return dim_index >= 0 && dim_index < TfLiteTensorNumDims(tensor) ? tensor->dims->data[dim_index]
                                                                   : -1;
}

size_t TfLiteTensorByteSize(const TfLiteTensor* tensor) { return tensor->bytes; }

void* TfLiteTensorData(const TfLiteTensor* tensor) {
  if (tensor->data.data != nullptr) return tensor->data.data;
  if (Graph* graph = Graph::Of(*tensor))
    graph->reporter().Try([&] { graph->Keep(graph->IndexOf(tensor)); });
  return tensor->data.data;
}

const char* TfLiteTensorName(const TfLiteTensor* tensor) { return tensor->name; }

TfLiteQuantizationParams TfLiteTensorQuantizationParams(const TfLiteTensor* tensor) {
  return tensor->params;
}

TfLiteStatus TfLiteTensorCopyFromBuffer(TfLiteTensor* tensor, const void* input_data,
                                        size_t input_data_size) {
  if (tensor->allocation_type != kTfLiteMmapRo)
    return Copy(tensor, tensor->data.data, input_data, input_data_size);
  Reporter().Say("a constant of the model cannot be written");
  return kTfLiteError;
}

TfLiteStatus TfLiteTensorCopyToBuffer(const TfLiteTensor* tensor, void* output_data,
                                      size_t output_data_size) {
  return Copy(tensor, output_data, TfLiteTensorData(tensor), output_data_size);
}
