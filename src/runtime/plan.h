// A model compiled for one set of input shapes.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "backends/cpu/tune.h"
#include "backends/offload.h"
#include "graph/graph.h"
#include "memory/arena.h"
#include "ops/lowering.h"
#include "runtime/provenance.h"

namespace twite::runtime {

struct PlanKey {
  ops::LoweringRequest request;
  int threads = 1;
  std::shared_ptr<backends::Backend> backend;  // Null for the CPU alone.

  bool operator==(const PlanKey&) const = default;
};

// Immutable once made. Everything is decided: a run only walks the graph's nodes.
struct Plan {
  PlanKey key;
  graph::Graph graph;
  memory::ArenaLayout arena;
  int64_t multiply_accumulates = 0;  // Before any pass.
  ops::TensorShapes shapes;          // Of the entry subgraph.
  std::vector<size_t> jump_targets;
  Provenance provenance;
  std::vector<backends::Placement> placements;  // Empty without a back end.

  struct Guard {
    size_t step;
    std::string_view expected;
  };
  std::vector<Guard> guards;

  // If not, it only finds a value that a shape depends on, and has no outputs.
  bool complete() const { return guards.empty() || !guards.back().expected.empty(); }
};

// Lowers, optimises, tunes and places buffers.
Plan Compile(const tflite::Model& model, const PlanKey& key, simd::Isa isa,
             std::span<const KernelRegistration> kernels = {}, const CacheAccess& cache = {});

// Makes `plan` use the memory of `other` for each constant that both have. Given one plan
// twice, it merges the copies that unrolling a loop has made.
void ShareConstants(Plan& plan, const Plan& other);

}  // namespace twite::runtime
