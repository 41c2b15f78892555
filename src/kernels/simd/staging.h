// Kernels that lay a band of an image out for the dot-product tiles, with its padding.
#pragma once

#include <cstdint>

namespace twite::simd {

// Both may write this far past the end of their output. Neither reads outside the image.
inline constexpr int kStagingSlack = 256;

// Rows above and below the image are all padding.
struct ImageRows {
  const uint8_t* data;  // Row 0.
  int32_t count;
  int32_t pitch;  // In bytes, as are all sizes here.
  uint8_t flip;   // XORed into the image's bytes.
  uint8_t fill;   // The padding.
};

// Each output row is `before` bytes of padding, `width` bytes of an image row, and `after` more.
struct CopyRowsJob {
  ImageRows image;
  int32_t first_row;
  int32_t rows;
  int32_t before;
  int32_t width;
  int32_t after;
  bool widens;  // Whether each byte becomes 16 bits.
};

// Makes planes in which each byte of an image row has become a word, holding that byte from four
// rows. A dot instruction on such a plane does a whole column of a depthwise filter.
struct InterleaveRowsJob {
  ImageRows image;
  const int32_t* first_rows;  // For each plane, counted from `base_row`.
  int32_t base_row;
  int32_t row_step;     // Between the four rows of a plane.
  int32_t rows_needed;  // Any others meet weights of zero, and may hold anything.
  int32_t planes;
  int32_t before;  // Padding at each end of a plane, in bytes of output.
  int32_t after;
  // A row is read as `runs` runs of `run_bytes`, to take some channels of each pixel.
  int32_t runs;
  int32_t run_bytes;
  int32_t input_run_pitch;
  int32_t output_run_pitch;
  bool widens;  // Whether a word holds two rows instead, in 16 bits each.
};

struct StagingKernels {
  void (*copy_rows)(const CopyRowsJob& job, uint8_t* output);
  void (*interleave_rows)(const InterleaveRowsJob& job, uint8_t* output);
};

}  // namespace twite::simd
