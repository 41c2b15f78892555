#include "abi/arrays.h"

#include <algorithm>

namespace twite::abi {
namespace {

// Both kinds of array are a count, then elements, of four bytes each.
size_t ArrayBytes(int size) { return 4 * (1 + static_cast<size_t>(std::max(size, 0))); }

template <typename Array>
Array* Create(int size) {
  auto* array = static_cast<Array*>(size < 0 ? nullptr : std::malloc(ArrayBytes(size)));
  if (array != nullptr) array->size = size;
  return array;
}

template <typename Array, typename T>
Array* Copy(std::span<const T> values) {
  Array* array = Create<Array>(static_cast<int>(values.size()));
  if (array != nullptr) std::copy_n(values.data(), values.size(), array->data);
  return array;
}

template <typename Array>
Malloced<Array> Own(Array* array) {
  if (array == nullptr) throw std::bad_alloc();
  return Malloced<Array>(array);
}

}  // namespace

IntArray MakeIntArray(std::span<const int> values) { return Own(Copy<TfLiteIntArray>(values)); }

Malloced<TfLiteFloatArray> MakeFloatArray(std::span<const float> values) {
  return Own(Copy<TfLiteFloatArray>(values));
}

}  // namespace twite::abi

namespace ours = twite::abi;

size_t TfLiteIntArrayGetSizeInBytes(int size) { return ours::ArrayBytes(size); }
TfLiteIntArray* TfLiteIntArrayCreate(int size) { return ours::Create<TfLiteIntArray>(size); }
void TfLiteIntArrayFree(TfLiteIntArray* a) { std::free(a); }

TfLiteIntArray* TfLiteIntArrayCopy(const TfLiteIntArray* src) {
  return src == nullptr ? nullptr : ours::Copy<TfLiteIntArray>(ours::Values(src));
}

int TfLiteIntArrayEqualsArray(const TfLiteIntArray* a, int b_size, const int b_data[]) {
  const std::span<const int> values = ours::Values(a);
  return std::ssize(values) == b_size && std::equal(values.begin(), values.end(), b_data);
}

int TfLiteIntArrayEqual(const TfLiteIntArray* a, const TfLiteIntArray* b) {
  if (a == nullptr || b == nullptr) return a == b;
  return TfLiteIntArrayEqualsArray(a, b->size, b->data);
}

int TfLiteFloatArrayGetSizeInBytes(int size) { return static_cast<int>(ours::ArrayBytes(size)); }
TfLiteFloatArray* TfLiteFloatArrayCreate(int size) { return ours::Create<TfLiteFloatArray>(size); }
void TfLiteFloatArrayFree(TfLiteFloatArray* a) { std::free(a); }

TfLiteFloatArray* TfLiteFloatArrayCopy(const TfLiteFloatArray* src) {
  return src == nullptr ? nullptr : ours::Copy<TfLiteFloatArray>(ours::Values(src));
}
