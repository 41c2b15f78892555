// Kernels that combine many elements: reductions, pools, indices of extremes and softmax.
#pragma once

#include <cstdint>

#include "kernels/portable/reduce.h"
#include "kernels/portable/softmax.h"

namespace twite::simd {

// A job's items are the outer indices of a reduction, the output rows of all of a pool's images, or
// the rows of a softmax. A call does `count` of them, and touches nothing outside its operands.
struct Items {
  const void* kernel;  // The portable kernel, for its shape and parameters.
  const void* input;
  const void* table;  // A SoftmaxTable, for an 8-bit softmax.
  void* output;
  int32_t first;
  int32_t count;
  // 0x80 for an int8 operand that is stored as uint8.
  uint8_t input_flip;
  uint8_t output_flip;
};

using ItemFunction = void (*)(const Items& items);

// An integer sum may have this many terms for each code of its type, so that it stays below 2^30.
inline constexpr int64_t kMaxSumOfRanges = int64_t{1} << 29;

// For one reducer and type: its portable::Reduce, and its portable::Pool if it has one.
struct Folds {
  ItemFunction reduce;
  ItemFunction pool;
};

struct ReduceKernels {
  Folds float_sum;
  Folds float_average;
  Folds float_maximum;  // ClampedMaximum.
  Folds float_minimum;
  Folds int8_sum;
  Folds int8_average;
  Folds int8_maximum;
  Folds int16_sum;
  Folds int16_average;
  Folds int16_maximum;
};

struct RankingKernels {
  ItemFunction float_index;  // Reduce with IndexOfExtreme.
  ItemFunction int8_index;
};

}  // namespace twite::simd
