// An int8 depthwise convolution along one axis, without padding, as streaming models have. It reads
// its input where it lies: such a layer is too short to repay staging.
#pragma once

#include <cstdint>

#include "kernels/simd/dot/tiles.h"

namespace twite::simd {

// A block has a vector of bytes' worth of channels, as four vectors of words. After its header it
// has a row for each four taps.
inline constexpr int kSequenceVectors = 4;

// The channel of a block that a lane of one of its vectors holds.
constexpr int SequenceChannel(int vector, int lane) {
  return lane / 4 * 16 + vector * 4 + lane % 4;
}

struct SequenceJob {
  const uint8_t* input;
  const uint8_t* blocks;
  uint8_t* output;
  int32_t positions;
  int32_t channels;
  int32_t taps;
  int32_t position_step;  // In bytes of input, as is the next.
  int32_t tap_step;
  uint8_t input_flip;  // What makes the input's bytes the kind that the dot instruction takes.
  Int8Finish int8;
};

struct SequenceKernels {
  static constexpr bool kUsesDotProduct = true;

  void (*depthwise)(const SequenceJob& job);
};

}  // namespace twite::simd
