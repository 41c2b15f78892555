// Normalisation within each row of channels.
#pragma once

#include <math.h>
#include <stdint.h>

#include "kernels/portable/fixed_point.h"
#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

// Divides each row by its length. The output has scale 1/128 and zero point 0.
struct Int8L2Normalize {
  int32_t rows;
  int32_t channels;
  int32_t zero_point;
  // The reference multiplies uint8 by 128 before it rescales, and int8 within the rescaling.
  bool scales_first;

  void Run(const int8_t* input, int8_t* output) const {
    for (int32_t row = 0; row < rows; ++row, input += channels) {
      int64_t squares = 0;
      for (int32_t i = 0; i < channels; ++i) {
        squares += (input[i] - zero_point) * (input[i] - zero_point);
      }
      Multiplier inverse = InverseSquareRootOf(SaturateToInt32(squares));
      if (!scales_first) inverse.shift += 7;
      for (int32_t i = 0; i < channels; ++i) {
        const int32_t value = (input[i] - zero_point) * (scales_first ? 128 : 1);
        *output++ = static_cast<int8_t>(Clamp<int32_t>(Rescale(value, inverse), -128, 127));
      }
    }
  }
};

// Divides by (bias + alpha * the sum of squares within `radius` channels) ^ beta.
struct LocalResponseNormalize {
  int32_t rows;
  int32_t channels;
  int32_t radius;
  float bias;
  float alpha;
  float beta;

  void Run(const float* input, float* output) const {
    for (int32_t row = 0; row < rows; ++row, input += channels) {
      for (int32_t channel = 0; channel < channels; ++channel) {
        const int32_t last = channel + Min<int32_t>(radius, channels - 1 - channel);
        float squares = 0;
        for (int32_t i = channel - Min(radius, channel); i <= last; ++i) {
          squares += input[i] * input[i];
        }
        *output++ = input[channel] / Power(bias + alpha * squares);
      }
    }
  }

  // Square roots are several times faster than powf, and cover the exponents in common use.
  float Power(float base) const {
    if (beta == 0.5F) return sqrtf(base);
    if (beta == 0.75F) return sqrtf(base) * sqrtf(sqrtf(base));
    return powf(base, beta);
  }
};

}  // namespace portable
}  // namespace twite
