// Numbers at any alignment in a file's bytes.
#pragma once

#include <bit>
#include <cstddef>
#include <cstring>

namespace twite::tflite {

static_assert(std::endian::native == std::endian::little, "weights are used as the file has them");

template <typename T>
T Load(const std::byte* place) {
  T value;
  std::memcpy(&value, place, sizeof(T));
  return value;
}

template <typename T>
void Store(std::byte* place, T value) {
  std::memcpy(place, &value, sizeof(T));
}

}  // namespace twite::tflite
