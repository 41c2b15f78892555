// Bilinear resizing of a band of one image. Each input row that the band needs is stretched once,
// and each output row is then a blend of two such rows.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/portable/resize.h"

namespace twite::simd {

// Each of the three rows of scratch has this many words to spare.
inline constexpr int kResizeSlack = 16;

// More streams of stores than this are slower.
inline constexpr int32_t kMaxResizedRows = 8;

template <typename Weight>
struct ResizeJob {
  const void* image;
  void* output;  // The band's first row.
  const portable::Between<Weight>* rows;
  const portable::Between<Weight>* columns;
  int32_t row_count;
  int32_t column_count;
  int32_t input_width;
  int32_t channels;
  // Three rows of `scratch_pitch` words: enough for an input or an output row, and the slack.
  Weight* scratch;
  size_t scratch_pitch;
  // For int8: XORed into the codes that are read, and those that are written.
  uint8_t input_flip;
  uint8_t output_flip;
  // If set, `output` has room for only kMaxResizedRows, and this takes them as they are made.
  void (*consume)(const void* context, int32_t first_row, int32_t rows);
  const void* context;
};

struct ResizeKernels {
  void (*float32)(const ResizeJob<float>& job);
  void (*int8)(const ResizeJob<int32_t>& job);
  void (*int8_ties_up)(const ResizeJob<int32_t>& job);
  void (*int8_in_float)(const ResizeJob<float>& job);
};

}  // namespace twite::simd
