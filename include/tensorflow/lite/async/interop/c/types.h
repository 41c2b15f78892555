// Wrappers for buffers and fences, and the keys that describe them. A wrapper holds one pointer,
// and deleting it leaves what that points to alone.
#pragma once

#include <stdint.h>

#include "tensorflow/lite/c/c_api_types.h"

#ifdef __cplusplus
extern "C" {
#endif

// For "host_memory" the pointer is the memory's address. For "memfd" and "dma_buf" it is the
// address of an int that holds the descriptor. A delegate may define other types.
typedef struct TfLiteBackendBuffer TfLiteBackendBuffer;

TFL_CAPI_EXPORT TfLiteBackendBuffer* TfLiteBackendBufferCreate(void);
TFL_CAPI_EXPORT void TfLiteBackendBufferDelete(TfLiteBackendBuffer* buffer);
TFL_CAPI_EXPORT void TfLiteBackendBufferSetPtr(TfLiteBackendBuffer* buffer, void* pointer);
TFL_CAPI_EXPORT void* TfLiteBackendBufferGetPtr(const TfLiteBackendBuffer* buffer);

// For "sync_fence_fd" the pointer is the address of an int that holds the descriptor; null or -1
// means no fence. Submitting a task closes its input fences and sets those ints to -1. It points
// each output's wrapper at an int inside that wrapper, whose descriptor the application closes.
typedef struct TfLiteSynchronization TfLiteSynchronization;

TFL_CAPI_EXPORT TfLiteSynchronization* TfLiteSynchronizationCreate(void);
TFL_CAPI_EXPORT void TfLiteSynchronizationDelete(TfLiteSynchronization* sync);
TFL_CAPI_EXPORT void TfLiteSynchronizationSetPtr(TfLiteSynchronization* sync, void* pointer);
TFL_CAPI_EXPORT void* TfLiteSynchronizationGetPtr(const TfLiteSynchronization* sync);

typedef enum TfLiteAttrMapType {
  kTfLiteAttrMapTypeUnknown = 0,
  kTfLiteAttrMapTypeBuffer = 1,
  kTfLiteAttrMapTypeSync = 2,
} TfLiteAttrMapType;

// twite/attributes.h says how each merges.
typedef enum TfLiteBufferAttrKey {
  kTfLiteBufferAttrKeyUnknown = 0,
  kTfLiteBufferAttrKeyResourceTypeName = 1,  // A string.
  kTfLiteBufferAttrKeyAlignment = 2,         // This and the next three are size_t, in bytes.
  kTfLiteBufferAttrKeyPadding = 3,
  kTfLiteBufferAttrKeyOffset = 4,
  kTfLiteBufferAttrKeySize = 5,
  kTfLiteBufferAttrKeyCurrentHostCoherencyState = 6,  // This and the next three are bool.
  kTfLiteBufferAttrKeyPreferredHostCoherencyState = 7,
  kTfLiteBufferAttrKeyCurrentHostCacheState = 8,
  kTfLiteBufferAttrKeyPreferredHostCacheState = 9,
} TfLiteBufferAttrKey;

typedef enum TfLiteSynchronizationAttrKey {
  kTfLiteSynchronizationAttrKeyUnknown = 0,
  kTfLiteSynchronizationAttrKeyObjectTypeName = 1,  // A string.
} TfLiteSynchronizationAttrKey;

#ifdef __cplusplus
}
#endif
