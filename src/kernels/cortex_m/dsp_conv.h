// Convolutions for the DSP extension. The input's zero point is folded into the bias.
#pragma once

#include <stdint.h>
#include <string.h>

#include "kernels/cortex_m/dsp_dot.h"
#include "kernels/portable/requantize.h"
#include "kernels/portable/window.h"

namespace twite {
namespace cortex_m {

struct DspConvShape {
  portable::Window rows;
  portable::Window columns;
  int32_t input_channels;
  int32_t output_channels;
  int32_t input_zero_point;
  portable::OutputRange output;
};

// How many pairs of channels a kRaw convolution sums before it rescales them.
constexpr int32_t kRawPairs = 8;

// How far into its unrolled loop a kernel starts, to make `turns` in all.
constexpr int32_t Skipped(int32_t turns, int32_t unroll) {
  return turns == 0 ? unroll : (unroll - turns % unroll) % unroll;
}

#if defined(__ARM_FEATURE_DSP)

inline uint32_t LoadWord(const int8_t* bytes) {
  uint32_t word;
  memcpy(&word, bytes, sizeof(word));
  return word;
}

// Stores four codes as a step of DotJob::columns.
inline void Widen(uint32_t codes, uint32_t* step) {
  uint32_t even;
  uint32_t odd;
  asm("sxtb16 %0, %2\n"
      "sxtb16 %1, %2, ror #8"
      : "=&r"(even), "=r"(odd)
      : "r"(codes));
  step[0] = even;
  step[1] = odd;
}

// `steps` is at least 1, and `pitch` is in words. Returns where the next step goes.
inline uint32_t* WidenRun(const int8_t* codes, int32_t steps, int32_t pitch, uint32_t* step) {
  const int8_t* const end = codes + 4 * steps;
  do {
    Widen(LoadWord(codes), step);
    step += pitch;
    codes += 4;
  } while (codes != end);
  return step;
}

// The assembly only saturates to int8.
inline void ClampCodes(const portable::OutputRange& range, int8_t* codes, int8_t* end) {
  if (range.min == INT8_MIN && range.max == INT8_MAX) return;
  for (; codes != end; ++codes) {
    *codes = static_cast<int8_t>(portable::Clamp<int32_t>(*codes, range.min, range.max));
  }
}

#endif

// A dense convolution. It widens the windows of three pixels into `scratch`, and runs all channels
// over them. A window's row is `runs` runs of `run_steps` words: one run, unless it is dilated.
// With kRaw the weights have no scales; `scales` has them, and `scratch` also holds the sums.
template <int32_t kFinish, typename Output>
struct DspConv {
  DspConvShape shape;
  int32_t runs;
  int32_t run_steps;

  void Run(const int8_t* input, const uint32_t* weights, const portable::Multiplier* scales,
           uint32_t* scratch, Output* output) const;

  template <int32_t kPixels>
  void Multiply(const uint32_t* weights, const portable::Multiplier* scales, uint32_t* columns,
                uint32_t* columns_end, Output* output) const;
};

// Any depthwise convolution with a multiple of four channels. `padding` is one pixel of zero
// points, and `taps` is scratch for a pointer to each tap.
template <int32_t kFinish>
struct DspDepthwise {
  DspConvShape shape;

  void Run(const int8_t* input, const uint32_t* weights, const int8_t* padding, const int8_t** taps,
           int8_t* output) const;
};

#if defined(__ARM_FEATURE_DSP)

// For a run that starts `at` bytes into a row of `width` bytes, and is partly padding.
inline __attribute__((noinline)) uint32_t* WidenBorder(const int8_t* row, int32_t at, int32_t width,
                                                       int32_t zero, int32_t steps, int32_t pitch,
                                                       uint32_t* step) {
  const uint32_t zeros = static_cast<uint8_t>(zero) * 0x01010101U;
  for (; steps > 0; --steps, at += 4, step += pitch) {
    uint32_t codes = zeros;
    if (at >= 0 && at + 4 <= width) {
      codes = LoadWord(row + at);
    } else if (at > -4 && at < width) {
      for (int32_t i = at + 3; i >= at; --i) {
        codes = codes << 8 | static_cast<uint8_t>(i >= 0 && i < width ? row[i] : zero);
      }
    }
    Widen(codes, step);
  }
  return step;
}

// Widens the window whose corner is at (y, x). Returns where a further step would go.
inline __attribute__((noinline)) uint32_t* WidenWindow(const DspConvShape& shape, int32_t runs,
                                                       int32_t steps, const int8_t* input,
                                                       int32_t y, int32_t x, int32_t pitch,
                                                       uint32_t* step) {
  const int32_t width = shape.columns.input * shape.input_channels;
  const int32_t first = x * shape.input_channels;
  const int32_t row_step = shape.rows.dilation;
  int32_t rows = shape.rows.taps;
  if (runs == 1 && x >= 0 && x + shape.columns.taps <= shape.columns.input && y >= 0 &&
      y + (rows - 1) * row_step < shape.rows.input) {
    for (const int8_t* run = input + y * width + first; rows > 0; --rows, run += row_step * width) {
      step = WidenRun(run, steps, pitch, step);
    }
    return step;
  }
  const int32_t run_step = shape.columns.dilation * shape.input_channels;
  for (; rows > 0; --rows, y += row_step) {
    const bool inside = shape.rows.Inside(y);
    for (int32_t run = 0; run < runs; ++run) {
      step = WidenBorder(inside ? input + y * width : input, first + run * run_step,
                         inside ? width : 0, shape.input_zero_point, steps, pitch, step);
    }
  }
  return step;
}

template <int32_t kFinish, typename Output>
template <int32_t kPixels>
inline void DspConv<kFinish, Output>::Multiply(const uint32_t* weights,
                                               const portable::Multiplier* scales,
                                               uint32_t* columns, uint32_t* columns_end,
                                               Output* output) const {
  const int32_t channels = shape.output_channels;
  auto* const bytes = reinterpret_cast<int8_t*>(output);
  DotJob job = {bytes,
                channels,
                2 * shape.output.zero_point + 1,
                bytes + channels,
                columns,
                Skipped(shape.rows.taps * runs * run_steps - 1, kDotUnroll),
                columns_end};
  if (kFinish != kRaw) {
    Dot<kPixels, kFinish>(weights, &job);
    return;
  }
  const portable::OutputRange range = shape.output;
  auto* const sums = reinterpret_cast<int32_t*>(columns_end);
  job.output = reinterpret_cast<int8_t*>(sums);
  for (int32_t first = 0; first < channels; first += 2 * kRawPairs) {
    const int32_t count = portable::Min(channels - first, 2 * kRawPairs);
    job.output_end = reinterpret_cast<int8_t*>(sums + (count + 1) / 2 * 2 * kPixels);
    weights = Dot<kPixels, kFinish>(weights, &job);
    for (int32_t i = 0; i < count; ++i) {
      const portable::Multiplier scale = scales[first + i];
      const int32_t* const own = sums + (i & ~1) * kPixels + (i & 1);
      for (int32_t pixel = 0; pixel < kPixels; ++pixel) {
        output[pixel * channels + first + i] =
            static_cast<Output>(range.Apply(portable::Rescale(own[2 * pixel], scale)));
      }
    }
  }
}

template <int32_t kFinish, typename Output>
void DspConv<kFinish, Output>::Run(const int8_t* input, const uint32_t* weights,
                                   const portable::Multiplier* scales, uint32_t* scratch,
                                   Output* output) const {
  const portable::Window& columns = shape.columns;
  const bool pointwise = shape.rows.taps == 1 && shape.rows.stride == 1 && shape.rows.pad == 0 &&
                         shape.rows.output <= shape.rows.input && columns.taps == 1 &&
                         columns.stride == 1 && columns.input == columns.output;
  Output* const start = output;
  int32_t y = -shape.rows.pad;
  int32_t column = 0;
  for (int32_t left = shape.rows.output * columns.output; left > 0;) {
    const int32_t pixels = left >= kDotPixels ? kDotPixels : 1;
    uint32_t* end = nullptr;
    for (int32_t pixel = 0; pixel < pixels; ++pixel) {
      uint32_t* const step = scratch + 2 * pixel;
      if (pointwise) {
        end = WidenRun(input, run_steps, 2 * pixels, step);
        input += shape.input_channels;
        continue;
      }
      end = WidenWindow(shape, runs, run_steps, input, y, columns.Source(column, 0), 2 * pixels,
                        step);
      if (++column == columns.output) {
        column = 0;
        y += shape.rows.stride;
      }
    }
    if (pixels == 1) {
      Multiply<1>(weights, scales, scratch, end, output);
    } else {
      Multiply<kDotPixels>(weights, scales, scratch, end - 2 * (kDotPixels - 1), output);
    }
    output += pixels * shape.output_channels;
    left -= pixels;
  }
  if (kFinish != kRaw)
    ClampCodes(shape.output, reinterpret_cast<int8_t*>(start), reinterpret_cast<int8_t*>(output));
}

// Points `taps` at the window whose corner is at (y, x), and returns whether it has no padding.
inline __attribute__((noinline)) bool PointAtWindow(const DspConvShape& shape, const int8_t* input,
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
  *taps = taps[-1];  // An odd tap's partner has a weight of zero.
  return whole;
}

template <int32_t kFinish>
void DspDepthwise<kFinish>::Run(const int8_t* input, const uint32_t* weights, const int8_t* padding,
                                const int8_t** taps, int8_t* output) const {
  const portable::Window& columns = shape.columns;
  const int32_t channels = shape.input_channels;
  const int32_t pairs = (shape.rows.taps * columns.taps + 1) / 2;
  const int32_t last_whole = columns.input - columns.Span(1);
  DepthwiseJob job = {output, 2 * shape.output.zero_point + 1,  0,
                      taps,   Skipped(pairs, kDepthwiseUnroll), taps + 2 * pairs};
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
      job.output = output - offset;
      job.end_offset = offset + channels;
      DepthwiseDot<kFinish>(weights, &job, offset);
    }
  }
  ClampCodes(shape.output, start, output);
}

#endif

}  // namespace cortex_m
}  // namespace twite
