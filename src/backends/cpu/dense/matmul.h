// A tuned matrix product as two steps, for a pass that runs it on a band of rows at a time.
#pragma once

#include "backends/cpu/dense/matmul_program.h"
#include "backends/cpu/tune.h"

namespace twite::cpu {

// Null unless TuneMatMuls made the node.
const MatMulProgram* AsProduct(const graph::Node& node);

// The node that packs all of the right side. `product` then has that as its right side, and must be
// narrowed before it runs.
graph::Node PackAhead(graph::Graph& graph, graph::Node& product, Target target);

// Makes it do `rows` rows of one matrix, at which its operands point, with new scratch.
void NarrowProduct(graph::Graph& graph, graph::Node& product, int32_t rows);

}  // namespace twite::cpu
