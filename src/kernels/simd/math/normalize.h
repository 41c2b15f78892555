// Normalisation of floats, along rows or along columns.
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

struct ColumnsJob {
  const float* input;
  float* output;
  int32_t rows;
  int32_t width;
};

struct NormalizeKernels {
  void (*rows)(const NormalizeJob& job);
  // Writes two rows: each column's mean, and the sum of its squared distances from that.
  void (*measure_columns)(const ColumnsJob& job, float* moments);
  // `terms` are three rows: output = (input - first) * second + third.
  void (*scale_columns)(const ColumnsJob& job, const float* terms);
};

}  // namespace twite::simd
