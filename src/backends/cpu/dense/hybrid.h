// What portable::HybridConv and portable::BlockwiseDense nodes have in common.
#pragma once

#include "graph/uses.h"

namespace twite::cpu::hybrid {

enum Operand { kCodes, kWeights, kBias, kWeightScales, kInputScales, kZeroPoints, kOutput };

// The floats that the node's codes came from. Absent unless its weights are constants, and it can
// take over the quantisation.
graph::Operand FloatInput(const graph::Graph& graph, const graph::Uses& uses,
                          const graph::Node& node);

}  // namespace twite::cpu::hybrid
