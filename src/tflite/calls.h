// How subgraphs call each other.
#pragma once

#include <cstdint>
#include <vector>

#include "tflite/model.h"

namespace twite::tflite {

// The longest chain of subgraphs that call one another, counting the first.
inline constexpr int kMaxNesting = 32;

// The most operators that a subgraph may come to when every call in it is expanded in place.
inline constexpr int64_t kMaxExpandedOperators = 1 << 20;

// The subgraphs that the options of `op` name.
std::vector<int32_t> CalledSubgraphs(const Operator& op);

// Throws unless every called subgraph exists, none calls itself, and the limits above hold.
void CheckCalls(const Model& model);

}  // namespace twite::tflite
