// The CPU back end: a pass that replaces portable kernels with tuned ones.
#pragma once

#include "graph/graph.h"
#include "kernels/simd/isa.h"

namespace twite::cpu {

struct Target {
  simd::Isa isa = simd::Isa::kScalar;
  int threads = 1;
};

// Packed weights become constants of the graph, and working memory becomes temporaries. Nodes that
// have no tuned kernel stay as they are. No integer result changes, and no result at all depends on
// the number of threads.
void Tune(graph::Graph& graph, Target target);

}  // namespace twite::cpu
