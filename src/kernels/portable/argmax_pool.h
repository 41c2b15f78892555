// MediaPipe's max pooling that remembers where each maximum was, and its inverse. A position counts
// the window's cells row by row, and is held in a float.
#pragma once

#include <float.h>
#include <stdint.h>

#include "kernels/portable/fault.h"
#include "kernels/portable/requantize.h"
#include "kernels/portable/window.h"

namespace twite {
namespace portable {

struct ArgMaxPool {
  int32_t batch;
  Window vertical;
  Window horizontal;
  int32_t channels;
  FloatRange range;

  void Run(const float* input, float* output, float* positions) const {
    for (int32_t image = 0; image < batch; ++image) {
      for (int32_t row = 0; row < vertical.output; ++row) {
        for (int32_t column = 0; column < horizontal.output; ++column) {
          Pool(input, -vertical.Source(row, 0), -horizontal.Source(column, 0), output, positions);
          output += channels;
          positions += channels;
        }
      }
      input += vertical.input * horizontal.input * channels;
    }
  }

  // The image starts at cell (`top`, `left`) of the window.
  void Pool(const float* image, int32_t top, int32_t left, float* output, float* positions) const {
    for (int32_t i = 0; i < channels; ++i) {
      output[i] = -FLT_MAX;
      positions[i] = 0.1F;
    }
    for (int32_t y = Max<int32_t>(top, 0); y < vertical.taps && vertical.Inside(y - top); ++y) {
      for (int32_t x = Max<int32_t>(left, 0); x < horizontal.taps && horizontal.Inside(x - left);
           ++x) {
        const float* pixel = image + ((y - top) * horizontal.input + x - left) * channels;
        // MediaPipe adds a tenth, so that truncation is safe after a GPU's rounding.
        const float position = static_cast<float>(y * horizontal.taps + x) + 0.1F;
        for (int32_t i = 0; i < channels; ++i) {
          positions[i] = pixel[i] > output[i] ? position : positions[i];
          output[i] = Max(output[i], pixel[i]);
        }
      }
    }
    for (int32_t i = 0; i < channels; ++i) output[i] = range.Apply(output[i]);
  }
};

// The windows are those of the pool, so their `input` is this kernel's output extent.
struct Unpool {
  int32_t batch;
  Window vertical;
  Window horizontal;
  int32_t channels;

  Fault Run(const float* input, const float* positions, float* output) const {
    const int32_t image_size = vertical.input * horizontal.input * channels;
    const int32_t cells = vertical.taps * horizontal.taps;
    for (int32_t image = 0; image < batch; ++image, output += image_size) {
      for (int32_t i = 0; i < image_size; ++i) output[i] = 0;
      for (int32_t row = 0; row < vertical.output; ++row) {
        for (int32_t column = 0; column < horizontal.output; ++column) {
          for (int32_t channel = 0; channel < channels; ++channel, ++input) {
            const auto cell = static_cast<int32_t>(Min(2e9F, Max(-2e9F, *positions++)));
            if (cell < 0 || cell >= cells) return {Fault::kIndexOutOfRange, cell, cells};
            const int32_t y = vertical.Source(row, cell / horizontal.taps);
            const int32_t x = horizontal.Source(column, cell % horizontal.taps);
            if (!vertical.Inside(y) || !horizontal.Inside(x)) continue;
            output[(y * horizontal.input + x) * channels + channel] = *input;
          }
        }
      }
    }
    return {};
  }
};

}  // namespace portable
}  // namespace twite
