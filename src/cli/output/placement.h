// How a model was split between a back end and the CPU.
#pragma once

#include "cli/console.h"
#include "twite/instance.h"

namespace twite::cli {

// "63 of 64 kernels and 100% of the multiplies, in 2 pieces".
std::string SummarizePlacements(const PlanInfo& plan);

// Each piece, then what stayed on the CPU, by reason.
void PrintPlacements(const PlanInfo& plan);

}  // namespace twite::cli
