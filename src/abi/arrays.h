// The ABI's arrays from C++. All memory here is malloc's, since plugins free it, and hand us
// theirs.
#pragma once

#include <cstdlib>
#include <memory>
#include <new>
#include <span>

#include "tensorflow/lite/c/common.h"

namespace twite::abi {

struct Free {
  void operator()(void* block) const { std::free(block); }
};

template <typename T>
using Malloced = std::unique_ptr<T, Free>;
using IntArray = Malloced<TfLiteIntArray>;

// Zeroed. Like the functions below, it throws std::bad_alloc.
template <typename T>
T* Calloc(size_t count = 1) {
  void* block = std::calloc(count == 0 ? 1 : count, sizeof(T));
  if (block == nullptr) throw std::bad_alloc();
  return static_cast<T*>(block);
}

IntArray MakeIntArray(std::span<const int> values);
Malloced<TfLiteFloatArray> MakeFloatArray(std::span<const float> values);

// Null is empty.
inline std::span<const int> Values(const TfLiteIntArray* array) {
  if (array == nullptr || array->size <= 0) return {};
  return {array->data, static_cast<size_t>(array->size)};
}

inline std::span<const float> Values(const TfLiteFloatArray* array) {
  if (array == nullptr || array->size <= 0) return {};
  return {array->data, static_cast<size_t>(array->size)};
}

}  // namespace twite::abi
