// Resizing [batch, row, column, channel] images.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

// An output index lies between two input ones, `weight` of the way to the second.
template <typename Weight>
struct Between {
  int32_t low;
  int32_t high;
  Weight weight;
};

// One axis of a bilinear resize, in float. The reference does uint8 this way too.
struct FloatSampling {
  int32_t input;
  int32_t output;
  float scale;
  float centre;  // Where in its cell a pixel is: 0 or 0.5.

  Between<float> At(int32_t index) const {
    const float position = (static_cast<float>(index) + centre) * scale - centre;
    const auto low =
        static_cast<int32_t>(Clamp<int64_t>(static_cast<int64_t>(position), 0, input - 1));
    const float weight = position - static_cast<float>(low);
    return {low, weight > 0 && low + 1 < input ? low + 1 : low, weight};
  }

  static float Blend(const float (&corners)[4], float down, float right) {
    return corners[0] * (1 - down) * (1 - right) + corners[1] * down * (1 - right) +
           corners[2] * (1 - down) * right + corners[3] * down * right;
  }

  // For uint8 held as int8. The offset and the order of the operations decide how it rounds.
  static int8_t Blend(const int8_t (&corners)[4], float down, float right) {
    float codes[4];
    for (int32_t i = 0; i < 4; ++i) codes[i] = static_cast<float>(corners[i] + 128);
    const float rounded = Clamp(Blend(codes, down, right) + 0.5F, 0.0F, 255.0F);
    return static_cast<int8_t>(static_cast<int32_t>(rounded) - 128);
  }
};

// The same in 1024ths of a pixel.
struct FixedSampling {
  int32_t input;
  int32_t output;
  int64_t scale;
  int64_t offset;
  bool ties_up;  // As for uint8 held as int8; otherwise they go away from zero.

  Between<int32_t> At(int32_t index) const {
    const int64_t position = Clamp<int64_t>(index * scale + offset, 0, int64_t{input - 1} * 1024);
    const auto low = static_cast<int32_t>(position / 1024);
    const auto weight = static_cast<int32_t>(position % 1024);
    return {low, weight > 0 ? low + 1 : low, weight};
  }

  template <typename T>
  T Blend(const T (&corners)[4], int32_t down, int32_t right) const {
    const int32_t first = corners[0] * (1024 - down) + corners[1] * down;
    const int32_t second = corners[2] * (1024 - down) + corners[3] * down;
    const int64_t sum = int64_t{first} * (1024 - right) + int64_t{second} * right;
    return static_cast<T>((sum + (1 << 19) - (sum < 0 && !ties_up ? 1 : 0)) >> 20);
  }
};

template <typename T, typename Sampling>
struct ResizeBilinear {
  int32_t batch;
  Sampling vertical;
  Sampling horizontal;
  int32_t channels;

  void Run(const T* input, T* output) const {
    const int32_t line = horizontal.input * channels;
    for (int32_t image = 0; image < batch; ++image, input += vertical.input * line) {
      for (int32_t row = 0; row < vertical.output; ++row) {
        const auto y = vertical.At(row);
        const T* top = input + y.low * line;
        const T* bottom = input + y.high * line;
        for (int32_t column = 0; column < horizontal.output; ++column) {
          const auto x = horizontal.At(column);
          for (int32_t channel = 0; channel < channels; ++channel) {
            const int32_t left = x.low * channels + channel;
            const int32_t right = x.high * channels + channel;
            const T corners[4] = {top[left], bottom[left], top[right], bottom[right]};
            *output++ = vertical.Blend(corners, y.weight, x.weight);
          }
        }
      }
    }
  }
};

// `sources` has the input row of each output row, then the input column of each output column.
struct ResizeNearest {
  int32_t batch;
  int32_t input_height;
  int32_t input_width;
  int32_t height;
  int32_t width;
  int32_t pixel_bytes;

  void Run(const uint8_t* input, const int32_t* sources, uint8_t* output) const {
    const auto pixel = static_cast<size_t>(pixel_bytes);
    const size_t input_line = static_cast<size_t>(input_width) * pixel;
    const size_t line = static_cast<size_t>(width) * pixel;
    for (int32_t image = 0; image < batch; ++image) {
      for (int32_t row = 0; row < height; ++row, output += line) {
        const uint8_t* source = input + static_cast<size_t>(sources[row]) * input_line;
        if (row > 0 && sources[row] == sources[row - 1]) {
          memcpy(output, output - line, line);
        } else if (pixel == 1) {  // With a constant size, the copy is not a call.
          CopyPixels(source, sources + height, 1, output);
        } else if (pixel == 4) {
          CopyPixels(source, sources + height, 4, output);
        } else {
          CopyPixels(source, sources + height, pixel, output);
        }
      }
      input += static_cast<size_t>(input_height) * input_line;
    }
  }

  void CopyPixels(const uint8_t* source, const int32_t* columns, size_t pixel,
                  uint8_t* output) const {
    for (int32_t column = 0; column < width; ++column, output += pixel) {
      memcpy(output, source + static_cast<size_t>(columns[column]) * pixel, pixel);
    }
  }
};

}  // namespace portable
}  // namespace twite
