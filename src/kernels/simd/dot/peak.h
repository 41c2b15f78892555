// Loops that do nothing but multiply, to measure the core's peak.
#pragma once

#include <cstdint>

namespace twite::simd {

struct PeakKernels {
  static constexpr bool kUsesDotProduct = true;

  // Each returns the number of multiply-accumulates that it did.
  int64_t (*int8)(int32_t rounds);
  int64_t (*float32)(int32_t rounds);
};

}  // namespace twite::simd
