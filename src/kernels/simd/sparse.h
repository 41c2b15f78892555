// A float 1x1 convolution that multiplies only by the weights that are not zero.
//
// Pixels lie in the lanes, so a weight is one broadcast and needs no neighbours. A few vectors of
// pixels are transposed into planes, a chunk of input channels at a time, and their sums are
// transposed back. Outputs with about as many weights go together in a group, so that their
// multiplies overlap and the loop's length changes slowly enough to be predicted.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/simd/dot/tiles.h"

namespace twite::simd {

inline constexpr int kSparseChunk = 64;  // Input channels. Their planes stay in the first cache.
inline constexpr int kSparseGroup = 4;   // Output channels.
inline constexpr int kPlaneVectors = 4;

// A weight for each output of a group. A shorter output is filled up with zeros.
struct SparseStep {
  float weights[kSparseGroup];
  uint16_t planes[kSparseGroup];  // Where the input's plane starts in its chunk, in bytes.
};

struct SparseGroup {
  int32_t outputs[kSparseGroup];
  int32_t steps;
};

// The job's block is a bias for each output, then the steps of the groups.
struct SparseLayout {
  int32_t inputs;
  int32_t outputs;            // Rounded up to whole vectors.
  const SparseGroup* groups;  // For each chunk, enough to cover the outputs.
};

struct SparseKernels {
  int lanes;
  // Its scratch is kSparseChunk planes, and one for each output. It takes no taps.
  void (*run)(const TileJob& job, const SparseLayout& layout, uint8_t* scratch);
};

}  // namespace twite::simd
