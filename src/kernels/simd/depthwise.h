// Float depthwise convolutions with many channels, or a filter that is large or dilated.
//
// A tile is a vector or two of channels for a few outputs of a row. Each input is loaded once for
// all of the tile's outputs that it meets, and padding is skipped, which on small images is much of
// it.
#pragma once

#include "kernels/simd/dot/sliding.h"

namespace twite::simd {

inline constexpr int kMaxDepthwiseColumns = 7;

// A job's runs are pixels, and a block is one vector wide with a row for each tap. A vector may be
// read past the image's end. Columns have either a stride or a dilation.
struct DepthwiseKernels {
  // By the filter's columns (3, 5 or 7) over two, less one; then by their stride less one.
  SlidingFunction real[kMaxDepthwiseColumns / 2][2];
};

}  // namespace twite::simd
