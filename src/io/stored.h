// Reading the optional fields of a verified FlatBuffer.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <string>
#include <vector>

namespace twite::io {

// Tables may share their children, so a small buffer could otherwise describe a huge amount.
inline constexpr size_t kMaxStoredTextBytes = 4096;

template <typename T>
using Tables = flatbuffers::Vector<flatbuffers::Offset<T>>;

template <typename T>
std::vector<const T*> Elements(const Tables<T>* tables) {
  if (tables == nullptr) return {};
  return {tables->begin(), tables->end()};
}

inline std::string Text(const flatbuffers::String* text) {
  if (text == nullptr) return {};
  return {text->c_str(), std::min<size_t>(text->size(), kMaxStoredTextBytes)};
}

}  // namespace twite::io
