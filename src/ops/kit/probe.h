// Finds a kit kernel's bounds, by taking it through init, prepare and free with none.
#pragma once

#include "ops/context.h"
#include "ops/kit/kernel_op.h"

namespace twite::ops {

// `record` has the node's tensors, and gets the rest. False if the kernel declines the node.
bool ProbeKernel(const Context& context, KernelRecord& record);

// The tensors through which a kernel calls a subgraph, with the file's types.
struct SubgraphPorts {
  std::vector<Value> inputs;
  std::vector<Value> outputs;
};

// Inlines a subgraph on the inputs in `ports`, and copies to its outputs. Adds any that it lacks.
void InlineForKernel(const Context& context, int subgraph, SubgraphPorts& ports);

}  // namespace twite::ops
