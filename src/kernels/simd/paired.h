// Float 1x1 convolutions that go beyond the multipliers' peak, on cores whose adders stand idle
// beside them.
//
// Winograd's inner product takes two terms with one multiply and two additions:
//
//   x0 w0 + x1 w1 = (x0 + w1)(x1 + w0) - x0 x1 - w0 w1
//
// where the last two products belong to a pixel alone and to a channel alone. The first two of
// every four inputs go so, which saves a quarter of the multiplies. It is precise only if inputs
// and weights are of one size. So the weights' rows and columns are scaled by powers of two when
// they are packed, and each pixel as it is staged.
#pragma once

#include <cstdint>

#include "kernels/simd/dot/tiles.h"

namespace twite::simd {

inline constexpr int kPairedWords = 4;
inline constexpr int kPairedVectors = 3;  // In the widest block.

// A block's header rows.
enum PairedHeader { kPairProducts, kChannelScales, kPairedBiases, kPairedHeaderRows };

// Pixels are staged in groups, which hold whole tiles of any height: this for each pixel, then each
// pixel's first vector of inputs, and so on. A tile's position is its first pixel's first vector.
inline constexpr int kPairedGroup = 24;
struct alignas(64) PairedPixel {
  float scale;  // Which undoes its own.
  float shift;  // Its pairs' products, negated and times that.
};

struct BalanceJob {
  const float* input;
  const float* factors;  // For each input channel, in whole vectors.
  int32_t pixels;
  int32_t channels;
  int32_t pitch;  // Between staged groups.
};

// Over the weights of a row or a column that are not zero.
struct ExponentSums {
  int32_t* sums;
  int32_t* counts;
};

// A block, from its plain weights and its kChannelScales.
struct BlockBalance {
  float* block;
  int32_t lanes;
  int32_t words;
  const float* inverse_factors;  // For each word.
  int32_t* faint_in_word;        // Both gain the number of weights that come out under kFaint.
  int32_t* faint_in_lane;

  static constexpr float kFaint = 0x1p-6F;
  static constexpr float kLargest = 0x1p7F;
};

// Only AVX-512 has the first two. The others are for packing on any CPU, and give the same bits.
struct PairedKernels {
  TileFunctions tiles;  // Dense only, with one tap and one chunk.
  void (*stage)(BalanceJob job, uint8_t* staged);
  // Adds to `columns`, which have room for whole vectors.
  void (*sum_exponents)(const float* weights, int32_t rows, int32_t length, ExponentSums of_rows,
                        ExponentSums of_columns);
  // False if a weight comes out above kLargest, or is not a number.
  bool (*balance_block)(const BlockBalance& job);
};

}  // namespace twite::simd
