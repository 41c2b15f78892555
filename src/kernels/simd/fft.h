// portable::RealFft, with a row in each vector lane.
#pragma once

#include <cstdint>

#include "kernels/portable/fft.h"

namespace twite::simd {

struct FftKernels {
  int lanes;
  // `fft.rows` is at most `lanes`. The scratch is aligned, and has a vector for each of
  // `fft.length` + 2 floats, rounded up to whole vectors.
  void (*real)(const portable::RealFft& fft, const float* input, const float* twiddles,
               float* output, void* scratch);
};

}  // namespace twite::simd
