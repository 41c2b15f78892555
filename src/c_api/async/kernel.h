// What a TfLiteAsyncKernel is.
#pragma once

#include "tensorflow/lite/async/c/async_kernel.h"

// The fields are in LiteRT's order, since a delegate may have filled them with its own copy of the
// setters.
struct TfLiteAsyncKernel {
  void* data;
  TfLiteStatus (*register_buffer)(TfLiteAsyncKernel*, TfLiteOpaqueContext*, TfLiteIoType,
                                  const TfLiteBackendBuffer*, const TfLiteAttributeMap*,
                                  TfLiteBufferHandle);
  TfLiteStatus (*register_buffer_slice)(TfLiteAsyncKernel*, TfLiteOpaqueContext*,
                                        TfLiteBufferHandle, const TfLiteAttributeMap*,
                                        TfLiteBufferHandle);
  TfLiteStatus (*unregister_buffer)(TfLiteAsyncKernel*, TfLiteOpaqueContext*, TfLiteBufferHandle);
  void (*supported_buffer_types)(const TfLiteAsyncKernel*, TfLiteIoType, const char* const**,
                                 size_t*);
  void (*supported_synchronizations)(const TfLiteAsyncKernel*, TfLiteIoType, const char* const**,
                                     size_t*);
  bool (*reconcile_restrictions)(const TfLiteAsyncKernel*, const TfLiteOpaqueContext*,
                                 const TfLiteOpaqueNode*, int, const TfLiteAttributeMap*,
                                 TfLiteAttributeMap*, TfLiteAttributeMap*);
  TfLiteStatus (*set_attributes)(TfLiteAsyncKernel*, TfLiteOpaqueContext*, TfLiteOpaqueNode*, int,
                                 const TfLiteAttributeMap*);
  TfLiteStatus (*set_buffer_attributes)(TfLiteAsyncKernel*, const TfLiteBackendBuffer*,
                                        const TfLiteAttributeMap*);
  TfLiteStatus (*get_buffer_attributes)(TfLiteAsyncKernel*, const TfLiteBackendBuffer*,
                                        TfLiteAttributeMap*);
  TfLiteStatus (*prepare)(TfLiteAsyncKernel*, TfLiteOpaqueContext*, TfLiteOpaqueNode*);
  TfLiteStatus (*eval)(TfLiteAsyncKernel*, TfLiteOpaqueContext*, TfLiteOpaqueNode*,
                       TfLiteExecutionTask*);
  TfLiteStatus (*wait)(TfLiteAsyncKernel*, TfLiteOpaqueContext*, TfLiteExecutionTask*);
  TfLiteStatus (*finish)(TfLiteAsyncKernel*, TfLiteOpaqueContext*, TfLiteExecutionTask*);
};
