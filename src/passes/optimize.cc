#include "passes/passes.h"

namespace twite::passes {

void Optimize(graph::Graph& graph) {
  RemoveDeadNodes(graph);
  for (const auto pass : {
           QuantizeBeforeCopies,
           FuseCopies,
           FuseTables,
           FuseClips,
           FusePadding,
       }) {
    pass(graph);
    RemoveDeadNodes(graph);
  }
}

}  // namespace twite::passes
