// Tuned kernels for moving data.
#pragma once

#include "backends/cpu/tune.h"

namespace twite::cpu {

// Replaces strided copies, and paddings whose rows are short.
void TuneCopies(graph::Graph& graph, Target target);

}  // namespace twite::cpu
