// Convolutions for Helium.
#pragma once

#include <stdint.h>
#include <string.h>

#if defined(__ARM_FEATURE_MVE)
#include <arm_mve.h>
#endif

#include "kernels/cortex_m/helium_dot.h"
#include "kernels/cortex_m/shapes.h"

namespace twite {
namespace cortex_m {

// A dense convolution, two pixels at a time. Unless it is pointwise, `scratch` holds their windows,
// each in `window_bytes`, and a spare vector. Unless the channels are a multiple of four, it also
// holds their outputs.
template <bool kPlain, typename Output>
struct HeliumConv {
  ImageShape shape;
  int32_t window_bytes;  // Rounded up to whole vectors.

  void Run(const int8_t* input, const int8_t* weights, const void* unused, int8_t* scratch,
           Output* output) const;
};

// `padding` is one pixel of zero points, and `taps` is scratch for a pointer to each tap.
template <bool kPlain>
struct HeliumDepthwise {
  ImageShape shape;

  void Run(const int8_t* input, const int8_t* weights, const int8_t* padding, const int8_t** taps,
           int8_t* output) const;
};

#if defined(__ARM_FEATURE_MVE)

// Both write whole vectors, and so overrun by less than one.
inline void CopyVectors(const int8_t* from, int32_t bytes, int8_t* to) {
  const int8_t* const end = to + bytes;
  do {
    vstrbq_s8(to, vldrbq_s8(from));
    from += kVectorBytes;
    to += kVectorBytes;
  } while (to < end);
}

inline void FillVectors(int8x16_t fill, int32_t bytes, int8_t* to) {
  const int8_t* const end = to + bytes;
  do {
    vstrbq_s8(to, fill);
    to += kVectorBytes;
  } while (to < end);
}

// Copies the window whose corner is at (y, x).
inline __attribute__((noinline)) void GatherWindow(const ImageShape& shape, const int8_t* input,
                                                   int32_t y, int32_t x, int8_t* window) {
  const int32_t channels = shape.input_channels;
  const int32_t width = shape.columns.input * channels;
  const int32_t run = shape.columns.taps * channels;
  const int32_t row_step = shape.rows.dilation;
  const int32_t before = portable::Max<int32_t>(-x * channels, 0);
  const int32_t end = portable::Min<int32_t>(run, width - x * channels);
  const int8_t* row = input + y * width + x * channels;
  int32_t rows = shape.rows.taps;
  if (before == 0 && end == run && y >= 0 && y + (rows - 1) * row_step < shape.rows.input) {
    for (; rows > 0; --rows, row += row_step * width, window += run) CopyVectors(row, run, window);
    return;
  }
  const int8x16_t fill = vdupq_n_s8(static_cast<int8_t>(shape.input_zero_point));
  const uint32_t height = before < end ? static_cast<uint32_t>(shape.rows.input) : 0;
  for (; rows > 0; --rows, y += row_step, row += row_step * width, window += run) {
    if (static_cast<uint32_t>(y) >= height) {
      FillVectors(fill, run, window);
      continue;
    }
    if (before > 0) FillVectors(fill, before, window);
    CopyVectors(row + before, end - before, window + before);
    if (end < run) FillVectors(fill, run - end, window + end);
  }
}

template <bool kPlain, typename Output>
void HeliumConv<kPlain, Output>::Run(const int8_t* input, const int8_t* weights,
                                     const void* /*unused*/, int8_t* scratch,
                                     Output* output) const {
  const portable::Window& columns = shape.columns;
  const int32_t channels = shape.output_channels;
  const int32_t whole = (channels + 3) & ~3;
  const bool pointwise = shape.pointwise();
  int8_t* const windows = scratch + (whole != channels ? 2 * whole * sizeof(Output) : 0);
  HeliumDotJob job = {shape.output.zero_point,
                      nullptr,
                      windows,
                      whole * static_cast<int32_t>(sizeof(Output)),
                      shape.output.min,
                      shape.output.max,
                      windows + window_bytes,
                      window_bytes,
                      Skipped(window_bytes / kVectorBytes - 1, kHeliumUnroll)};
  int32_t y = -shape.rows.pad;
  int32_t column = 0;
  for (int32_t left = shape.rows.output * columns.output; left > 0;
       left -= 2, output += 2 * channels) {
    if (pointwise) {
      job.first_input = input;
      job.second_input = input + shape.input_channels;
      input += 2 * shape.input_channels;
    } else {
      for (int32_t pixel = 0; pixel < 2 && pixel < left; ++pixel) {
        GatherWindow(shape, input, y, columns.Source(column, 0), windows + pixel * window_bytes);
        if (++column == columns.output) {
          column = 0;
          y += shape.rows.stride;
        }
      }
    }
    Output* const results = whole == channels ? output : reinterpret_cast<Output*>(scratch);
    job.output_end = results + whole;
    if (left > 1) {
      HeliumDot<2, kPlain>(results, weights, &job);
    } else {
      HeliumDot<1, kPlain>(results, weights, &job);
    }
    if (whole == channels) continue;
    const size_t bytes = static_cast<size_t>(channels) * sizeof(Output);
    memcpy(output, results, bytes);
    if (left > 1) memcpy(output + channels, results + whole, bytes);
  }
}

template <bool kPlain>
void HeliumDepthwise<kPlain>::Run(const int8_t* input, const int8_t* weights, const int8_t* padding,
                                  const int8_t** taps, int8_t* output) const {
  const int32_t pairs = (shape.rows.taps * shape.columns.taps + 1) / 2;
  ForEachWindow(shape, input, padding, taps, output, [&](int32_t offset, int8_t* pixel) {
    HeliumDepthwiseDot<kPlain>(weights, taps, pairs, offset, shape.input_channels, shape.output,
                               pixel);
  });
}

#endif

}  // namespace cortex_m
}  // namespace twite
