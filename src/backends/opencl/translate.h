// From the core graph to OpenCL C. It needs no device, only its traits.
#pragma once

#include <string>
#include <vector>

#include "backends/opencl/kernels/writer.h"

namespace twite::opencl {

// Why `node` has no kernel, or nothing if it has one.
std::string Objection(const graph::Graph& graph, const graph::Node& node, const Traits& traits);

// Gives the kernels for a graph with no objections, in order. The graph is left with one node for
// each, whose operands are the launch's buffers; packed weights become its constants.
std::vector<Launch> Translate(graph::Graph& graph, const Traits& traits);

}  // namespace twite::opencl
