// One way to call a kernel or a delegate, whether it is classic or opaque.
//
// An opaque handle is a pointer to the classic struct.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tensorflow/lite/c/common.h"

// LiteRT's layout, for plugins that bring their own copy of the TfLiteOperator functions.
struct TfLiteOperator {
  const char* custom_name = nullptr;
  int version = 0;
  void* (*init)(TfLiteOpaqueContext*, const char*, size_t) = nullptr;
  void (*free)(TfLiteOpaqueContext*, void*) = nullptr;
  TfLiteStatus (*prepare)(TfLiteOpaqueContext*, TfLiteOpaqueNode*) = nullptr;
  TfLiteStatus (*invoke)(TfLiteOpaqueContext*, TfLiteOpaqueNode*) = nullptr;
  TfLiteAsyncKernel* (*async_kernel)(TfLiteOpaqueContext*, TfLiteOpaqueNode*) = nullptr;
  int32_t builtin_code = 0;
  int node_index = -1;
  uint64_t inplace_operator = 0;
  void* user_data = nullptr;
  void* (*init_with_data)(void*, TfLiteOpaqueContext*, const char*, size_t) = nullptr;
  void (*free_with_data)(void*, TfLiteOpaqueContext*, void*) = nullptr;
  TfLiteStatus (*prepare_with_data)(void*, TfLiteOpaqueContext*, TfLiteOpaqueNode*) = nullptr;
  TfLiteStatus (*invoke_with_data)(void*, TfLiteOpaqueContext*, TfLiteOpaqueNode*) = nullptr;
  TfLiteAsyncKernel* (*async_kernel_with_data)(void*, TfLiteOpaqueContext*,
                                               TfLiteOpaqueNode*) = nullptr;
};

namespace twite::delegate {

inline TfLiteOpaqueContext* Opaque(TfLiteContext* context) {
  return reinterpret_cast<TfLiteOpaqueContext*>(context);
}
inline TfLiteOpaqueNode* Opaque(TfLiteNode* node) {
  return reinterpret_cast<TfLiteOpaqueNode*>(node);
}
inline TfLiteOpaqueTensor* Opaque(TfLiteTensor* tensor) {
  return reinterpret_cast<TfLiteOpaqueTensor*>(tensor);
}

inline TfLiteNode& Classic(const TfLiteOpaqueNode* node) {
  return *reinterpret_cast<TfLiteNode*>(const_cast<TfLiteOpaqueNode*>(node));
}
inline TfLiteTensor* Classic(const TfLiteOpaqueTensor* tensor) {
  return reinterpret_cast<TfLiteTensor*>(const_cast<TfLiteOpaqueTensor*>(tensor));
}
inline TfLiteContext* Classic(const TfLiteOpaqueContext* context) {
  return reinterpret_cast<TfLiteContext*>(const_cast<TfLiteOpaqueContext*>(context));
}

// Each calls the first that is set of the operator's callback with data, its plain one, and the
// registration's. Only `invoke` is required.
void* InitKernel(const TfLiteRegistration& kernel, TfLiteContext* context, const void* buffer,
                 size_t length);
void FreeKernel(const TfLiteRegistration& kernel, TfLiteContext* context, void* data);
TfLiteStatus PrepareKernel(const TfLiteRegistration& kernel, TfLiteContext* context,
                           TfLiteNode* node);
TfLiteStatus InvokeKernel(const TfLiteRegistration& kernel, TfLiteContext* context,
                          TfLiteNode* node);
TfLiteAsyncKernel* AsyncKernelOf(const TfLiteRegistration& kernel, TfLiteContext* context,
                                 TfLiteNode* node);

// Null for a classic delegate. An old one ends before that field, which is then not read.
const TfLiteOpaqueDelegateBuilder* OpaqueBuilder(const TfLiteDelegate& delegate);

int64_t FlagsOf(const TfLiteDelegate& delegate);
TfLiteStatus PrepareDelegate(TfLiteDelegate& delegate, TfLiteContext* context);

// These call the delegate that owns the tensor's buffer handle.
TfLiteStatus CopyFromHandle(TfLiteContext* context, TfLiteTensor& tensor);
void FreeHandle(TfLiteContext* context, TfLiteTensor& tensor);

}  // namespace twite::delegate
