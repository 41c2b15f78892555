// Rewrites of the core graph that help on every target. None changes a bit of an integer result.
#pragma once

#include "graph/graph.h"

namespace twite::passes {

// All of the passes below, in a good order.
void Optimize(graph::Graph& graph);

// Drops nodes whose results nothing uses, and frees the constants that only they read.
void RemoveDeadNodes(graph::Graph& graph);

// Turns a chain of tables into one, and drops a table that changes nothing.
void FuseTables(graph::Graph& graph);

// Turns zero padding of an image into the padding of the convolutions that read it.
void FusePadding(graph::Graph& graph);

}  // namespace twite::passes
