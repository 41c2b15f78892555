// Finding the channels between two dense convolutions that carry nothing.
//
// A chain is a dense convolution, any depthwise ones, and another dense one. The result has, for
// each channel that the last one reads, the constant that can stand for it whatever the input.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace twite::passes {

using Chain = std::span<graph::Node* const>;

// For int8, where interval arithmetic is exact.
std::vector<std::optional<int32_t>> DeadCodes(const graph::Graph& graph, Chain chain);

// For floats. Decay stops a little short of zero, so a weight that is under 2^-56 of its layer's
// largest counts as zero, and in the first layer only if it is as far under its bias too.
std::vector<std::optional<float>> DeadValues(const graph::Graph& graph, Chain chain);

}  // namespace twite::passes
