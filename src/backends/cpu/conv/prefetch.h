// Fetching weights before they are needed.
//
// Weights that outgrow the second-level cache come from far away on every run, and the first tile
// of each block would stall on them. So each tile prefetches a little, at a cursor that runs ahead
// of the arithmetic, through its own layer and into the next ones.
#pragma once

#include <cstddef>
#include <span>

#include "backends/cpu/conv/program.h"

namespace twite::cpu {

struct WeightedLayer {
  ConvProgram* program;
  size_t packed_bytes;
  bool parallel;
};

// Sets the programs' `fetches`. The layers are in execution order. Each thread has a cursor, for
// the bands that it starts with.
void PlanPrefetches(std::span<const WeightedLayer> layers, int threads);

}  // namespace twite::cpu
