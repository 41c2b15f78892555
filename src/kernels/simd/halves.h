// Widening float16 weights, which is much of the time that it takes to load a model of them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace twite::simd {

struct HalfKernels {
  static constexpr size_t kBlock = 16;

  // `count` is a multiple of kBlock.
  void (*widen)(const uint16_t* halves, size_t count, float* reals);
};

}  // namespace twite::simd
