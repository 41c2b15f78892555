// Samples boxes of a batch of images on a grid that includes each box's corners.
#pragma once

#include <math.h>
#include <stdint.h>

#include "kernels/portable/fault.h"
#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

struct CropAndResize {
  // A point between two pixels.
  struct Sample {
    bool inside;
    int32_t low;
    int32_t high;
    float weight;  // Of `high`.
  };

  struct Axis {
    int32_t input;
    int32_t output;

    // `begin` and `end` are fractions of the image.
    Sample At(float begin, float end, int32_t step, bool round) const {
      const float last = static_cast<float>(input - 1);
      float place = 0.5F * (begin + end) * last;
      if (output > 1) {
        place = begin * last +
                static_cast<float>(step) * ((end - begin) * last / static_cast<float>(output - 1));
      }
      if (!(place >= 0 && place <= last)) return {};
      if (round) place = roundf(place);
      const auto low = static_cast<int32_t>(Min<int64_t>(static_cast<int64_t>(place), input - 1));
      return {true, low, Min<int32_t>(low + 1, input - 1), place - static_cast<float>(low)};
    }
  };

  int32_t batch;
  Axis rows;
  Axis columns;
  int32_t channels;
  int32_t boxes;
  bool nearest;
  float outside;

  // Each box is (top, left, bottom, right), and `sources` says which image it is in.
  Fault Run(const float* images, const float* box, const int32_t* sources, float* output) const {
    for (int32_t i = 0; i < boxes; ++i, box += 4) {
      if (sources[i] < 0 || sources[i] >= batch)
        return {Fault::kIndexOutOfRange, sources[i], batch};
      const float* image = images + sources[i] * rows.input * columns.input * channels;
      for (int32_t row = 0; row < rows.output; ++row) {
        const Sample y = rows.At(box[0], box[2], row, nearest);
        for (int32_t column = 0; column < columns.output; ++column) {
          const Sample x = columns.At(box[1], box[3], column, nearest);
          for (int32_t channel = 0; channel < channels; ++channel) {
            *output++ = y.inside && x.inside ? Blend(image + channel, y, x) : outside;
          }
        }
      }
    }
    return {};
  }

  float Blend(const float* plane, const Sample& y, const Sample& x) const {
    float ends[2];
    for (int32_t i = 0; i < 2; ++i) {
      const float* row = plane + (i == 0 ? y.low : y.high) * columns.input * channels;
      const float left = row[x.low * channels];
      if (nearest) return left;
      ends[i] = left + (row[x.high * channels] - left) * x.weight;
    }
    return ends[0] + (ends[1] - ends[0]) * y.weight;
  }
};

}  // namespace portable
}  // namespace twite
