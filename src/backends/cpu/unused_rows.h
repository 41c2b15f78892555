// A classifier reads one token of a transformer's last block, and a decoder only the last. Steps
// that work on each row separately need not make the others.
#pragma once

#include "graph/graph.h"

namespace twite::cpu {

// Shrinks each such step, and its result, to the one run of rows that is read.
void DropUnusedRows(graph::Graph& graph);

}  // namespace twite::cpu
