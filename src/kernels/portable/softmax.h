// Softmax over each row of a matrix, whose rows are not empty.
#pragma once

#include <math.h>
#include <stdint.h>

#include "kernels/portable/fixed_point.h"
#include "kernels/portable/interpolate.h"
#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

struct SoftmaxShape {
  int32_t rows;
  int32_t depth;
};

template <typename T>
T LargestOf(const T* row, int32_t depth) {
  T largest = row[0];
  for (int32_t i = 1; i < depth; ++i) largest = Max(largest, row[i]);
  return largest;
}

struct FloatSoftmax {
  SoftmaxShape shape;
  float beta;

  void Run(const float* input, float* output) const {
    for (int32_t row = 0; row < shape.rows; ++row, input += shape.depth, output += shape.depth) {
      const float largest = LargestOf(input, shape.depth);
      float sum = 0;
      for (int32_t i = 0; i < shape.depth; ++i) {
        output[i] = expf((input[i] - largest) * beta);
        sum += output[i];
      }
      for (int32_t i = 0; i < shape.depth; ++i) output[i] /= sum;
    }
  }
};

// Exponentials are in Q0, and their sums have this many fraction bits.
constexpr int32_t kExpSumFractionBits = 19;

// Entry d of `exponentials` is for a code that lies d below the row's largest.
inline int64_t SumOfExponentials(const int8_t* row, int32_t depth, int32_t largest,
                                 const int32_t* exponentials) {
  int64_t sum = 0;
  for (int32_t i = 0; i < depth; ++i) {
    sum += RoundingShift(exponentials[largest - row[i]], 31 - kExpSumFractionBits);
  }
  return sum;
}

// The output's codes, of 8 or 16 bits, span [0, 1). The reference aborts on a row whose
// exponentials add up to 512 or more; here the same formula simply goes on.
template <typename Output>
struct Int8Softmax {
  SoftmaxShape shape;

  void Run(const int8_t* input, const int32_t* exponentials, Output* output) const {
    constexpr int32_t kBits = 8 * sizeof(Output);
    for (int32_t row = 0; row < shape.rows; ++row, input += shape.depth) {
      const int32_t largest = LargestOf(input, shape.depth);
      const Reciprocal scale =
          ReciprocalOf(SumOfExponentials(input, shape.depth, largest, exponentials));
      const int32_t exponent = scale.exponent - kExpSumFractionBits + 31 - kBits;
      for (int32_t i = 0; i < shape.depth; ++i) {
        const int32_t share =
            RoundingShift(HighMultiply(exponentials[largest - input[i]], scale.mantissa), exponent);
        *output++ = static_cast<Output>(Min<int32_t>(share, (1 << kBits) - 1) - (1 << (kBits - 1)));
      }
    }
  }
};

// The tables sample e^x over [-10, 0] and 1 / (1 + x) over [0, 1]. They and the output have 15
// fraction bits.
struct Int16Softmax {
  SoftmaxShape shape;
  Multiplier to_table;

  void Run(const int16_t* input, const int16_t* exponentials, const int16_t* reciprocals,
           int16_t* output) const {
    for (int32_t row = 0; row < shape.rows; ++row, input += shape.depth, output += shape.depth) {
      const int32_t largest = LargestOf(input, shape.depth);
      int64_t sum = 0;
      for (int32_t i = 0; i < shape.depth; ++i) {
        const int32_t difference = input[i] - largest;
        const int32_t position = Max<int32_t>(Rescale(difference, to_table) + INT16_MAX, INT16_MIN);
        output[i] = static_cast<int16_t>(SampledFunction()(position, exponentials));
        sum += output[i];
      }
      int32_t exponent = 0;
      while (sum >> exponent > 1) ++exponent;
      // The sum, brought into [1, 2] with 16 fraction bits.
      const int64_t normal = ((sum << 17 >> exponent) + 1) >> 1;
      const int32_t scale = SampledFunction()(
          Min<int32_t>(static_cast<int32_t>(normal) - (3 << 15), INT16_MAX), reciprocals);
      for (int32_t i = 0; i < shape.depth; ++i) {
        output[i] = static_cast<int16_t>(
            Clamp<int32_t>(RoundingShift(output[i] * scale, exponent), 0, INT16_MAX));
      }
    }
  }
};

// The output has scale 1/16 and zero point 127. Differences from the largest code go to Q5.
struct Int8LogSoftmax {
  SoftmaxShape shape;
  Multiplier to_difference;

  void Run(const int8_t* input, const int32_t* exponentials, int8_t* output) const {
    for (int32_t row = 0; row < shape.rows; ++row, input += shape.depth) {
      const int32_t largest = LargestOf(input, shape.depth);
      const int32_t log_sum = FixedPointLogarithm(
          SaturateToInt32(SumOfExponentials(input, shape.depth, largest, exponentials)));
      for (int32_t i = 0; i < shape.depth; ++i) {
        const int32_t below = input[i] - largest;
        const int64_t result = int64_t{Rescale(below, to_difference)} - log_sum;
        *output++ = static_cast<int8_t>(
            Clamp<int32_t>(RoundingShift(SaturateToInt32(result), 22) + 127, -128, 127));
      }
    }
  }
};

}  // namespace portable
}  // namespace twite
