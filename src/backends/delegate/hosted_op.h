// A hosted node in the core graph: one opaque step, with operands of the file's types.
//
// An output that is dynamic stays in the kernel's memory. The step writes its shape, a guard
// specialises the plan to that, and a second step fetches the data.
#pragma once

#include "backends/delegate/hosted_graph.h"
#include "ops/context.h"

namespace twite::delegate {

// The shapes that the node's inputs have in this plan.
Shapes::List LoweredShapes(const ops::Context& context, const Node& node);

// Prepares the node's kernel for `shapes`, and appends its steps. They may run for as long as the
// node lives.
void LowerHosted(const ops::Context& context, HostedGraph& graph, Node& node, const Shapes& shapes);

}  // namespace twite::delegate
