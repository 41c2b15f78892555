#include "c_api/async/interop.h"

#include <algorithm>
#include <new>

#include "base/error.h"
#include "tensorflow/lite/async/interop/c/constants.h"

namespace twite::c_api {
namespace {

template <typename Visit>
void ForEachKey(TfLiteAttrMapType type, const Visit& visit) {
  if (type == kTfLiteAttrMapTypeSync) {
    return visit(kTfLiteSynchronizationAttrKeyObjectTypeName, &Attributes::fence_type);
  }
  if (type != kTfLiteAttrMapTypeBuffer) {
    Fail(StatusCode::kInvalidArgument, "the attribute map is neither a buffer map nor a sync map");
  }
  visit(kTfLiteBufferAttrKeyResourceTypeName, &Attributes::buffer_type);
  visit(kTfLiteBufferAttrKeyAlignment, &Attributes::alignment);
  visit(kTfLiteBufferAttrKeyPadding, &Attributes::padding);
  visit(kTfLiteBufferAttrKeyOffset, &Attributes::offset);
  visit(kTfLiteBufferAttrKeySize, &Attributes::size);
  visit(kTfLiteBufferAttrKeyCurrentHostCoherencyState, &Attributes::host_coherent);
  visit(kTfLiteBufferAttrKeyPreferredHostCoherencyState, &Attributes::prefer_host_coherent);
  visit(kTfLiteBufferAttrKeyCurrentHostCacheState, &Attributes::host_cached);
  visit(kTfLiteBufferAttrKeyPreferredHostCacheState, &Attributes::prefer_host_cached);
}

template <typename Map, typename Key, typename T>
bool Get(const Map& values, Key key, T* value) {
  const auto found = values.find(key);
  const T* held = found != values.end() ? std::get_if<T>(&found->second) : nullptr;
  if (held == nullptr || value == nullptr) return false;
  *value = *held;
  return true;
}

template <typename Map, typename Key>
bool Set(Map& values, Key key, TfLiteAttributeMap::Value value) {
  return Catch([&] { values[key] = value; }).ok();
}

}  // namespace

Attributes ToAttributes(const TfLiteAttributeMap& map) {
  Attributes attributes;
  ForEachKey(map.type, [&]<typename T>(uint32_t key, std::optional<T> Attributes::*field) {
    if (!map.values.contains(key)) return;
    constexpr bool kText = std::is_same_v<T, std::string>;
    std::conditional_t<kText, const char*, T> value = {};
    if (!Get(map.values, key, &value) || (kText && !value)) {
      Fail(StatusCode::kInvalidArgument, "attribute {} must be {}", key,
           kText ? "a string" : (std::is_same_v<T, bool> ? "a bool" : "a size_t"));
    }
    attributes.*field = value;
  });
  return attributes;
}

void SetKnownKeys(TfLiteAttributeMap& map, const Attributes& attributes,
                  const std::vector<const char*>& names) {
  ForEachKey(map.type, [&]<typename T>(uint32_t key, std::optional<T> Attributes::*field) {
    const std::optional<T>& value = attributes.*field;
    if (!value) {
      map.values.erase(key);
    } else if constexpr (std::is_same_v<T, std::string>) {
      const auto name = std::find(names.begin(), names.end(), *value);
      if (name != names.end()) map.values[key] = *name;
    } else {
      map.values[key] = *value;
    }
  });
}

}  // namespace twite::c_api

using twite::c_api::Get;
using twite::c_api::Set;

const char kTfLiteSyncTypeNoSyncObj[] = "no_sync_obj";

#define TWITE_DEFINE_WRAPPER(Wrapper)                               \
  Wrapper* Wrapper##Create() { return new (std::nothrow) Wrapper; } \
  void Wrapper##Delete(Wrapper* wrapper) { delete wrapper; }        \
  void Wrapper##SetPtr(Wrapper* wrapper, void* pointer) {           \
    if (wrapper != nullptr) wrapper->pointer = pointer;             \
  }                                                                 \
  void* Wrapper##GetPtr(const Wrapper* wrapper) { return wrapper ? wrapper->pointer : nullptr; }

TWITE_DEFINE_WRAPPER(TfLiteBackendBuffer)
TWITE_DEFINE_WRAPPER(TfLiteSynchronization)

TfLiteAttributeMap* TfLiteAttributeMapCreate(TfLiteAttrMapType type) {
  return new (std::nothrow) TfLiteAttributeMap{type};
}

void TfLiteAttributeMapDelete(TfLiteAttributeMap* map) { delete map; }

bool TfLiteAttributeMapIsBufferAttributeMap(const TfLiteAttributeMap* map) {
  return map != nullptr && map->type == kTfLiteAttrMapTypeBuffer;
}

bool TfLiteAttributeMapIsSyncAttributeMap(const TfLiteAttributeMap* map) {
  return map != nullptr && map->type == kTfLiteAttrMapTypeSync;
}

void TfLiteAttributeMapCopy(const TfLiteAttributeMap* from, TfLiteAttributeMap* to) {
  if (from != nullptr && to != nullptr) static_cast<void>(twite::Catch([&] { *to = *from; }));
}

#define TWITE_DEFINE_CHECKED_ACCESSORS(Name, Type, Kind, Key)                                  \
  bool TfLiteAttributeMapGet##Name##Kind##Attr(const TfLiteAttributeMap* map, Key key,         \
                                               Type* value) {                                  \
    return TfLiteAttributeMapIs##Kind##AttributeMap(map) &&                                    \
           Get(map->values, uint32_t{key}, value);                                             \
  }                                                                                            \
  bool TfLiteAttributeMapSet##Name##Kind##Attr(TfLiteAttributeMap* map, Key key, Type value) { \
    return TfLiteAttributeMapIs##Kind##AttributeMap(map) &&                                    \
           Set(map->values, uint32_t{key}, value);                                             \
  }

TWITE_DEFINE_CHECKED_ACCESSORS(SizeT, size_t, Buffer, TfLiteBufferAttrKey)
TWITE_DEFINE_CHECKED_ACCESSORS(String, const char*, Buffer, TfLiteBufferAttrKey)
TWITE_DEFINE_CHECKED_ACCESSORS(Bool, bool, Buffer, TfLiteBufferAttrKey)
TWITE_DEFINE_CHECKED_ACCESSORS(String, const char*, Sync, TfLiteSynchronizationAttrKey)

#define TWITE_DEFINE_ACCESSORS(Name, Type)                                                     \
  bool TfLiteAttributeMapGet##Name##Attr(const TfLiteAttributeMap* map, uint32_t key,          \
                                         Type* value) {                                        \
    return map != nullptr && Get(map->values, key, value);                                     \
  }                                                                                            \
  void TfLiteAttributeMapSet##Name##Attr(TfLiteAttributeMap* map, uint32_t key, Type value) {  \
    if (map != nullptr) Set(map->values, key, value);                                          \
  }                                                                                            \
  bool TfLiteAttributeMapGetCustom##Name##Attr(const TfLiteAttributeMap* map, const char* key, \
                                               Type* value) {                                  \
    return map != nullptr && key != nullptr && Get(map->custom, key, value);                   \
  }                                                                                            \
  void TfLiteAttributeMapSetCustom##Name##Attr(TfLiteAttributeMap* map, const char* key,       \
                                               Type value) {                                   \
    if (map != nullptr && key != nullptr) Set(map->custom, key, value);                        \
  }

TWITE_DEFINE_ACCESSORS(Int, int)
TWITE_DEFINE_ACCESSORS(SizeT, size_t)
TWITE_DEFINE_ACCESSORS(String, const char*)
TWITE_DEFINE_ACCESSORS(Bool, bool)
