// Running a signature asynchronously, on registered buffers. It works for every model, with or
// without a delegate. `name` is the signature's, and `tensor` an index into the subgraph's tensors.
// Failures go to the interpreter's error reporter. See docs/async.md.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tensorflow/lite/async/c/types.h"
#include "tensorflow/lite/async/interop/c/attribute_map.h"
#include "tensorflow/lite/async/interop/c/types.h"
#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TfLiteAsyncSignatureRunner TfLiteAsyncSignatureRunner;

// A null key means the main subgraph. All handles for one key share their buffers and tasks, which
// last as long as the interpreter: deleting that finishes any tasks that are left.
TFL_CAPI_EXPORT TfLiteAsyncSignatureRunner* TfLiteInterpreterGetAsyncSignatureRunner(
    const TfLiteInterpreter* interpreter, const char* key);
TFL_CAPI_EXPORT void TfLiteAsyncSignatureRunnerDelete(TfLiteAsyncSignatureRunner* runner);

// `attributes` must name the buffer's type and, for host memory, its size. Handles count up from 0,
// and a failure uses one up too.
TFL_CAPI_EXPORT TfLiteStatus TfLiteAsyncSignatureRunnerRegisterBuffer(
    TfLiteAsyncSignatureRunner* runner, TfLiteIoType io, const TfLiteBackendBuffer* buffer,
    const TfLiteAttributeMap* attributes, TfLiteBufferHandle* handle);
// `attributes` give the offset and the size.
TFL_CAPI_EXPORT TfLiteStatus TfLiteAsyncSignatureRunnerRegisterBufferSlice(
    TfLiteAsyncSignatureRunner* runner, TfLiteBufferHandle pool,
    const TfLiteAttributeMap* attributes, TfLiteBufferHandle* handle);
TFL_CAPI_EXPORT TfLiteStatus TfLiteAsyncSignatureRunnerUnregisterBuffer(
    TfLiteAsyncSignatureRunner* runner, TfLiteBufferHandle handle);

TFL_CAPI_EXPORT TfLiteStatus TfLiteAsyncSignatureRunnerGetSupportedBufferTypes(
    const TfLiteAsyncSignatureRunner* runner, TfLiteIoType io, const char* const** types,
    size_t* count);
TFL_CAPI_EXPORT TfLiteStatus TfLiteAsyncSignatureRunnerGetSupportedSynchronizationTypes(
    const TfLiteAsyncSignatureRunner* runner, TfLiteIoType io, const char* const** types,
    size_t* count);

// Adds the back end's needs to `wanted`, or gives false. `conflict` may be null.
TFL_CAPI_EXPORT bool TfLiteAsyncSignatureRunnerReconcileRestrictions(
    const TfLiteAsyncSignatureRunner* runner, TfLiteIoType io, const char* name,
    const TfLiteAttributeMap* wanted, TfLiteAttributeMap* merged, TfLiteAttributeMap* conflict);
TFL_CAPI_EXPORT bool TfLiteAsyncSignatureRunnerReconcileRestrictionsByIndex(
    const TfLiteAsyncSignatureRunner* runner, int tensor, const TfLiteAttributeMap* wanted,
    TfLiteAttributeMap* merged, TfLiteAttributeMap* conflict);
TFL_CAPI_EXPORT TfLiteStatus
TfLiteAsyncSignatureRunnerSetAttributes(TfLiteAsyncSignatureRunner* runner, TfLiteIoType io,
                                        const char* name, const TfLiteAttributeMap* attributes);
TFL_CAPI_EXPORT TfLiteStatus TfLiteAsyncSignatureRunnerSetAttributesByIndex(
    TfLiteAsyncSignatureRunner* runner, int tensor, const TfLiteAttributeMap* attributes);

// Call it after setting attributes, resizing inputs or applying a delegate, with no task in flight.
TFL_CAPI_EXPORT TfLiteStatus
TfLiteAsyncSignatureRunnerPrepareBackends(TfLiteAsyncSignatureRunner* runner);

TFL_CAPI_EXPORT TfLiteExecutionTask* TfLiteAsyncSignatureRunnerCreateTask(
    TfLiteAsyncSignatureRunner* runner);
// Each InvokeAsync needs a Wait before the next, even if it failed or the outputs have fences.
TFL_CAPI_EXPORT TfLiteStatus TfLiteAsyncSignatureRunnerInvokeAsync(
    TfLiteAsyncSignatureRunner* runner, TfLiteExecutionTask* task);
TFL_CAPI_EXPORT TfLiteStatus TfLiteAsyncSignatureRunnerWait(TfLiteAsyncSignatureRunner* runner,
                                                            TfLiteExecutionTask* task);
// Waits for any run, and destroys the task.
TFL_CAPI_EXPORT TfLiteStatus TfLiteAsyncSignatureRunnerFinish(TfLiteAsyncSignatureRunner* runner,
                                                              TfLiteExecutionTask* task);

// Names are sorted. The tensors give types and shapes; a task's data is in its buffers.
TFL_CAPI_EXPORT size_t
TfLiteAsyncSignatureRunnerGetInputCount(const TfLiteAsyncSignatureRunner* runner);
TFL_CAPI_EXPORT size_t
TfLiteAsyncSignatureRunnerGetOutputCount(const TfLiteAsyncSignatureRunner* runner);
TFL_CAPI_EXPORT const char* TfLiteAsyncSignatureRunnerGetInputName(
    const TfLiteAsyncSignatureRunner* runner, int32_t position);
TFL_CAPI_EXPORT const char* TfLiteAsyncSignatureRunnerGetOutputName(
    const TfLiteAsyncSignatureRunner* runner, int32_t position);
TFL_CAPI_EXPORT const TfLiteOpaqueTensor* TfLiteAsyncSignatureRunnerGetInputTensor(
    TfLiteAsyncSignatureRunner* runner, const char* name);
TFL_CAPI_EXPORT const TfLiteOpaqueTensor* TfLiteAsyncSignatureRunnerGetOutputTensor(
    const TfLiteAsyncSignatureRunner* runner, const char* name);
TFL_CAPI_EXPORT const TfLiteOpaqueTensor* TfLiteAsyncSignatureRunnerGetTensor(
    const TfLiteAsyncSignatureRunner* runner, int tensor);

// In the subgraph's order, which need not be that of the names.
TFL_CAPI_EXPORT const int* TfLiteAsyncSignatureRunnerInputTensorIndices(
    const TfLiteAsyncSignatureRunner* runner);
TFL_CAPI_EXPORT const int* TfLiteAsyncSignatureRunnerOutputTensorIndices(
    const TfLiteAsyncSignatureRunner* runner);

#ifdef __cplusplus
}
#endif
