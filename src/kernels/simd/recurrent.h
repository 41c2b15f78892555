// Tuned recurrent layers. A step multiplies the state by all the gates' weights, with units in
// vector lanes, and then runs the cell on the sums while they are in L1.
//
// Every list of units is padded to whole vectors, except in the layer's own operands. A vector may
// be read past the end of `projected`, and of the integer kernels' offsets and sums.
#pragma once

#include <cstdint>

#include "kernels/portable/interpolate.h"
#include "kernels/portable/lstm.h"

namespace twite::simd {

// Weights as [group][word][vector][lane], where each lane is one row of the matrix. A word is one
// column of float or hybrid weights, or four of integer ones.
inline constexpr int kGroupVectors = 4;

struct PackedMatrix {
  const uint8_t* weights;
  int32_t groups;
  int32_t words;
};

// With one gate, this is the plain RNN. An LSTM's activation is tanh.
struct RealRecurrence {
  portable::RecurrentShape shape;
  int32_t gates;
  bool hybrid;
  float scales[portable::kLstmGates];
  float projection_scale;
  portable::RecurrentActivation activation;
  portable::FloatRange memory_range;
  portable::FloatRange projection_range;

  PackedMatrix weights;
  PackedMatrix projection;  // It and the next four are null if absent.
  const float* projection_biases;
  const float* peepholes;
  const float* norm_weights;
  const float* norm_biases;

  const float* projected;
  float* state;
  float* memory;
  float* output;

  // Scratch: room for the rows of either matrix, then three lists of units or outputs.
  float* sums;
  float* work_memory;
  float* work_hidden;
  float* work_state;
};

struct RealRecurrentKernels {
  int lanes;
  void (*run)(const RealRecurrence& layer);
};

// In the two integer kernels, every sum is below 2^30 in magnitude.

// portable::Int8Lstm.
struct Int8Recurrence {
  portable::RecurrentShape shape;
  portable::Multiplier recurrent[portable::kLstmGates];
  portable::Multiplier kept;
  portable::Multiplier admitted;
  portable::Multiplier emitted;
  portable::OutputRange memory_range;
  portable::OutputRange hidden_range;
  portable::SigmoidInput memory_input;

  PackedMatrix weights;
  const int32_t* offsets;  // For activations in the instruction set's signedness.
  const uint16_t* table;

  const int16_t* projected;
  int8_t* state;
  int16_t* memory;
  int8_t* output;

  // Scratch, with room for the matrix's rows and for the units.
  int32_t* sums;
  int16_t* work_memory;
  uint8_t* work_state;
};

// A dense layer from int8 to int16, which is how integer recurrent layers project their input.
struct WideningDense {
  int32_t rows;
  int32_t depth;
  int32_t gates;  // Runs of `units` channels that share a multiplier.
  int32_t units;
  portable::Multiplier multipliers[portable::kLstmGates];
  portable::OutputRange range;

  PackedMatrix weights;
  const int32_t* offsets;  // As above, with the bias.

  const int8_t* input;
  int16_t* output;

  // Scratch for kMaxTileRows rows: of the matrix's height, and of the depth in whole vectors.
  int32_t* sums;
  uint8_t* staged;
};

inline constexpr int kMaxTileRows = 6;

struct Int8RecurrentKernels {
  static constexpr bool kUsesDotProduct = true;

  int lanes;
  bool unsigned_activations;
  void (*lstm)(const Int8Recurrence& layer);
  void (*dense)(const WideningDense& layer);
  // The sums alone, without offsets. `staged` is scratch for the codes in whole vectors.
  void (*multiply)(const PackedMatrix& matrix, const int8_t* codes, int32_t count, uint8_t* staged,
                   int32_t* sums);
};

}  // namespace twite::simd
