// What the wrappers and attribute maps of the C API are, and how maps become Attributes.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "tensorflow/lite/async/interop/c/attribute_map.h"
#include "twite/attributes.h"

struct TfLiteBackendBuffer {
  void* pointer = nullptr;
};

struct TfLiteSynchronization {
  void* pointer = nullptr;
  int descriptor = -1;  // What `pointer` points to once Twite has put an output fence here.
};

struct TfLiteAttributeMap {
  using Value = std::variant<int, size_t, const char*, bool>;

  TfLiteAttrMapType type = kTfLiteAttrMapTypeUnknown;
  std::map<uint32_t, Value> values;
  std::map<std::string, Value, std::less<>> custom;
};

namespace twite::c_api {

// Fails for a map of no known type, or a known key with a value of the wrong type.
Attributes ToAttributes(const TfLiteAttributeMap& map);

// Makes the known keys of the map's type say what `attributes` say. A map only borrows strings, so
// a type's name must be the one that the map has already, or among `names`.
void SetKnownKeys(TfLiteAttributeMap& map, const Attributes& attributes,
                  const std::vector<const char*>& names);

}  // namespace twite::c_api
