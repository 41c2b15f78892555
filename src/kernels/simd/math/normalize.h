// Layer normalisation of rows of floats.
#pragma once

#include <cstdint>

namespace twite::simd {

// output = (input - mean) / sqrt(variance + epsilon) * gain + shift. The mean is taken as zero
// unless `centred`. The gain and the shift have an element for each column, or are null.
struct NormalizeJob {
  const float* input;
  const float* gain;
  const float* shift;
  float* output;
  int32_t rows;
  int32_t width;
  float epsilon;
  bool centred;
};

struct NormalizeKernels {
  void (*rows)(const NormalizeJob& job);
};

}  // namespace twite::simd
