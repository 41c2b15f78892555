// Which convolutions run by Winograd's method: see kernels/simd/winograd.h.
#pragma once

#include "backends/cpu/conv/winograd_program.h"

namespace twite::cpu {

// For a float or an int8 node, the form that would be clearly quicker than the tiles alone, or
// null. It depends neither on the batch nor on the threads, as it changes the last bits of a float.
const simd::WinogradForm* ChooseWinograd(const graph::Graph& graph, const graph::Node& conv,
                                         simd::Isa isa);

// The same for a hybrid layer.
const simd::WinogradForm* ChooseHybridWinograd(const portable::ConvShape& shape,
                                               const graph::LazyBytes& weights, simd::Isa isa);

// False, with nothing changed, for an int8 layer that only scalar code can rescale.
bool InstallWinograd(graph::Graph& graph, graph::Node& conv, const simd::WinogradForm& form,
                     const Fusion& fusion, Target target);

}  // namespace twite::cpu
