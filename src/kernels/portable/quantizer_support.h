// Kernels for the operators that quantisation tools insert.
#pragma once

#include <math.h>
#include <stdint.h>

#include "kernels/portable/encoding.h"
#include "kernels/portable/fault.h"

namespace twite {
namespace portable {

// The orthonormal Walsh-Hadamard transform of each block, whose size is a power of two.
struct Hadamard {
  int32_t count;
  int32_t block;
  float scale;  // 1 / sqrt(block).

  void Run(const float* input, float* output) const {
    for (int32_t start = 0; start < count; start += block) {
      float* data = output + start;
      for (int32_t i = 0; i < block; ++i) data[i] = input[start + i] * scale;
      for (int32_t half = 1; half < block; half *= 2) {
        for (int32_t group = 0; group < block; group += 2 * half) {
          for (int32_t i = group; i < group + half; ++i) {
            const float other = data[i + half];
            data[i + half] = data[i] - other;
            data[i] += other;
          }
        }
      }
    }
  }
};

// The error of each quantised value. One above `tolerance` fails the run.
struct QuantizationError {
  int32_t count;
  Encoding encoding;
  float tolerance;

  Fault Run(const uint8_t* quantized, const float* exact, float* errors) const {
    for (int32_t i = 0; i < count; ++i) {
      errors[i] = encoding.At(quantized, i) - exact[i];
      if (fabsf(errors[i]) > tolerance) return {Fault::kToleranceExceeded, i, 0};
    }
    return {};
  }
};

}  // namespace portable
}  // namespace twite
