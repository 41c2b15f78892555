// Detection post-processing's scan over the scores.
#pragma once

#include "backends/cpu/tune.h"

namespace twite::cpu {

void TuneDetection(graph::Graph& graph, Target target);

}  // namespace twite::cpu
