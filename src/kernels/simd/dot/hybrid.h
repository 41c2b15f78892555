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

// A panel has the weights of this many vectors of a blockwise layer's units, as rows with a word
// for each. After the header, each block has its weights, then a row with a sixteenth of its
// scales. A word holds eight weights: the first four in its bytes' low halves, and the rest in the
// high ones.
inline constexpr int kPanelVectors = 2;
enum PanelHeaderRow { kPanelWeightSums, kPanelBias, kPanelHeaderRows };  // Both are real numbers.

struct PanelJob {
  const portable::BlockwiseDense& dense;
  const uint8_t* codes;
  const Grid* grids;
  const uint8_t* panel;
  float* output;
  int32_t rows;
  int32_t channels;  // How many of the panel's lanes are stored.
};

struct HybridKernels {
  static constexpr bool kUsesDotProduct = true;

  TileFunctions tiles;  // Dense only.
  // The least and the greatest of zero and `count` floats.
  portable::FloatRange (*extremes)(const float* input, int32_t count);
  // The grid that spans each run.
  void (*measure)(const Runs& runs, Grid* grids);
  // It may write up to a vector past the end of the codes.
  void (*quantize)(const Runs& runs, const Grid* grids, int32_t grid_step);
  void (*panel)(const PanelJob& job);
};

}  // namespace twite::simd
