#include "codegen/firmware.h"

#include <algorithm>
#include <map>

#include "backends/cortex_m/tune.h"
#include "base/error.h"
#include "base/math.h"
#include "codegen/spelling.h"
#include "codegen/workload.h"
#include "graph/control.h"
#include "kernels/portable/streaming.h"
#include "passes/passes.h"
#include "tflite/printable.h"

namespace twite::codegen {
namespace {

using graph::Storage;

// Leaves a 32-bit device room for its code, and keeps every offset within int32_t.
constexpr size_t kMaxRamBytes = size_t{1} << 30;

std::string OriginOf(const tflite::Model& model, const graph::Origin& origin) {
  if (origin.node < 0) return "an input or output";
  return tflite::DescribeNode(model, origin.subgraph, origin.node);
}

std::string Describe(const std::vector<Obstacle>& obstacles) {
  std::string text;
  for (const Obstacle& obstacle : obstacles) {
    text += (text.empty() ? "" : "\n") + obstacle.problem;
    if (!obstacle.nodes.empty()) text += ": " + obstacle.nodes[0];
    if (obstacle.nodes.size() > 1) text += Format(" and {} more", obstacle.nodes.size() - 1);
    text += "\nremedy: " + obstacle.remedy;
  }
  return text;
}

// A failure is the firmware's own only if the host, which has guards for shapes that depend on
// data, gets further.
graph::Graph LowerStatically(const tflite::Model& model, const FirmwareOptions& options) {
  try {
    return ops::Lower(model, options.request, options.kit_kernels);
  } catch (const Error& error) {
    ops::LoweringRequest guarded = options.request;
    guarded.guards = true;
    ops::Lower(model, guarded, options.kit_kernels);
    throw Obstructed(StatusCode::kUnsupported,
                     {{error.what(),
                       "firmware needs a bound on every shape; convert the model with constant "
                       "sizes there, or run it on a host"}});
  }
}

void PrintKernels(const tflite::Model& model, Firmware& firmware,
                  std::vector<Obstacle>& obstacles) {
  std::map<std::string, std::vector<std::string>> host_only;
  for (const graph::Node& node : firmware.graph.nodes) {
    const std::string& origin = firmware.origins.emplace_back(OriginOf(model, node.origin));
    KernelSource& kernel = firmware.kernels.emplace_back();
    if (!node.op || graph::AsControl(node) != nullptr || AsKitKernel(node) != nullptr) continue;
    if (std::optional<KernelSource> printed = PrintKernel(*node.op)) {
      kernel = *std::move(printed);
    } else {
      host_only[node.op->name()].push_back(origin);
    }
  }
  for (auto& [name, nodes] : host_only) {
    obstacles.push_back({Format("the kernel {} runs only on a host", name),
                         "do that step in the application, and convert the model without it",
                         std::move(nodes)});
  }
}

std::vector<Port> NamePorts(const std::vector<graph::Value>& values,
                            const std::vector<std::string>& names,
                            std::vector<Obstacle>& obstacles) {
  std::vector<Port> ports;
  for (size_t i = 0; i < values.size(); ++i) {
    if (ElementType(values[i].element).empty()) {
      obstacles.push_back({Format("\"{}\" is {}, which firmware cannot take or give",
                                  tflite::Printable(names[i]), values[i].element),
                           "convert the model with numbers for its inputs and outputs"});
    }
    ports.push_back({names[i], values[i]});
  }
  return ports;
}

// Gives the planner those inputs, outputs and state that it is to place: as temporaries, which the
// application uses before the first layer or after the last. The rest go into the instance.
memory::Workload ExposeEdges(const Firmware& firmware, std::vector<graph::BufferId>& kept) {
  graph::Graph graph = firmware.graph;
  for (graph::BufferId id = 0; id < std::ssize(graph.buffers); ++id) {
    graph::Buffer& buffer = graph.buffers[id];
    if (buffer.storage == Storage::kTemporary || buffer.storage == Storage::kConstant) continue;
    const bool transient =
        firmware.reuse_input && (buffer.storage == Storage::kInput ||
                                 (buffer.storage == Storage::kOutput && !firmware.may_end_early));
    if (!transient && !firmware.has_regions) {
      kept.push_back(id);
      continue;
    }
    const graph::Value value = {{}, id};
    if (!transient || buffer.storage == Storage::kInput) {
      graph.nodes.front().operands.push_back(graph::Writing(value));
    }
    if (!transient || buffer.storage == Storage::kOutput) {
      graph.nodes.back().operands.push_back(graph::Reading(value));
    }
    buffer.storage = Storage::kTemporary;
  }
  return DescribeWorkload(graph, firmware.kernels);
}

memory::RamPlan ChoosePlan(const Firmware& firmware, const FirmwareOptions& options) {
  const memory::RamPlanner planner(firmware.workload);
  const size_t fixed = firmware.instance_bytes() + kStackAllowance;
  const auto too_small = [&](const std::string& problem) {
    const char* remedy =
        options.reuse_input ? "allow more RAM" : "allow more, or try --reuse-input";
    return Obstructed(StatusCode::kOutOfMemory, {{problem, remedy}});
  };
  if (!options.regions.empty()) {
    std::vector<size_t> sizes;
    for (const Area& region : options.regions) sizes.push_back(region.bytes);
    if (std::optional<memory::RamPlan> plan = planner.Fastest(sizes)) return *std::move(plan);
    throw too_small(
        Format("no plan fits the regions; a tensor cannot span two of them, and one "
               "region alone would need {} bytes",
               planner.Smallest().regions[0]));
  }
  if (!options.max_ram) return planner.Balanced(fixed);
  if (*options.max_ram >= fixed + memory::kDeviceAlignment) {
    const size_t scratch = *options.max_ram - fixed;
    if (auto plan = planner.Fastest(std::span(&scratch, 1))) return *std::move(plan);
  }
  throw too_small(Format(
      "no plan fits in {} bytes of RAM; the least that would is {}, with {} for the stack",
      *options.max_ram, std::max(planner.Smallest().regions[0], memory::kDeviceAlignment) + fixed,
      kStackAllowance));
}

void PlanRam(const FirmwareOptions& options, Firmware& firmware) {
  std::vector<graph::BufferId> kept;
  firmware.workload = ExposeEdges(firmware, kept);
  firmware.areas = firmware.has_regions ? options.regions : std::vector<Area>{{"scratch"}};
  std::vector<size_t> offsets;
  for (const graph::BufferId id : kept) {
    offsets.push_back(firmware.kept_bytes);
    firmware.kept_bytes += RoundUp(firmware.graph.buffers[id].bytes, memory::kDeviceAlignment);
  }

  firmware.plan = ChoosePlan(firmware, options);
  for (size_t i = 0; i < kept.size(); ++i) {
    const size_t bytes = firmware.graph.buffers[kept[i]].bytes;
    if (bytes > 0) firmware.plan.places[kept[i]] = {Firmware::kInInstance, offsets[i]};
    firmware.plan.sizes[kept[i]] = bytes;
  }
  for (size_t i = 0; i < firmware.areas.size(); ++i) {
    // C has no empty arrays.
    firmware.areas[i].bytes = std::max(firmware.plan.regions[i], memory::kDeviceAlignment);
  }
  if (firmware.ram_bytes() > kMaxRamBytes) {
    Unsupported("the model needs {} bytes of RAM; firmware can have at most {}",
                firmware.ram_bytes(), kMaxRamBytes);
  }
}

}  // namespace

bool MayEndRun(const graph::Node& node) { return node.As<portable::CircularBuffer>() != nullptr; }

Obstructed::Obstructed(StatusCode code, std::vector<Obstacle> obstacles)
    : Error(code, Describe(obstacles)), obstacles_(std::move(obstacles)) {}

size_t Firmware::ram_bytes() const {
  size_t bytes = instance_bytes();
  for (const Area& area : areas) bytes += area.bytes;
  return bytes;
}

Firmware CompileFirmware(const tflite::Model& model, const FirmwareOptions& options) {
  Firmware firmware = {.target = options.target,
                       .reuse_input = options.reuse_input,
                       .has_regions = !options.regions.empty(),
                       .graph = LowerStatically(model, options)};
  graph::Graph& graph = firmware.graph;
  for (const graph::Node& node : graph.nodes) {
    firmware.multiply_accumulates += node.op->multiply_accumulates();
  }
  passes::Optimize(graph);
  if (options.target.extension == Extension::kDsp) cortex_m::TuneForDsp(graph);
  if (options.target.extension == Extension::kHelium) cortex_m::TuneForHelium(graph);
  graph.nodes.emplace(graph.nodes.begin());
  graph.nodes.emplace_back();
  firmware.residents = AddKitMemory(graph);
  firmware.may_end_early = std::ranges::any_of(graph.nodes, MayEndRun);

  std::vector<Obstacle> obstacles;
  firmware.inputs = NamePorts(graph.inputs, options.input_names, obstacles);
  firmware.outputs = NamePorts(graph.outputs, options.output_names, obstacles);
  for (int i = 0; i < std::ssize(graph.extents); ++i) {
    if (!graph.extents[i].present()) continue;
    firmware.outputs.push_back({options.output_names[i] + " extent", graph.extents[i], i});
  }
  PrintKernels(model, firmware, obstacles);
  if (!obstacles.empty()) throw Obstructed(StatusCode::kUnsupported, std::move(obstacles));
  PlanRam(options, firmware);
  return firmware;
}

}  // namespace twite::codegen
