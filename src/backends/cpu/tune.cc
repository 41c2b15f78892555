#include "backends/cpu/tune.h"

#include "passes/passes.h"

namespace twite::cpu {

void Tune(graph::Graph& graph, Target target) {
  if (target.isa == simd::Isa::kScalar) return;
  passes::RemoveDeadNodes(graph);
}

}  // namespace twite::cpu
