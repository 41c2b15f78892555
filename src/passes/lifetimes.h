// When each of a graph's temporaries is in use.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "memory/arena.h"

namespace twite::passes {

// One entry for each buffer. Those that are unused, or not temporaries, have no bytes.
// A buffer that a loop takes from outside lives to the end of the loop, and the operands of a node
// that calls routines live to the end of those.
std::vector<memory::BufferLifetime> Lifetimes(const graph::Graph& graph);

}  // namespace twite::passes
