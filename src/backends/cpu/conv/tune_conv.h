// Convolutions and dense layers on the dot-product tiles.
#pragma once

#include "backends/cpu/tune.h"

namespace twite::cpu {

// Whether TuneConvolutions will take this node, and it is an int8 one. Its input and output may
// then be stored flipped.
bool IsTunedInt8Conv(const graph::Graph& graph, const graph::Node& node);

void TuneConvolutions(graph::Graph& graph, Target target);

}  // namespace twite::cpu
