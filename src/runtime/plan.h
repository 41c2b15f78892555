// A model compiled for one set of input shapes.
#pragma once

#include <cstdint>

#include "backends/cpu/tune.h"
#include "graph/graph.h"
#include "memory/arena.h"
#include "ops/lowering.h"

namespace twite::runtime {

struct PlanKey {
  ops::LoweringRequest request;
  int threads = 1;

  bool operator==(const PlanKey&) const = default;
};

// Immutable once made. Everything is decided: a run only walks the graph's nodes.
struct Plan {
  PlanKey key;
  graph::Graph graph;
  memory::ArenaLayout arena;
  int64_t multiply_accumulates = 0;  // Before any pass.
};

// Lowers, optimises, tunes and places buffers.
Plan Compile(const tflite::Model& model, const PlanKey& key, simd::Isa isa);

// Makes `plan` use the memory of `other` for each constant that both have.
void ShareConstants(Plan& plan, const Plan& other);

}  // namespace twite::runtime
