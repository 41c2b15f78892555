// Dense tiles whose words are pairs of int16, and the rounding of floats to such words.
#pragma once

#include "kernels/simd/dot/tiles.h"

namespace twite::simd {

// The header of a block of rounded floats. The sums start from the zeros.
enum RoundedHeaderRow { kRoundedZeros, kRoundedScales, kRoundedHeaderRows };

// Floats are rounded a row or a column at a time, with the scale that makes its length 32766. No
// product of two can then overflow, and its error is about 1e-5 of the product of their lengths.
struct RoundedRows {
  const float* input;
  int32_t stride;  // In floats.
  int32_t rows;
  int32_t depth;
  uint8_t* words;  // Rows of whole words, back to back. Up to a vector after them is written too.
  float* scales;
};

struct PairKernels {
  static constexpr bool kUsesDotProduct = true;

  // A block's header is one row, which the sums start from. They wrap, and are stored as they are:
  // as whole aligned vectors, whatever the job's `channels`.
  TileFunctions tiles;

  // For rounded floats. The job's `position_terms` are the rows' scales, and `real` applies.
  TileFunctions rounded_tiles;
  void (*round_rows)(const RoundedRows& job);
  // In place, for a block that has `depth` rows of floats after room for its header.
  void (*round_block)(uint8_t* block, int32_t depth, int vectors);
};

}  // namespace twite::simd
