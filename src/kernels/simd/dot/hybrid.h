// Hybrid layers on the dot-product tiles: portable::DynamicQuantize, and tiles whose integer sums
// are finished in float.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/portable/hybrid.h"
#include "kernels/simd/dot/tiles.h"

namespace twite::simd {

// A block's header. The sums start from the zeros.
enum HybridHeaderRow {
  kHybridZeros,
  kHybridWeightSums,
  kHybridScales,
  kHybridBias,
  kHybridHeaderRows
};

using Grid = portable::DynamicQuantize::Grid;

// What these tiles are really given. Of the base they use `real` and `residual`, but not `int8`.
struct HybridJob : TileJob {
  const Grid* grids;
  int32_t grid_step;  // 1 if each position has its own grid, or 0.
};

// Runs of floats that lie back to back, as do their codes.
struct Runs {
  const float* input;
  uint8_t* codes;
  int32_t count;
  int32_t length;
};

struct HybridKernels {
  static constexpr bool kUsesDotProduct = true;

  TileFunctions tiles;  // Dense only.
  // The grid that spans each run.
  void (*measure)(const Runs& runs, Grid* grids);
  // It may write up to a vector past the end of the codes.
  void (*quantize)(const Runs& runs, const Grid* grids, int32_t grid_step);
};

}  // namespace twite::simd
