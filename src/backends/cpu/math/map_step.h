// One elementwise node, as a call to a vector kernel.
#pragma once

#include <memory>
#include <optional>

#include "graph/graph.h"
#include "kernels/simd/isa.h"
#include "kernels/simd/math/map.h"

namespace twite::cpu {

struct MapStep {
  simd::MapFunction function = nullptr;
  simd::MapSettings settings;
  std::shared_ptr<const void> operation;  // What `settings` points at.
  portable::BroadcastShape shape = {};    // A unary node has one loop.
  int inputs = 1;                         // The node's first operands. Its last is the output.
};

struct MapLoops {
  portable::BroadcastShape shape;
  int inputs;
};

// Nothing unless IsTunedElementwise holds.
std::optional<MapLoops> LoopsOfMap(const graph::Graph& graph, const graph::Node& node);
void SetMapShape(graph::Node& node, const portable::BroadcastShape& shape);

// For a node of which IsTunedElementwise holds.
MapStep ToMapStep(const graph::Graph& graph, const graph::Node& node, simd::Isa isa);

}  // namespace twite::cpu
