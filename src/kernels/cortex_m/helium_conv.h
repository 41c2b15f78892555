// Convolutions for Helium.
#pragma once

#include <stdint.h>

#if defined(__ARM_FEATURE_MVE)
#include <arm_mve.h>
#endif

#include "kernels/cortex_m/helium_dot.h"
#include "kernels/cortex_m/shapes.h"

namespace twite {
namespace cortex_m {

// A dense convolution with no dilation, two pixels at a time. `scratch` holds their windows, unless
// it is pointwise, and then their outputs, unless the channels are a multiple of four.
template <int32_t kFinish, typename Output>
struct HeliumConv {
  ImageShape shape;
  int32_t window_bytes;  // Rounded up to whole vectors.

  void Run(const int8_t* input, const int8_t* weights, const void* unused, int8_t* scratch,
           Output* output) const;
};

// `padding` is one pixel of zero points, and `taps` is scratch for ForEachWindow.
template <int32_t kFinish>
struct HeliumDepthwise {
  ImageShape shape;

  void Run(const int8_t* input, const int8_t* weights, const int8_t* padding, const int8_t** taps,
           int8_t* output) const;
};

#if defined(__ARM_FEATURE_MVE)

// Copies `rows` runs of `bytes`; both are at least 1.
inline __attribute__((always_inline)) void CopyRuns(const int8_t* from, int32_t from_pitch,
                                                    int32_t bytes, int32_t rows, int8_t* to,
                                                    int32_t to_pitch) {
  // clang-format off
  if (bytes <= kVectorBytes) {
    asm volatile(
        "vctp.8 %[bytes]\n"
        "dls lr, %[rows]\n"
        "1:\n"
        "vldrb.8 q0, [%[from]]\n"
        "add %[from], %[from_pitch]\n"
        "vpst\n"
        "vstrbt.8 q0, [%[to]]\n"
        "add %[to], %[to_pitch]\n"
        "le lr, 1b\n"
        : [from] "+r"(from), [to] "+r"(to)
        : [bytes] "r"(bytes), [rows] "r"(rows), [from_pitch] "r"(from_pitch), [to_pitch] "r"(to_pitch)
        : "q0", "lr", "memory");
    return;
  }
  const int32_t advanced = (bytes + kVectorBytes - 1) & -kVectorBytes;
  asm volatile(
      "1:\n"
      "dlstp.8 lr, %[bytes]\n"
      "2:\n"
      "vldrb.8 q0, [%[from]], #16\n"
      "vstrb.8 q0, [%[to]], #16\n"
      "letp lr, 2b\n"
      "add %[from], %[from_gap]\n"
      "add %[to], %[to_gap]\n"
      "subs %[rows], %[rows], #1\n"
      "bne 1b\n"
      : [from] "+r"(from), [to] "+r"(to), [rows] "+r"(rows)
      : [bytes] "r"(bytes), [from_gap] "r"(from_pitch - advanced), [to_gap] "r"(to_pitch - advanced)
      : "q0", "lr", "cc", "memory");
  // clang-format on
}

// Runs the job on one or two pixels, through `spare` if their channels are not whole vectors.
template <int32_t kFinish, typename Output>
inline __attribute__((always_inline)) void MultiplyPixels(HeliumDotJob& job, const int8_t* weights,
                                                          bool both, int32_t channels,
                                                          Output* spare, Output* output) {
  const int32_t whole = (channels + 3) & ~3;
  Output* const results = whole == channels ? output : spare;
  job.output_end = results + whole;
  if (both) {
    HeliumDot<2, kFinish>(results, weights, &job);
  } else {
    HeliumDot<1, kFinish>(results, weights, &job);
  }
  if (whole == channels) return;
  const int32_t bytes = channels * static_cast<int32_t>(sizeof(Output));
  CopyRuns(reinterpret_cast<const int8_t*>(spare), job.output_pitch, bytes, both ? 2 : 1,
           reinterpret_cast<int8_t*>(output), bytes);
}

template <int32_t kFinish, typename Output>
void HeliumConv<kFinish, Output>::Run(const int8_t* input, const int8_t* weights,
                                      const void* /*unused*/, int8_t* scratch,
                                      Output* output) const {
  const int32_t channels = shape.output_channels;
  const int32_t depth = shape.input_channels;
  const int32_t pitch = ((channels + 3) & ~3) * static_cast<int32_t>(sizeof(Output));
  HeliumDotJob job = {shape.output.zero_point,
                      nullptr,
                      scratch,
                      pitch,
                      shape.output.min,
                      shape.output.max,
                      scratch + window_bytes,
                      window_bytes,
                      Skipped(window_bytes / kVectorBytes - 1, kHeliumUnroll)};
  if (shape.pointwise()) {
    for (int32_t left = shape.rows.output * shape.columns.output; left > 0; left -= 2) {
      job.first_input = input;
      job.second_input = input + depth;
      MultiplyPixels<kFinish>(job, weights, left > 1, channels, reinterpret_cast<Output*>(scratch),
                              output);
      input += 2 * depth;
      output += 2 * channels;
    }
    return;
  }

  auto* const spare = reinterpret_cast<Output*>(scratch + 2 * window_bytes);
  const int32_t width = shape.columns.input * depth;
  const int32_t run = shape.columns.taps * depth;
  const int32_t step = shape.columns.stride * depth;
  const int32_t first_x = -shape.columns.pad * depth;
  const int32_t end_x = first_x + shape.columns.output * step;
  int8_t* window = scratch;
  for (int32_t row = 0; row < shape.rows.output; ++row) {
    const int32_t y = shape.rows.Source(row, 0);
    const int32_t above = portable::Max<int32_t>(-y, 0);
    const int32_t rows = portable::Min(shape.rows.taps, shape.rows.input - y) - above;
    const int8_t* const top = input + (y + above) * width;
    // Below this, and not negative, a window has no padding.
    const uint32_t inner_end =
        rows == shape.rows.taps && width >= run ? static_cast<uint32_t>(width - run + 1) : 0;
    for (int32_t x = first_x; x != end_x; x += step) {
      if (static_cast<uint32_t>(x) < inner_end) {
        CopyRuns(top + x, width, run, rows, window, run);
      } else {
        const int8x16_t fill = vdupq_n_s8(static_cast<int8_t>(shape.input_zero_point));
        for (int32_t at = 0; at < window_bytes; at += kVectorBytes) vstrbq_s8(window + at, fill);
        const int32_t before = portable::Max<int32_t>(-x, 0);
        const int32_t bytes = portable::Min(run, width - x) - before;
        if (rows > 0 && bytes > 0)
          CopyRuns(top + x + before, width, bytes, rows, window + above * run + before, run);
      }
      if (window == scratch) {
        window += window_bytes;
        continue;
      }
      MultiplyPixels<kFinish>(job, weights, true, channels, spare, output);
      output += 2 * channels;
      window = scratch;
    }
  }
  if (window != scratch) MultiplyPixels<kFinish>(job, weights, false, channels, spare, output);
}

template <int32_t kFinish>
void HeliumDepthwise<kFinish>::Run(const int8_t* input, const int8_t* weights,
                                   const int8_t* padding, const int8_t** taps,
                                   int8_t* output) const {
  const int32_t pairs = shape.rows.taps * shape.columns.taps / 2;
  // One block of weights serves a whole run of pixels if it holds each one's channels.
  const bool repeats = kVectorBytes % shape.input_channels == 0;
  const bool together = repeats && shape.columns.stride == 1;
  const int32_t rewind = repeats ? (13 + 2 * pairs) * kVectorBytes : 0;
  ForEachWindow(shape, input, padding, taps, together, output,
                [&](const int8_t* const* table, int32_t offset, int32_t count, int8_t* codes) {
                  HeliumDepthwiseDot<kFinish>(weights, table, pairs, offset, count, rewind,
                                              shape.output, codes);
                });
}

#endif

}  // namespace cortex_m
}  // namespace twite
