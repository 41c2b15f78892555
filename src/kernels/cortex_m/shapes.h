// What the DSP and the Helium kernels have in common.
#pragma once

#include <stdint.h>

#include "kernels/portable/lstm_cells.h"
#include "kernels/portable/requantize.h"
#include "kernels/portable/window.h"

namespace twite {
namespace cortex_m {

// How much a kernel's rescaling must cope with. The first two take only multipliers below one half.
constexpr int32_t kRelu = 0;     // Every result below the zero point is clamped.
constexpr int32_t kSigned = 1;   // Any int8 result.
constexpr int32_t kGeneral = 2;  // Any multiplier, and int16 results too.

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

// Copies the `taps` pointers of `table`, with `outside` for those of the window at (y, x) that fall
// outside the image, and for one more. The empty asm keeps these short loops from being unrolled.
inline __attribute__((noinline)) void PatchWindow(const ImageShape& shape, int32_t y, int32_t x,
                                                  const int8_t* outside, const int8_t* const* table,
                                                  int32_t taps, const int8_t** patched) {
  const int32_t across = shape.columns.taps;
  const auto fill = [&](int32_t at, int32_t end, int32_t step) {
    do {
      patched[at] = outside;
      asm("");
    } while ((at += step) < end);
  };
  int32_t count = taps;
  do {
    --count;
    patched[count] = table[count];
    asm("");
  } while (count > 0);
  patched[taps] = outside;

  const portable::Window& columns = shape.columns;
  for (int32_t tap = 0, at = x; at < 0 && tap < across; ++tap, at += columns.dilation)
    fill(tap, taps, across);
  x += (across - 1) * columns.dilation;
  for (int32_t tap = across - 1; x >= columns.input && tap >= 0; --tap, x -= columns.dilation)
    fill(tap, taps, across);
  const portable::Window& rows = shape.rows;
  for (int32_t first = 0, at = y; at < 0 && first < taps; first += across, at += rows.dilation)
    fill(first, first + across, 1);
  y += (rows.taps - 1) * rows.dilation;
  for (int32_t end = taps; y >= rows.input && end > 0; end -= across, y -= rows.dilation)
    fill(end - across, end, 1);
}

// Walks a depthwise convolution's windows. A table points at the taps of the window at the image's
// corner, and any other window is that table plus an offset. One that meets padding gets a copy of
// the table, in which the taps outside lead to `padding` instead.
//
// `tables` is scratch for two tables, each with a further pointer, whose weights are zero. For each
// pixel it calls compute(table, offset, count, output); with `together`, which needs a stride of 1,
// one call has all of a row's pixels that meet no padding. Then it clamps the results.
template <typename Compute>
inline void ForEachWindow(const ImageShape& shape, const int8_t* input, const int8_t* padding,
                          const int8_t** tables, bool together, int8_t* output,
                          const Compute& compute) {
  const portable::Window& rows = shape.rows;
  const portable::Window& columns = shape.columns;
  const int32_t channels = shape.input_channels;
  const int32_t width = columns.input * channels;
  const int32_t across = columns.taps;
  const int32_t taps = rows.taps * across;
  const int8_t** patched = tables;
  for (int32_t y = 0; y < rows.taps; ++y, input += rows.dilation * width) {
    for (int32_t x = 0; x < across; ++x) *patched++ = input + x * columns.dilation * channels;
  }
  *patched++ = tables[0];

  const int32_t last_x = columns.input - columns.Span(1);
  const int32_t last_y = rows.input - rows.Span(1);
  int8_t* const start = output;
  for (int32_t row = 0, y = -rows.pad; row < rows.output; ++row, y += rows.stride) {
    const bool whole_rows = y >= 0 && y <= last_y;
    for (int32_t left = columns.output, x = -columns.pad; left > 0;) {
      const int32_t offset = y * width + x * channels;
      const int8_t* const* table = tables;
      int32_t pixels = 1;
      if (!whole_rows || x < 0 || x > last_x) {
        PatchWindow(shape, y, x, padding - offset, tables, taps, patched);
        table = patched;
      } else if (together) {
        pixels = portable::Min(last_x - x + 1, left);
      }
      compute(table, offset, pixels * channels, output);
      left -= pixels;
      x += pixels * columns.stride;
      output += pixels * channels;
    }
  }
  ClampCodes(shape.output, start, output);
}

}  // namespace cortex_m
}  // namespace twite
