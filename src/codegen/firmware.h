// A model compiled for a microcontroller, with everything decided but not yet printed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "codegen/kernel_source.h"
#include "codegen/kit_layers.h"
#include "codegen/targets.h"
#include "memory/ram_plan.h"
#include "ops/lowering.h"
#include "tflite/model.h"

namespace twite::codegen {

// What `max_ram` sets aside for the call stack, whose depth only the C++ compiler decides.
inline constexpr size_t kStackAllowance = 768;

// Memory that the application lends to an instance.
struct Area {
  std::string name;
  size_t bytes = 0;

  // In generated code, where the name itself might be a keyword.
  std::string variable() const { return name + "_memory"; }
};

struct FirmwareOptions {
  Target target;
  ops::LoweringRequest request;
  std::span<const KernelRegistration> kit_kernels;
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;

  // Inputs and outputs lie in the scratch memory, where a run overwrites the inputs.
  bool reuse_input = false;
  std::optional<size_t> max_ram;
  // The fastest first. If there are any, they hold the inputs, outputs and state too.
  std::vector<Area> regions;
};

struct Port {
  std::string name;
  graph::Value value;
  int extent_of = -1;  // If this is how much of another output's first axis is in use.
};

struct Firmware {
  static constexpr int kInInstance = -1;

  Target target;
  bool reuse_input = false;
  bool has_regions = false;
  bool may_end_early = false;
  int64_t multiply_accumulates = 0;  // Of the model as written.

  // The first and the last node have no op, and stand for the application. Each of the others is a
  // layer, numbered by its position.
  graph::Graph graph;
  std::vector<KernelSource> kernels;  // For each node; with no type unless it calls a kernel.
  std::vector<std::string> origins;   // For each node: `node 12 (CONV_2D "block2/expand")`.
  std::vector<KitResident> residents;
  std::vector<Port> inputs;
  std::vector<Port> outputs;  // The file's, then the extents of those that are only bounded.

  memory::Workload workload;
  memory::RamPlan plan;  // A place's region is an index into `areas`, or kInInstance.
  std::vector<Area> areas;
  size_t kept_bytes = 0;  // In the instance itself.

  size_t layer_count() const { return graph.nodes.size() - 2; }
  size_t instance_bytes() const { return kept_bytes + areas.size() * sizeof(uint64_t); }
  size_t ram_bytes() const;
};

// Such a kernel cannot fail. After it has ended a run, the outputs are still the last run's.
bool MayEndRun(const graph::Node& node);

// All that keeps a model which the host can run from being firmware.
class Obstructed : public Error {
 public:
  Obstructed(StatusCode code, std::vector<Obstacle> obstacles);

  const std::vector<Obstacle>& obstacles() const { return obstacles_; }

 private:
  std::vector<Obstacle> obstacles_;
};

// Throws Obstructed, or any Error that compiling for the host would.
Firmware CompileFirmware(const tflite::Model& model, const FirmwareOptions& options);

}  // namespace twite::codegen
