// The steps that normalise floats.
#pragma once

#include "backends/cpu/tune.h"
#include "kernels/portable/reduce.h"

namespace twite::cpu {

struct Norm {
  portable::ReduceShape shape;  // Of the statistics' reduction.
  float epsilon;
  bool centred;  // If not, the mean is taken as zero. Only rows can be that.
};

// The node's operands are the input, the gain, the shift and the output. The gain and the shift may
// be absent. They have an element for each column of a row, or if `inner` is not 1, each channel.
void InstallNorm(graph::Graph& graph, graph::Node& node, const Norm& norm, Target target);

}  // namespace twite::cpu
