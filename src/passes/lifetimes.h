// When each of a graph's temporaries is in use.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "memory/arena.h"

namespace twite::passes {

// One entry for each buffer. Those that are unused, or not temporaries, have no bytes.
std::vector<memory::BufferLifetime> Lifetimes(const graph::Graph& graph);

}  // namespace twite::passes
