// What LiteRT's C++ classes can do and its C API cannot. Twite's C++ headers are inline code over
// the C API and these functions, so the library exports no C++ symbol. LiteRT has none of them.
#pragma once

#include "tensorflow/lite/c/c_api_experimental.h"

#ifdef __cplusplus
extern "C" {
#endif

TFL_CAPI_EXPORT const void* TfLiteTwiteModelGetBytes(const TfLiteModel* model, size_t* size);
// Returns the entry's name, or null past the last one.
TFL_CAPI_EXPORT const char* TfLiteTwiteModelGetMetadata(const TfLiteModel* model, int position,
                                                        const void** data, size_t* size);

// These three describe the main subgraph as the file has it, whatever delegates have taken.
TFL_CAPI_EXPORT int TfLiteTwiteInterpreterGetTensorCount(const TfLiteInterpreter* interpreter);
TFL_CAPI_EXPORT int TfLiteTwiteInterpreterGetNodeCount(const TfLiteInterpreter* interpreter);
// The registration has only the operator's code, name and version.
TFL_CAPI_EXPORT TfLiteStatus TfLiteTwiteInterpreterGetNode(TfLiteInterpreter* interpreter,
                                                           int index, TfLiteNode* node,
                                                           TfLiteRegistration* registration);

TFL_CAPI_EXPORT TfLiteStatus TfLiteTwiteInterpreterSetNumThreads(TfLiteInterpreter* interpreter,
                                                                 int num_threads);
// Gives every inner tensor of the main subgraph memory, and its value after each run.
TFL_CAPI_EXPORT TfLiteStatus TfLiteTwiteInterpreterKeepAllTensors(TfLiteInterpreter* interpreter);
TFL_CAPI_EXPORT TfLiteStatus TfLiteTwiteInterpreterSetExternalContext(
    TfLiteInterpreter* interpreter, TfLiteExternalContextType type, TfLiteExternalContext* context);

// These take indices in the runner's subgraph. The first gives -1 for a tensor of another.
TFL_CAPI_EXPORT int TfLiteTwiteSignatureRunnerGetTensorIndex(const TfLiteSignatureRunner* runner,
                                                             const TfLiteTensor* tensor);
TFL_CAPI_EXPORT int TfLiteTwiteSignatureRunnerGetSubgraphIndex(const TfLiteSignatureRunner* runner);
TFL_CAPI_EXPORT TfLiteStatus TfLiteTwiteSignatureRunnerResizeTensor(TfLiteSignatureRunner* runner,
                                                                    int tensor_index,
                                                                    const int* dims,
                                                                    int32_t dims_size, bool strict);
TFL_CAPI_EXPORT TfLiteStatus TfLiteTwiteSignatureRunnerSetCustomAllocation(
    TfLiteSignatureRunner* runner, int tensor_index, const TfLiteCustomAllocation* allocation,
    int64_t flags);

#ifdef __cplusplus
}
#endif
