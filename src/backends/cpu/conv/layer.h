// One convolution node, turned into a program and packed weights.
#pragma once

#include <vector>

#include "backends/cpu/conv/program.h"
#include "backends/cpu/tune.h"
#include "kernels/portable/conv.h"

namespace twite::cpu {

// The shape, if `node` is an int8 or float convolution that the tiles can run; else null.
const portable::ConvShape* TunableShape(const graph::Graph& graph, const graph::Node& node);

struct Layer {
  ConvProgram program;
  graph::Value packed;
  bool parallel = false;  // Whether it is large enough to share among threads by itself.
};

// If `strips` are given, the program makes those rows, one strip on one thread at a time.
Layer ScheduleLayer(graph::Graph& graph, const graph::Node& node, Target target,
                    std::vector<RowRange> strips = {});

// Whether one layer can serve both nodes, as it can for the turns of an unrolled loop.
bool AreTwins(const graph::Graph& graph, const graph::Node& a, const graph::Node& b);

}  // namespace twite::cpu
