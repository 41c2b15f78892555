// Folding the elementwise nodes that follow a convolution into it.
#pragma once

#include <string>
#include <vector>

#include "backends/cpu/conv/epilogue.h"
#include "backends/cpu/tune.h"
#include "graph/uses.h"
#include "kernels/simd/dot/tiles.h"

namespace twite::cpu {

// What a convolution does to its sums, in this order, beside its own clamp.
struct Fusion {
  graph::Operand residual;        // Another image. The tiles add it, or else the epilogue reads it.
  int32_t residual_channels = 0;  // Fewer than the output's if the tiles are to pad it with zeros.
  bool tiles_add = false;
  simd::Curve curve = simd::Curve::kNone;
  std::vector<float> slopes;
  Epilogue epilogue;
  std::string name;  // "+add+prelu"
};

// Removes the nodes that `conv` can absorb, and makes it write the last one's output. Only a
// ConvProgram takes a narrow residual.
Fusion Fuse(const graph::Graph& graph, const graph::Uses& uses, graph::Node& conv, Target target,
            bool takes_narrow);

// Whether `first` may run as late as `last`, or `last` as early as `first`, as far as control flow
// and state go. It refuses nodes that are far apart, which keeps searches short.
bool CanMeet(const graph::Graph& graph, const graph::Node& first, const graph::Node& last);

}  // namespace twite::cpu
