// How subgraphs call each other.
#pragma once

#include <cstdint>
#include <vector>

#include "tflite/model.h"

namespace twite::tflite {

// The subgraphs that the options of `op` name.
std::vector<int32_t> CalledSubgraphs(const Operator& op);

// Throws unless every called subgraph exists, none calls itself, and the model's limits hold.
void CheckCalls(const Model& model);

}  // namespace twite::tflite
