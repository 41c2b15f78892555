// Maps that describe a buffer or a fence. String values are borrowed, not copied. A getter gives
// false if the key is absent or holds another type.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tensorflow/lite/async/interop/c/types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TfLiteAttributeMap TfLiteAttributeMap;

TFL_CAPI_EXPORT TfLiteAttributeMap* TfLiteAttributeMapCreate(TfLiteAttrMapType type);
TFL_CAPI_EXPORT void TfLiteAttributeMapDelete(TfLiteAttributeMap* map);
TFL_CAPI_EXPORT bool TfLiteAttributeMapIsBufferAttributeMap(const TfLiteAttributeMap* map);
TFL_CAPI_EXPORT bool TfLiteAttributeMapIsSyncAttributeMap(const TfLiteAttributeMap* map);
// Replaces everything in `to`, its type included.
TFL_CAPI_EXPORT void TfLiteAttributeMapCopy(const TfLiteAttributeMap* from, TfLiteAttributeMap* to);

// These give false for a map of the other type.
TFL_CAPI_EXPORT bool TfLiteAttributeMapGetSizeTBufferAttr(const TfLiteAttributeMap* map,
                                                          TfLiteBufferAttrKey key, size_t* value);
TFL_CAPI_EXPORT bool TfLiteAttributeMapSetSizeTBufferAttr(TfLiteAttributeMap* map,
                                                          TfLiteBufferAttrKey key, size_t value);
TFL_CAPI_EXPORT bool TfLiteAttributeMapGetStringBufferAttr(const TfLiteAttributeMap* map,
                                                           TfLiteBufferAttrKey key,
                                                           const char** value);
TFL_CAPI_EXPORT bool TfLiteAttributeMapSetStringBufferAttr(TfLiteAttributeMap* map,
                                                           TfLiteBufferAttrKey key,
                                                           const char* value);
TFL_CAPI_EXPORT bool TfLiteAttributeMapGetBoolBufferAttr(const TfLiteAttributeMap* map,
                                                         TfLiteBufferAttrKey key, bool* value);
TFL_CAPI_EXPORT bool TfLiteAttributeMapSetBoolBufferAttr(TfLiteAttributeMap* map,
                                                         TfLiteBufferAttrKey key, bool value);
TFL_CAPI_EXPORT bool TfLiteAttributeMapGetStringSyncAttr(const TfLiteAttributeMap* map,
                                                         TfLiteSynchronizationAttrKey key,
                                                         const char** value);
TFL_CAPI_EXPORT bool TfLiteAttributeMapSetStringSyncAttr(TfLiteAttributeMap* map,
                                                         TfLiteSynchronizationAttrKey key,
                                                         const char* value);

// These take a map of any type. Custom keys are copied, and pass through reconciliation.
#define TWITE_DECLARE_ATTRIBUTE_ACCESSORS(Name, Type)                                           \
  TFL_CAPI_EXPORT bool TfLiteAttributeMapGet##Name##Attr(const TfLiteAttributeMap* map,         \
                                                         uint32_t key, Type* value);            \
  TFL_CAPI_EXPORT void TfLiteAttributeMapSet##Name##Attr(TfLiteAttributeMap* map, uint32_t key, \
                                                         Type value);                           \
  TFL_CAPI_EXPORT bool TfLiteAttributeMapGetCustom##Name##Attr(const TfLiteAttributeMap* map,   \
                                                               const char* key, Type* value);   \
  TFL_CAPI_EXPORT void TfLiteAttributeMapSetCustom##Name##Attr(TfLiteAttributeMap* map,         \
                                                               const char* key, Type value)

TWITE_DECLARE_ATTRIBUTE_ACCESSORS(Int, int);
TWITE_DECLARE_ATTRIBUTE_ACCESSORS(SizeT, size_t);
TWITE_DECLARE_ATTRIBUTE_ACCESSORS(String, const char*);
TWITE_DECLARE_ATTRIBUTE_ACCESSORS(Bool, bool);

#undef TWITE_DECLARE_ATTRIBUTE_ACCESSORS

#ifdef __cplusplus
}
#endif
