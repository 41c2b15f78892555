// Choosing between int8 and uint8 for each 8-bit buffer.
#pragma once

#include "backends/cpu/tune.h"

namespace twite::cpu {

// The core graph computes in int8, but x86's dot instruction takes uint8 activations, and many
// models have uint8 inputs and outputs. Tuned kernels take either at little or no cost, so where
// only they touch a buffer, this stores it as int8 ^ 0x80 if that saves a conversion. Such operands
// have the element type uint8, and only a tuned kernel can run their nodes.
void ChooseSignedness(graph::Graph& graph, Target target);

}  // namespace twite::cpu
