// Kernels written with the kit, in firmware: the memory that they keep, and their bounds as source.
#pragma once

#include <string>
#include <vector>

#include "codegen/constants.h"
#include "graph/graph.h"
#include "ops/kit/kernel_op.h"

namespace twite::codegen {

// One life of a kernel. The nodes of a subgraph that is called from several places share one.
struct KitResident {
  size_t layer = 0;        // The first that uses it.
  graph::Value memory;     // Lasts as state does, but a reset leaves it to the kernel.
  graph::Value temporary;  // For init and prepare.
};

// Null unless the node calls such a kernel.
const ops::KernelOp* AsKitKernel(const graph::Node& node);

// Gives each such node its resident's memory as a last operand, and room to align its scratch and
// state. The graph's first node must stand for the application.
std::vector<KitResident> AddKitMemory(graph::Graph& graph);

// Defines the portable::KitBounds `name`, and what it points to.
std::string PrintKitBounds(const ops::KernelRecord& record, const std::string& name,
                           Constants& constants);

}  // namespace twite::codegen
