// A float dense layer on one vector, which reads no weights for the inputs that are zero. After a
// ReLU that is about half of them, and such a layer waits on nothing but its weights.
#pragma once

#include <cstdint>

#include "kernels/portable/requantize.h"

namespace twite::simd {

// A panel has a row for the bias and then one for each input, with a lane for each of its outputs.
struct SparseInputJob {
  const float* input;
  const int32_t* active;  // The indices of the inputs that are not zero.
  int32_t active_count;
  const float* panel;
  float* output;
  int32_t outputs;  // How many of the panel's lanes are stored.
  portable::FloatRange range;
};

struct SparseInputKernels {
  int32_t panel_lanes;
  void (*panel)(const SparseInputJob& job);
};

}  // namespace twite::simd
