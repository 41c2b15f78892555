// The scan over every class score that starts detection post-processing.
#pragma once

#include <cstdint>

namespace twite::simd {

struct BestScoresKernels {
  static constexpr int kLeastRowBytes = 16;

  // The maximum of each of `rows` rows of `length` values, which start `stride` values apart.
  template <typename T>
  using Function = void (*)(const T* scores, int32_t rows, int32_t length, int32_t stride, T* best);

  Function<int8_t> int8;
  Function<float> float32;
};

}  // namespace twite::simd
