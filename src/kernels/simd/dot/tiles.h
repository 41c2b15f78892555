// The tuned dot-product kernel, which every convolution and dense layer runs on.
//
// It knows nothing of images. For each position p and each channel c of one block it computes
//
//   output[p.output + c] = finish(bias[c] + sum over taps t of input[p.input + t.input] . w[t][c])
//
// where "." multiplies one 4-byte word: a float, or four 8-bit values. Strides, dilation, groups
// and borders are all in the two tables of offsets. Channels lie in vector lanes. A dense tile
// gives every lane the same word of input; a lanewise one gives each lane the next word, which
// makes a depthwise convolution.
#pragma once

#include <cstdint>

#include "kernels/portable/requantize.h"

namespace twite::simd {

inline constexpr int kWordBytes = 4;
inline constexpr int kMaxTileVectors = 4;

// In bytes.
struct Position {
  int32_t input;
  int32_t output;
};

// Neighbouring words of input, which meet neighbouring rows of weights.
struct Tap {
  int32_t input;      // In bytes.
  int32_t word;       // Which of the block's rows of weights comes first.
  int32_t count = 1;  // At least 1, and for a lanewise tile exactly 1.
};

// A row of a block is a word for each lane of its vectors. It starts with the bias, and for int8
// goes on with three rows of scales.
inline constexpr int kFloatHeaderRows = 1;
inline constexpr int kInt8HeaderRows = 4;

// Codes are in the instruction set's own signedness.
struct Int8Finish {
  int32_t zero_point;
  uint8_t min;
  uint8_t max;
  uint8_t flip;  // XORed into the result.
};

// The activations that are cheap enough to apply to sums while they are in registers.
enum class Curve : int32_t { kNone, kHardSwish, kPrelu };

// A sum gains the residual, and goes through the curve or else is clamped.
struct FloatFinish {
  float min;
  float max;
  Curve curve = Curve::kNone;
  const float* slopes = nullptr;  // For kPrelu, from the job's first channel on, in whole vectors.
};

// A residual with fewer channels than the output, which counts as padded with zeros.
struct NarrowResidual {
  static constexpr int kFractionBits = 30;
  int32_t scale;  // Its pixel's size over the output's, rounded up; 0 if it is not narrow.
  int32_t bytes;  // What its pixel has from the job's first channel on.
};

struct TileJob {
  const uint8_t* input;
  uint8_t* output;
  const uint8_t* block;  // The header, then the weights.
  const Position* positions;
  const Tap* taps;
  int32_t position_count;
  int32_t tap_count;  // At least 1.
  int32_t channels;   // How many of the block's lanes are stored.

  // With each word, a tile prefetches here and moves on by the step. It may be any address.
  uintptr_t prefetch;
  int32_t prefetch_step;

  Int8Finish int8;
  // If not null, a value for each position that a dense tile adds to all of its sums.
  const int32_t* position_terms;
  // If not null, it is called on the sums of `rows` positions before they are rescaled.
  void (*adjust)(const void* context, int32_t* sums, int rows);
  const void* adjust_context;

  FloatFinish real;
  // If not null, floats laid out as the output.
  const uint8_t* residual;
  NarrowResidual narrow;
  // Whether float sums start from the output, in whole vectors, and not from the bias.
  bool resumes;
};

using TileFunction = void (*)(const TileJob& job);

// Indexed by the number of vectors in the block, less one.
struct TileFunctions {
  int lanes;
  int max_vectors;
  int rows[kMaxTileVectors];  // How many positions a whole tile has.
  TileFunction dense[kMaxTileVectors];
  TileFunction lanewise[kMaxTileVectors];
};

// With few channels most lanes would idle. So `ways` neighbouring lanes share a channel, a word is
// that many floats, and the lanes are added up at the end. These tiles are dense only.
struct SplitTiles {
  int ways;
  TileFunctions tiles;
};

struct FloatKernels {
  TileFunctions tiles;
  SplitTiles split[3];
};

struct Int8Kernels {
  static constexpr bool kUsesDotProduct = true;

  // Dense ones, for any bytes.
  TileFunctions tiles;

  // A set without a dot instruction multiplies pairs of 16-bit values. Then the dense tiles of the
  // next two tables take activations staged in 16 bits, and each word of weights with its middle
  // bytes swapped; a word of the lanewise ones, and of the sliding kernels, is such a pair.
  bool widens;

  TileFunctions layer_tiles;

  // Quicker ones for the usual ReLU: the zero point is the lowest code, and nothing else is clamped
  // or flipped. They ignore the job's `int8` and `adjust`.
  TileFunctions relu_tiles;

  // Whether the dot instruction takes activations as uint8. Weights are always int8.
  bool unsigned_activations;

  // If true, the lanes rescale in floating point, which is exact only for a sum below 2^23 in
  // magnitude, or one so large that it saturates and whose result still fits in 31 bits.
  bool rescales_in_float;

  // Both write the scales of a header that has `lanes` words in a row. The second, for relu_tiles,
  // takes shifts from -14 up, may raise the bias by up to 2^15, and gives false and changes nothing
  // if the result would not be exact.
  void (*write_scales)(const portable::Multiplier* multipliers, int lanes, int32_t* header);
  bool (*write_relu_scales)(const portable::Multiplier* multipliers, int lanes, int32_t* header);

  // Adds up each lane's bytes over `rows` rows of weights.
  void (*sum_weights)(const uint8_t* weights, int32_t rows, int vectors, int32_t* sums);

  // For each position, `factor` times the sum of the codes under its taps: as `tiles` read them,
  // and as `layer_tiles` do.
  void (*sum_inputs)(const TileJob& job, int32_t factor, int32_t* terms);
  void (*sum_layer_inputs)(const TileJob& job, int32_t factor, int32_t* terms);
};

}  // namespace twite::simd
