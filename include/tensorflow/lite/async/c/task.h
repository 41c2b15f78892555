// A task holds the buffer and the fence of each input and output. `name` is the signature's, and
// `tensor` an index into the subgraph's tensors. Only the status may be used by several threads.
#pragma once

#include <stdint.h>

#include "tensorflow/lite/async/c/types.h"
#include "tensorflow/lite/async/interop/c/types.h"
#include "tensorflow/lite/c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

TFL_CAPI_EXPORT TfLiteStatus TfLiteExecutionTaskSetBuffer(TfLiteExecutionTask* task,
                                                          TfLiteIoType io, const char* name,
                                                          TfLiteBufferHandle handle);
TFL_CAPI_EXPORT TfLiteStatus TfLiteExecutionTaskSetBufferByIndex(TfLiteExecutionTask* task,
                                                                 int tensor,
                                                                 TfLiteBufferHandle handle);
// kTfLiteNullBufferHandle if there is none.
TFL_CAPI_EXPORT TfLiteBufferHandle TfLiteExecutionTaskGetBufferByName(
    const TfLiteExecutionTask* task, TfLiteIoType io, const char* name);
TFL_CAPI_EXPORT TfLiteBufferHandle
TfLiteExecutionTaskGetBufferByIndex(const TfLiteExecutionTask* task, int tensor);

// `sync` is borrowed, and may be null.
TFL_CAPI_EXPORT TfLiteStatus TfLiteExecutionTaskSetSync(TfLiteExecutionTask* task, TfLiteIoType io,
                                                        const char* name,
                                                        TfLiteSynchronization* sync);
TFL_CAPI_EXPORT TfLiteStatus TfLiteExecutionTaskSetSyncByIndex(TfLiteExecutionTask* task,
                                                               int tensor,
                                                               TfLiteSynchronization* sync);
TFL_CAPI_EXPORT TfLiteSynchronization* TfLiteExecutionTaskGetSyncByName(
    const TfLiteExecutionTask* task, TfLiteIoType io, const char* name);
TFL_CAPI_EXPORT TfLiteSynchronization* TfLiteExecutionTaskGetSyncByIndex(
    const TfLiteExecutionTask* task, int tensor);

// A pointer that the kernel may keep in each task.
TFL_CAPI_EXPORT void* TfLiteExecutionTaskGetDelegateExecutionData(const TfLiteExecutionTask* task,
                                                                  TfLiteAsyncKernel* kernel);
TFL_CAPI_EXPORT void TfLiteExecutionTaskSetDelegateExecutionData(TfLiteExecutionTask* task,
                                                                 TfLiteAsyncKernel* kernel,
                                                                 void* data);

// What the last InvokeAsync or Wait gave.
TFL_CAPI_EXPORT TfLiteStatus TfLiteExecutionTaskGetStatus(const TfLiteExecutionTask* task);
TFL_CAPI_EXPORT void TfLiteExecutionTaskSetStatus(TfLiteExecutionTask* task, TfLiteStatus status);

// Twite's addition, for outputs whose shape depends on the data: the rank that the output had in
// the run that was last waited for, with its extents in `dims` until the next InvokeAsync. Gives -1
// if there was no such run, if it failed, or if a delegate's kernel ran it.
TFL_CAPI_EXPORT int TfLiteTwiteExecutionTaskGetOutputShape(const TfLiteExecutionTask* task,
                                                           const char* name, const int32_t** dims);

#ifdef __cplusplus
}
#endif
