// What the DSP and the Helium kernels have in common.
#pragma once

#include <stdint.h>

#include "kernels/portable/lstm_cells.h"
#include "kernels/portable/requantize.h"
#include "kernels/portable/window.h"

namespace twite {
namespace cortex_m {

// Of a convolution over one image. The input's zero point is folded into the bias, so the kernels
// need it only as the padding.
struct ImageShape {
  portable::Window rows;
  portable::Window columns;
  int32_t input_channels;
  int32_t output_channels;
  int32_t input_zero_point;
  portable::OutputRange output;

  // Whether the output's pixels read the input's, one for one.
  bool pointwise() const {
    return rows.taps == 1 && rows.stride == 1 && rows.pad == 0 && rows.output <= rows.input &&
           columns.taps == 1 && columns.stride == 1 && columns.input == columns.output;
  }
};

// TFLite Micro's int8 LSTM, which has none of the options.
using PlainCell = portable::IntegerCell<int8_t, int32_t, portable::TableCurves>;

constexpr int32_t kAddHeadroom = 20;

// The sum of two int8 tensors. The first has the larger scale, so aligning it only halves it.
struct AddShape {
  int32_t count;
  int32_t a_zero_point;
  int32_t b_zero_point;
  portable::Multiplier b_multiplier;  // At most 1/2, with a full mantissa; the next is below 1/2.
  portable::Multiplier multiplier;
  portable::OutputRange output;
};

// How far into its unrolled loop a kernel starts, to make `turns` in all.
constexpr int32_t Skipped(int32_t turns, int32_t unroll) {
  return turns == 0 ? unroll : (unroll - turns % unroll) % unroll;
}

// The assembly only saturates to int8.
inline void ClampCodes(const portable::OutputRange& range, int8_t* codes, int8_t* end) {
  if (range.min == INT8_MIN && range.max == INT8_MAX) return;
  for (; codes != end; ++codes) {
    *codes = static_cast<int8_t>(portable::Clamp<int32_t>(*codes, range.min, range.max));
  }
}

// Points `taps` at the window whose corner is at (y, x), or at `padding`, and one further pointer
// at the last tap again. Returns whether the window has no padding.
inline __attribute__((noinline)) bool PointAtWindow(const ImageShape& shape, const int8_t* input,
                                                    const int8_t* padding, int32_t y, int32_t x,
                                                    const int8_t** taps) {
  const int32_t channels = shape.input_channels;
  const uint32_t width = static_cast<uint32_t>(shape.columns.input * channels);
  const int32_t step = shape.columns.dilation * channels;
  const int32_t first = x * channels;
  const int32_t end = first + shape.columns.taps * step;
  bool whole = first >= 0 && static_cast<uint32_t>(end - step) < width;
  for (int32_t rows = shape.rows.taps; rows > 0; --rows, y += shape.rows.dilation) {
    const uint32_t inside = shape.rows.Inside(y) ? width : 0;
    const int8_t* const row = input + y * static_cast<int32_t>(inside);
    whole = whole && inside != 0;
    int32_t at = first;
    do {
      *taps++ = static_cast<uint32_t>(at) < inside ? row + at : padding;
      at += step;
    } while (at != end);
  }
  *taps = taps[-1];
  return whole;
}

// Calls compute(offset, output) for each pixel of a depthwise convolution, with its window at
// `offset` from each of `taps`; then clamps the results.
template <typename Compute>
inline void ForEachWindow(const ImageShape& shape, const int8_t* input, const int8_t* padding,
                          const int8_t** taps, int8_t* output, const Compute& compute) {
  const portable::Window& columns = shape.columns;
  const int32_t channels = shape.input_channels;
  const int32_t last_whole = columns.input - columns.Span(1);
  int8_t* const start = output;
  for (int32_t row = 0; row < shape.rows.output; ++row) {
    bool whole = false;
    int32_t offset = 0;
    int32_t x = -columns.pad;
    for (int32_t left = columns.output; left > 0; --left, x += columns.stride, output += channels) {
      // Between two windows with no padding, the pointers need only an offset.
      offset += columns.stride * channels;
      if (!whole || x > last_whole) {
        whole = PointAtWindow(shape, input, padding, shape.rows.Source(row, 0), x, taps);
        offset = 0;
      }
      compute(offset, output);
    }
  }
  ClampCodes(shape.output, start, output);
}

}  // namespace cortex_m
}  // namespace twite
