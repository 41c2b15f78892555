// A delegate's own asynchronous kernel, as a table of callbacks. If the delegate takes a whole
// subgraph as one node, that subgraph's runner passes every call on to the kernel. It takes no lock
// around them, and a call whose callback was never set fails.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "tensorflow/lite/async/c/types.h"
#include "tensorflow/lite/async/interop/c/attribute_map.h"
#include "tensorflow/lite/async/interop/c/types.h"
#include "tensorflow/lite/c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

// `data` is borrowed.
TFL_CAPI_EXPORT TfLiteAsyncKernel* TfLiteAsyncKernelCreate(void* data);
TFL_CAPI_EXPORT void* TfLiteAsyncKernelGetKernelData(const TfLiteAsyncKernel* kernel);
TFL_CAPI_EXPORT void TfLiteAsyncKernelDelete(TfLiteAsyncKernel* kernel);

// The runner chooses each handle. The wrapper and the map may be gone after the call.
TFL_CAPI_EXPORT void TfLiteAsyncKernelSetRegisterBuffer(
    TfLiteAsyncKernel* target,
    TfLiteStatus (*callback)(TfLiteAsyncKernel* kernel, TfLiteOpaqueContext* context,
                             TfLiteIoType io, const TfLiteBackendBuffer* buffer,
                             const TfLiteAttributeMap* attributes, TfLiteBufferHandle handle));
TFL_CAPI_EXPORT void TfLiteAsyncKernelSetRegisterBufferSlice(
    TfLiteAsyncKernel* target,
    TfLiteStatus (*callback)(TfLiteAsyncKernel* kernel, TfLiteOpaqueContext* context,
                             TfLiteBufferHandle pool, const TfLiteAttributeMap* attributes,
                             TfLiteBufferHandle handle));
TFL_CAPI_EXPORT void TfLiteAsyncKernelSetUnregisterBuffer(
    TfLiteAsyncKernel* target,
    TfLiteStatus (*callback)(TfLiteAsyncKernel* kernel, TfLiteOpaqueContext* context,
                             TfLiteBufferHandle handle));

// The names must last as long as the kernel.
TFL_CAPI_EXPORT void TfLiteAsyncKernelSetSupportedBufferTypes(
    TfLiteAsyncKernel* target, void (*callback)(const TfLiteAsyncKernel* kernel, TfLiteIoType io,
                                                const char* const** types, size_t* count));
TFL_CAPI_EXPORT void TfLiteAsyncKernelSetSupportedSynchronizations(
    TfLiteAsyncKernel* target, void (*callback)(const TfLiteAsyncKernel* kernel, TfLiteIoType io,
                                                const char* const** types, size_t* count));

// Adds the kernel's needs to `wanted`, or gives false. `conflict` may be null.
TFL_CAPI_EXPORT void TfLiteAsyncKernelSetReconcileRestrictions(
    TfLiteAsyncKernel* target,
    bool (*callback)(const TfLiteAsyncKernel* kernel, const TfLiteOpaqueContext* context,
                     const TfLiteOpaqueNode* node, int tensor, const TfLiteAttributeMap* wanted,
                     TfLiteAttributeMap* merged, TfLiteAttributeMap* conflict));
// Should fail unless the map covers the kernel's needs.
TFL_CAPI_EXPORT void TfLiteAsyncKernelSetSetAttributes(
    TfLiteAsyncKernel* target,
    TfLiteStatus (*callback)(TfLiteAsyncKernel* kernel, TfLiteOpaqueContext* context,
                             TfLiteOpaqueNode* node, int tensor,
                             const TfLiteAttributeMap* attributes));
// No function of the C runner calls these two.
TFL_CAPI_EXPORT void TfLiteAsyncKernelSetSetBufferAttributes(
    TfLiteAsyncKernel* target,
    TfLiteStatus (*callback)(TfLiteAsyncKernel* kernel, const TfLiteBackendBuffer* buffer,
                             const TfLiteAttributeMap* attributes));
TFL_CAPI_EXPORT void TfLiteAsyncKernelSetGetBufferAttributes(
    TfLiteAsyncKernel* target,
    TfLiteStatus (*callback)(TfLiteAsyncKernel* kernel, const TfLiteBackendBuffer* buffer,
                             TfLiteAttributeMap* attributes));

// Gets ready with the attributes that have been set.
TFL_CAPI_EXPORT void TfLiteAsyncKernelSetPrepare(
    TfLiteAsyncKernel* target,
    TfLiteStatus (*callback)(TfLiteAsyncKernel* kernel, TfLiteOpaqueContext* context,
                             TfLiteOpaqueNode* node));
// Schedules one run of an idle task.
TFL_CAPI_EXPORT void TfLiteAsyncKernelSetEval(TfLiteAsyncKernel* target,
                                              TfLiteStatus (*callback)(TfLiteAsyncKernel* kernel,
                                                                       TfLiteOpaqueContext* context,
                                                                       TfLiteOpaqueNode* node,
                                                                       TfLiteExecutionTask* task));
// Blocks until that run ends. Several threads may wait at once.
TFL_CAPI_EXPORT void TfLiteAsyncKernelSetWait(TfLiteAsyncKernel* target,
                                              TfLiteStatus (*callback)(TfLiteAsyncKernel* kernel,
                                                                       TfLiteOpaqueContext* context,
                                                                       TfLiteExecutionTask* task));
// Called once for each task. It waits for any run, and frees what the kernel keeps for the task.
TFL_CAPI_EXPORT void TfLiteAsyncKernelSetFinish(
    TfLiteAsyncKernel* target,
    TfLiteStatus (*callback)(TfLiteAsyncKernel* kernel, TfLiteOpaqueContext* context,
                             TfLiteExecutionTask* task));

#ifdef __cplusplus
}
#endif
