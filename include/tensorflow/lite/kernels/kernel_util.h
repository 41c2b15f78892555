// The helpers that a custom operator's TfLiteRegistration commonly uses.
#pragma once

#include <cstdint>

#include "tensorflow/lite/c/builtin_op_data.h"

namespace tflite {
namespace detail {

inline TfLiteTensor* Operand(const TfLiteContext* context, const TfLiteIntArray* list,
                             int position) {
  if (position < 0 || position >= list->size || list->data[position] == kTfLiteOptionalTensor)
    return nullptr;
  return &context->tensors[list->data[position]];
}

template <typename Tensor>
TfLiteStatus Operand(const TfLiteContext* context, const TfLiteIntArray* list, int position,
                     Tensor** tensor) {
  *tensor = Operand(context, list, position);
  if (*tensor != nullptr) return kTfLiteOk;
  TF_LITE_KERNEL_LOG(const_cast<TfLiteContext*>(context), "the node has no tensor at position %d",
                     position);
  return kTfLiteError;
}

}  // namespace detail

inline int NumInputs(const TfLiteNode* node) { return node->inputs->size; }
inline int NumOutputs(const TfLiteNode* node) { return node->outputs->size; }

// Null if there is no such operand.
inline const TfLiteTensor* GetInput(const TfLiteContext* context, const TfLiteNode* node, int i) {
  return detail::Operand(context, node->inputs, i);
}
inline const TfLiteTensor* GetOptionalInputTensor(const TfLiteContext* context,
                                                  const TfLiteNode* node, int i) {
  return GetInput(context, node, i);
}
inline TfLiteTensor* GetVariableInput(TfLiteContext* context, const TfLiteNode* node, int i) {
  TfLiteTensor* tensor = detail::Operand(context, node->inputs, i);
  return tensor != nullptr && tensor->is_variable ? tensor : nullptr;
}
inline TfLiteTensor* GetOutput(TfLiteContext* context, const TfLiteNode* node, int i) {
  return detail::Operand(context, node->outputs, i);
}
inline TfLiteTensor* GetTemporary(TfLiteContext* context, const TfLiteNode* node, int i) {
  return detail::Operand(context, node->temporaries, i);
}

// The same, but a missing one is reported.
inline TfLiteStatus GetInputSafe(const TfLiteContext* context, const TfLiteNode* node, int i,
                                 const TfLiteTensor** tensor) {
  return detail::Operand(context, node->inputs, i, tensor);
}
inline TfLiteStatus GetOutputSafe(const TfLiteContext* context, const TfLiteNode* node, int i,
                                  TfLiteTensor** tensor) {
  return detail::Operand(context, node->outputs, i, tensor);
}
inline TfLiteStatus GetTemporarySafe(const TfLiteContext* context, const TfLiteNode* node, int i,
                                     TfLiteTensor** tensor) {
  return detail::Operand(context, node->temporaries, i, tensor);
}

inline int NumDimensions(const TfLiteTensor* tensor) { return tensor->dims->size; }
inline int SizeOfDimension(const TfLiteTensor* tensor, int axis) {
  return tensor->dims->data[axis];
}
inline bool HaveSameShapes(const TfLiteTensor* a, const TfLiteTensor* b) {
  return TfLiteIntArrayEqual(a->dims, b->dims) != 0;
}
inline int64_t NumElements(const TfLiteIntArray* dims) {
  int64_t count = 1;
  for (int axis = 0; axis < dims->size; ++axis) count *= dims->data[axis];
  return count;
}
inline int64_t NumElements(const TfLiteTensor* tensor) { return NumElements(tensor->dims); }

inline bool IsConstantTensor(const TfLiteTensor* tensor) {
  return tensor->allocation_type == kTfLiteMmapRo;
}
inline bool IsDynamicTensor(const TfLiteTensor* tensor) {
  return tensor->allocation_type == kTfLiteDynamic;
}
inline void SetTensorToDynamic(TfLiteTensor* tensor) {
  if (IsDynamicTensor(tensor)) return;
  TfLiteTensorDataFree(tensor);
  tensor->allocation_type = kTfLiteDynamic;
}

template <typename T>
T* GetTensorData(TfLiteTensor* tensor) {
  return tensor == nullptr ? nullptr : static_cast<T*>(tensor->data.data);
}
template <typename T>
const T* GetTensorData(const TfLiteTensor* tensor) {
  return GetTensorData<T>(const_cast<TfLiteTensor*>(tensor));
}

}  // namespace tflite
