// Convolutions for the DSP extension.
#pragma once

#include <stdint.h>
#include <string.h>

#include "kernels/cortex_m/dsp_dot.h"
#include "kernels/cortex_m/shapes.h"

namespace twite {
namespace cortex_m {

// How many pairs of channels a kGeneral convolution sums before it rescales them.
constexpr int32_t kRawPairs = 8;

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
    uint32_t even;
    uint32_t odd;
    // In C the compilers spend twice the instructions on the pointers and the store.
    asm volatile(
        "ldr %[odd], [%[codes]], #4\n"
        "sxtb16 %[even], %[odd]\n"
        "sxtb16 %[odd], %[odd], ror #8\n"
        "strd %[even], %[odd], [%[step]]"
        : [even] "=&r"(even), [odd] "=&r"(odd), [codes] "+r"(codes)
        : [step] "r"(step)
        : "memory");
    step += pitch;
  } while (codes != end);
  return step;
}

#endif

// A dense convolution. It widens the windows of three pixels into `scratch`, and runs all channels
// over them. A window's row is `runs` runs of `run_steps` words: one run, unless it is dilated.
// With kGeneral the weights have no scales; `scales` has them, and `scratch` also holds the sums.
template <int32_t kFinish, typename Output>
struct DspConv {
  ImageShape shape;
  int32_t runs;
  int32_t run_steps;

  void Run(const int8_t* input, const uint32_t* weights, const portable::Multiplier* scales,
           uint32_t* scratch, Output* output) const;
};

// A dense layer on one vector, which it reads as it lies.
template <int32_t kFinish, typename Output>
struct DspNarrowDense {
  ImageShape shape;

  void Run(const int8_t* input, const uint32_t* weights, const portable::Multiplier* scales,
           uint32_t* scratch, Output* output) const;
};

// Any depthwise convolution with a multiple of four channels. `padding` is one pixel of zero
// points, and `taps` is scratch for ForEachWindow.
template <int32_t kFinish>
struct DspDepthwise {
  ImageShape shape;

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

// Widens the window whose corner is at (y, x).
inline __attribute__((noinline)) void WidenWindow(const ImageShape& shape, int32_t runs,
                                                  int32_t steps, const int8_t* input, int32_t y,
                                                  int32_t x, int32_t pitch, uint32_t* step) {
  const int32_t width = shape.columns.input * shape.input_channels;
  const int32_t first = x * shape.input_channels;
  const int32_t row_step = shape.rows.dilation;
  int32_t rows = shape.rows.taps;
  if (runs == 1 && x >= 0 && x + shape.columns.taps <= shape.columns.input && y >= 0 &&
      y + (rows - 1) * row_step < shape.rows.input) {
    for (const int8_t* run = input + y * width + first; rows > 0; --rows, run += row_step * width) {
      step = WidenRun(run, steps, pitch, step);
    }
    return;
  }
  const int32_t run_step = shape.columns.dilation * shape.input_channels;
  const bool whole_rows = runs == 1 && x >= 0 && x + shape.columns.taps <= shape.columns.input;
  for (; rows > 0; --rows, y += row_step) {
    const bool inside = shape.rows.Inside(y);
    if (inside && whole_rows) {
      step = WidenRun(input + y * width + first, steps, pitch, step);
      continue;
    }
    for (int32_t run = 0; run < runs; ++run) {
      step = WidenBorder(inside ? input + y * width : input, first + run * run_step,
                         inside ? width : 0, shape.input_zero_point, steps, pitch, step);
    }
  }
}

// Runs every channel over `steps` steps of `columns`. With kGeneral, `sums` is scratch.
template <int32_t kColumns, int32_t kFinish, typename Output>
inline void Multiply(const ImageShape& shape, const uint32_t* weights,
                     const portable::Multiplier* scales, const void* columns, int32_t steps,
                     int32_t* sums, Output* output) {
  constexpr int32_t kPixels = kColumns == kCodes ? 1 : kColumns;
  const int32_t channels = shape.output_channels;
  auto* const bytes = reinterpret_cast<int8_t*>(output);
  DotJob job = {
      bytes,
      channels,
      2 * shape.output.zero_point + 1,
      bytes + channels,
      columns,
      Skipped(steps - 1, kDotUnroll),
      static_cast<const int8_t*>(columns) + steps * (kColumns == kCodes ? 4 : 8 * kPixels)};
  if (kFinish != kGeneral) {
    Dot<kColumns, kFinish>(weights, &job);
    return;
  }
  const portable::OutputRange range = shape.output;

  job.output = reinterpret_cast<int8_t*>(sums);
  for (int32_t first = 0; first < channels; first += 2 * kRawPairs) {
    const int32_t count = portable::Min(channels - first, 2 * kRawPairs);
    job.output_end = reinterpret_cast<int8_t*>(sums + (count + 1) / 2 * 2 * kPixels);
    weights = Dot<kColumns, kFinish>(weights, &job);
    for (int32_t i = 0; i < count; ++i) {
      const portable::Multiplier scale = scales[first + i];
      const int32_t* const own = sums + (i & ~1) * kPixels + (i & 1);
#pragma GCC unroll 3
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
  const bool pointwise = shape.pointwise();
  const int32_t steps = shape.rows.taps * runs * run_steps;
  Output* const start = output;
  int32_t y = -shape.rows.pad;
  int32_t column = 0;
  for (int32_t left = shape.rows.output * columns.output; left > 0;) {
    const int32_t pixels = left >= kDotPixels ? kDotPixels : 1;

    for (int32_t pixel = 0; pixel < pixels; ++pixel) {
      uint32_t* const step = scratch + 2 * pixel;
      if (pointwise) {
        WidenRun(input, run_steps, 2 * pixels, step);
        input += shape.input_channels;
        continue;
      }
      WidenWindow(shape, runs, run_steps, input, y, columns.Source(column, 0), 2 * pixels, step);
      if (++column == columns.output) {
        column = 0;
        y += shape.rows.stride;
      }
    }
    auto* const sums = reinterpret_cast<int32_t*>(scratch + 2 * pixels * steps);
    if (pixels == 1) {
      Multiply<1, kFinish>(shape, weights, scales, scratch, steps, sums, output);
    } else {
      Multiply<kDotPixels, kFinish>(shape, weights, scales, scratch, steps, sums, output);
    }
    output += pixels * shape.output_channels;
    left -= pixels;
  }
  if (kFinish != kGeneral)
    ClampCodes(shape.output, reinterpret_cast<int8_t*>(start), reinterpret_cast<int8_t*>(output));
}

template <int32_t kFinish, typename Output>
void DspNarrowDense<kFinish, Output>::Run(const int8_t* input, const uint32_t* weights,
                                          const portable::Multiplier* scales, uint32_t* scratch,
                                          Output* output) const {
  Multiply<kCodes, kFinish>(shape, weights, scales, input, (shape.input_channels + 3) / 4,
                            reinterpret_cast<int32_t*>(scratch), output);
  auto* const codes = reinterpret_cast<int8_t*>(output);
  if (kFinish != kGeneral) ClampCodes(shape.output, codes, codes + shape.output_channels);
}

template <int32_t kFinish>
void DspDepthwise<kFinish>::Run(const int8_t* input, const uint32_t* weights, const int8_t* padding,
                                const int8_t** taps, int8_t* output) const {
  const int32_t pairs = (shape.rows.taps * shape.columns.taps + 1) / 2;
  DepthwiseJob job = {output, 2 * shape.output.zero_point + 1,  0,
                      taps,   Skipped(pairs, kDepthwiseUnroll), taps + 2 * pairs};
  ForEachWindow(shape, input, padding, taps, false, output,
                [&](const int8_t* const* table, int32_t offset, int32_t count, int8_t* pixel) {
                  job.taps = table;
                  job.taps_end = table + 2 * pairs;
                  job.output = pixel - offset;
                  job.end_offset = offset + count;
                  DepthwiseDot<kFinish>(weights, &job, offset);
                });
}

#endif

}  // namespace cortex_m
}  // namespace twite
