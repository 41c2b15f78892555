// Tuned kernels for matrix products, hybrid and int16 layers, resizing and Fourier transforms.
#pragma once

#include "backends/cpu/tune.h"

namespace twite::cpu {

// Makes float layers of the hybrid ones that multiply in float, so it runs before they are tuned.
void DequantizeWeights(graph::Graph& graph);

// Each takes over the quantisation of its input too.
void TuneHybridLayers(graph::Graph& graph, Target target);
void TuneBlockwiseLayers(graph::Graph& graph, Target target);

// Float, int8 and hybrid layers that wait on their weights. It runs before the tiles take them.
void TuneFewRowLayers(graph::Graph& graph, Target target);

void TuneInt16Layers(graph::Graph& graph, Target target);

// MatMul, and dense layers whose weights or bias vary.
void TuneMatMuls(graph::Graph& graph, Target target);

// Whether it is an 8-bit resize, whose input and output may then be stored flipped.
bool IsTunedInt8Resize(const graph::Node& node);

void TuneResizes(graph::Graph& graph, Target target);
void TuneFfts(graph::Graph& graph, Target target);

}  // namespace twite::cpu
