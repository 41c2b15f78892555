// int16 activations with int8 weights on the dot-product tiles.
//
// A dense tile takes the activations' low and high bytes as two neighbouring positions. On x86
// another takes activations as they are, two to a word, with weights that are widened to match. A
// lanewise one takes both widened to words, and on x86 with the weights' high halves clear.
#pragma once

#include <cstdint>

#include "kernels/simd/dot/tiles.h"

namespace twite::simd {

// The two forms of portable::Rescale. All but the first need a whole sum that fits in a word.
enum class Int16Rescaling : int32_t {
  // floor(sum * scale + offset), which is exact for a sum that is below 2^37 with its bias.
  kInDoubles,
  // (floor(sum * mantissa / 2^16) + offset) >> shift, with a mantissa of 15 bits. Much the
  // quickest.
  kInWords,
  // What layers with a 32-bit bias do; the shift is one less than the one to the right.
  kRoundingTwice,
};

// A block's header. The sums of both bytes begin at the starts. Doubles take two rows each.
enum Int16HeaderRow {
  kInt16Starts = 0,
  kInt16Scales = 1,
  kInt16Shifts = 2,
  kInt16Offsets = 3,
  kInt16HeaderRows = 5
};

// What these tiles are really given.
struct Int16Job : TileJob {
  Int16Rescaling rescaling;
  int16_t min;
  int16_t max;
};

struct Int16Kernels {
  static constexpr bool kUsesDotProduct = true;

  TileFunctions tiles;
  TileFunction pairs[kMaxTileVectors];  // x86's other dense tiles.
  // XORed into each activation before it is split, to make both bytes the kind that the tiles take.
  uint16_t flip;

  // Each may write up to a vector past its end.
  void (*split)(const int16_t* input, int32_t count, uint8_t* low, uint8_t* high);
  void (*widen)(const int16_t* input, int32_t count, int32_t* words);
};

}  // namespace twite::simd
