#include "passes/passes.h"

namespace twite::passes {

void Optimize(graph::Graph& graph) {
  RemoveDeadNodes(graph);
  QuantizeBeforeCopies(graph);
  FuseCopies(graph);
  RemoveDeadNodes(graph);
  FuseTables(graph);
  RemoveDeadNodes(graph);
  FuseClips(graph);
  FusePadding(graph);
  RemoveDeadNodes(graph);
}

}  // namespace twite::passes
