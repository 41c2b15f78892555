// An int8 convolution's constants, in the form that kernels on raw codes need.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/conv.h"

namespace twite::cortex_m {

struct Channel {
  std::span<const int8_t> filter;  // Empty if the channel is constant; its weights are then zero.
  int32_t bias = 0;                // With the input's zero point folded in.
  portable::Multiplier multiplier = {1 << 30, -1};

  int8_t weight(size_t index) const { return index < filter.size() ? filter[index] : int8_t{0}; }
};

// `node` is a convolution with constant weights that have no zero point, and 32-bit biases. A
// channel that gives the same code for every input gets an ordinary multiplier, whatever it had.
std::vector<Channel> Channels(const graph::Graph& graph, const graph::Node& node,
                              const portable::Int8Arithmetic& arithmetic);

// Whether a multiplier is below one half, with a full mantissa.
bool ShiftsRight(portable::Multiplier multiplier);
bool AllShiftRight(std::span<const Channel> channels);

}  // namespace twite::cortex_m
