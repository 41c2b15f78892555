// Dense tiles whose words are pairs of int16. They store their sums, which wrap, as they are: whole
// aligned vectors of int32, whatever the job's `channels`.
#pragma once

#include "kernels/simd/dot/tiles.h"

namespace twite::simd {

struct PairKernels {
  static constexpr bool kUsesDotProduct = true;

  TileFunctions tiles;  // A block's header is one row, which the sums start from.
};

}  // namespace twite::simd
