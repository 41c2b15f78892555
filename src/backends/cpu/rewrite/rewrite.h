// Rewrites that remove the glue which converters leave between layers. They trade memory for time,
// or make what only this back end runs well, so they are not among the passes for every target.
#pragma once

#include "backends/cpu/tune.h"

namespace twite::cpu {

// No integer result changes. A float one may round differently.
void Rewrite(graph::Graph& graph, Target target);

}  // namespace twite::cpu
