// The integer arithmetic of a tuned convolution: its blocks' biases and scales, and its finish.
#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/conv/schedule.h"

namespace twite::cpu {

struct Int8Terms {
  portable::Int8Arithmetic arithmetic;
  graph::LazyBytes bias;  // Of int32. May be empty.
  std::span<const portable::Multiplier> multipliers;
  bool unsigned_output = false;  // Whether the output is stored as int8 ^ 0x80.
};

// Of a portable::Int8Conv node with constant parameters.
Int8Terms TermsOf(const graph::Graph& graph, const graph::Node& node);

inline constexpr portable::Multiplier kOne = {1 << 30, 1};

// With a shift in this range, any sum too large for a float saturates, and no result overflows.
inline bool AlwaysExactInFloat(portable::Multiplier multiplier) {
  return multiplier.shift >= -14 && multiplier.shift < 0;
}

simd::Int8Finish MakeFinish(const Int8Terms& terms, const simd::Int8Kernels& kernels);

// Packs the weights with their headers, and gives the program its finish.
void PackInt8(const ConvProblem& problem, const Int8Terms& terms, const simd::Int8Kernels& kernels,
              ScheduledConv& conv);

}  // namespace twite::cpu
