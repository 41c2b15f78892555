// A float convolution by Winograd's method: see kernels/simd/winograd.h.
#pragma once

#include "backends/cpu/conv/fusion.h"
#include "kernels/simd/winograd.h"

namespace twite::cpu {

// The form that would be clearly quicker than the tiles alone, or null. It depends neither on the
// batch nor on the threads, as it changes the last bits of a result.
const simd::WinogradForm* ChooseWinograd(const graph::Node& conv, simd::Isa isa);

void InstallWinograd(graph::Graph& graph, graph::Node& conv, const simd::WinogradForm& form,
                     Fusion fusion, Target target);

}  // namespace twite::cpu
