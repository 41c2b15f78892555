// The 3x3 depthwise convolution, which is most of them, without staging.
//
// A vector of neighbouring output elements slides down the image, so each row of input is loaded
// once for the three outputs that it meets. For int8 a row's three taps are interleaved into words,
// and an output takes three dot products. At stride 1 an image row is one run of elements whatever
// the number of channels, so no lane idles.
#pragma once

#include <cstdint>

#include "kernels/portable/window.h"
#include "kernels/simd/dot/tiles.h"
#include "kernels/simd/staging.h"

namespace twite::simd {

inline constexpr int kSlidingTaps = 3;
inline constexpr int kWidenedSlidingRows = 5;

// At stride 2, a vector takes several small pixels from two loads: every other one from each.
struct PixelPairing {
  static constexpr int kMaxLanes = 16;

  int32_t distance;                // To the second load; 0 if there is none.
  int8_t from_second[kMaxLanes];   // For each word, 0 or -1.
  int8_t output_order[kMaxLanes];  // Which word goes to each of the output's.
};

// A block has the weights for one vector of bytes of output. For floats that is one vector wide,
// with a row for each tap. For int8 it is four wide, with a row for each row of taps, and lane
// 4b + i of vector v belongs to byte 16b + 4v + i: the order in which the interleaving leaves them.
// Where int8 is widened, those rows have the left and middle weights, and two more have the right
// ones: (0, top) and (centre, bottom).
struct SlidingJob {
  ImageRows image;
  uint8_t* output;
  const uint8_t* blocks;  // Used in turn along each run.
  int32_t block_count;
  int32_t first_row;  // Of the input; negative in the padding.
  int32_t rows;       // Of the output.
  int32_t output_pitch;
  portable::Window window;  // Down the image. It has either a stride or a dilation.

  int32_t first_tap;  // Where a row's first window starts; negative in the padding.
  int32_t tap_step;
  int32_t runs;
  int32_t run_bytes;
  int32_t input_run_pitch;
  int32_t output_run_pitch;
  PixelPairing pairing;

  uintptr_t prefetch;  // As in TileJob, for each vector of output.
  int32_t prefetch_step;

  Int8Finish int8;
  int8_t weight_offset;  // Added to every weight, unless they are widened.
  FloatFinish real;
};

using SlidingFunction = void (*)(const SlidingJob& job);

// Indexed by the rows' stride less one; then by whether the blocks' headers are for
// Int8Kernels::relu_tiles, and by whether there is a weight offset. Floats take no kPrelu.
struct SlidingKernels {
  static constexpr bool kUsesDotProduct = true;

  SlidingFunction real[2];
  SlidingFunction int8[2][2][2];
};

}  // namespace twite::simd
