// A graph as the RAM planner sees it.
#pragma once

#include <span>

#include "codegen/kernel_source.h"
#include "graph/graph.h"
#include "memory/streaming.h"

namespace twite::codegen {

// `kernels` has an entry for each node. Only temporaries are placed.
memory::Workload DescribeWorkload(const graph::Graph& graph, std::span<const KernelSource> kernels);

}  // namespace twite::codegen
