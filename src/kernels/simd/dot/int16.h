// int16 activations with int8 weights on the dot-product tiles.
//
// A dense tile takes the activations' low and high bytes as two neighbouring positions. A lanewise
// one takes activations and weights widened to words. Either rescales in double precision, which is
// exact for a sum, with its bias, that is below 2^37 in magnitude.
#pragma once

#include <cstdint>

#include "kernels/simd/dot/tiles.h"

namespace twite::simd {

// A block's header. The sums start from the zeros, and each result is floor(sum * scale + offset).
// The scales and the offsets are doubles, so each takes two rows.
enum Int16HeaderRow { kInt16Zeros = 0, kInt16Scales = 1, kInt16Offsets = 3, kInt16HeaderRows = 5 };

// What these tiles are really given.
struct Int16Job : TileJob {
  int16_t min;
  int16_t max;
};

struct Int16Kernels {
  static constexpr bool kUsesDotProduct = true;

  TileFunctions tiles;
  // XORed into each activation before it is split, to make both bytes the kind that the tiles take.
  uint16_t flip;

  // Each may write up to a vector past its end.
  void (*split)(const int16_t* input, int32_t count, uint8_t* low, uint8_t* high);
  void (*widen)(const int16_t* input, int32_t count, int32_t* words);
};

}  // namespace twite::simd
