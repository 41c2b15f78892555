// Which convolutions run together, in strips: those whose images would outgrow the cache, and those
// that threads can then share without passing images between their cores.
#pragma once

#include <vector>

#include "backends/cpu/conv/strips.h"
#include "backends/cpu/tune.h"
#include "graph/graph.h"

namespace twite::cpu {

// The operand that a convolution's node gains for its Fusion's residual.
inline constexpr int kFusedResidual = 5;

// Convolutions that become one step, in the last one's place. Most runs have only one.
struct Run {
  std::vector<graph::Node*> nodes;
  std::vector<Stage> stages;
  bool for_threads = false;  // Whether threads gain from sharing it, however small its layers are.

  int element_size() const { return BitsPerElement(nodes[0]->operands[0].element) / 8; }
};

// Of all the nodes that have a TunableShape, in order.
std::vector<Run> FindRuns(graph::Graph& graph, Target target);

}  // namespace twite::cpu
