// Softmax over rows, which are the items of a job.
#pragma once

#include "kernels/simd/math/reduce.h"

namespace twite::simd {

// The table of an 8-bit softmax. Each part is indexed by a code's distance below its row's largest.
struct SoftmaxTable {
  int32_t exponentials[256];
  int32_t terms[256];          // Each exponential, rounded for the sum.
  uint8_t term_bytes[3][256];  // The same, low byte first.
  uint8_t exponential_bytes[4][256];
};

struct SoftmaxKernels {
  ItemFunction float32;
  ItemFunction int8;
  ItemFunction permuting_int8;  // For Isa::kZen5.
};

}  // namespace twite::simd
