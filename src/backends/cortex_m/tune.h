// The Cortex-M back end: passes that replace portable kernels with ones for an extension, and
// repack their constants. Other nodes stay as they are, and no result changes.
#pragma once

#include "graph/graph.h"

namespace twite::cortex_m {

// For the DSP extension of Cortex-M4, M7 and M33.
void TuneForDsp(graph::Graph& graph);

// For Helium, which Cortex-M55 has beside the DSP extension.
void TuneForHelium(graph::Graph& graph);

}  // namespace twite::cortex_m
