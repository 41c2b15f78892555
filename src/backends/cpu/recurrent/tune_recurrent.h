// Recurrent layers on the kernels of kernels/simd/recurrent.h.
#pragma once

#include "backends/cpu/tune.h"

namespace twite::cpu {

// The float and hybrid LSTM with tanh, and RNN.
void TuneRealRecurrences(graph::Graph& graph, Target target);

// The int8 LSTMs with 16-bit gates, and dense layers from int8 to int16.
void TuneIntegerRecurrences(graph::Graph& graph, Target target);

// Short int8 depthwise convolutions along one axis. It runs before convolutions are tuned.
void TuneSequenceLayers(graph::Graph& graph, Target target);

}  // namespace twite::cpu
