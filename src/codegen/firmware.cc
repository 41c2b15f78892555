#include "codegen/firmware.h"

#include <algorithm>
#include <set>

#include "backends/cortex_m/tune.h"
#include "base/error.h"
#include "base/math.h"
#include "codegen/spelling.h"
#include "codegen/workload.h"
#include "graph/control.h"
#include "passes/passes.h"

namespace twite::codegen {
namespace {

using graph::Storage;

// Leaves a 32-bit device room for its code, and keeps every offset within int32_t.
constexpr size_t kMaxRamBytes = size_t{1} << 30;

std::string OriginOf(const tflite::Model& model, const graph::Origin& origin) {
  if (origin.node < 0) return "an input or output";
  return tflite::DescribeNode(model, origin.subgraph, origin.node);
}

void PrintKernels(const tflite::Model& model, Firmware& firmware) {
  std::set<std::string> reported;
  std::string obstacles;
  for (const graph::Node& node : firmware.graph.nodes) {
    const std::string& origin = firmware.origins.emplace_back(OriginOf(model, node.origin));
    KernelSource& kernel = firmware.kernels.emplace_back();
    if (!node.op || graph::AsControl(node) != nullptr) continue;
    if (std::optional<KernelSource> printed = PrintKernel(*node.op)) {
      kernel = *std::move(printed);
    } else if (reported.insert(origin).second) {
      obstacles += Format("\n  {}: {} runs only on a host", origin, node.op->name());
    }
  }
  if (!obstacles.empty()) Unsupported("the model cannot be compiled to firmware:{}", obstacles);
}

std::vector<Port> NamePorts(const std::vector<graph::Value>& values,
                            const std::vector<std::string>& names) {
  std::vector<Port> ports;
  for (size_t i = 0; i < values.size(); ++i) {
    try {
      ElementType(values[i].element);
    } catch (const Error& error) {
      throw error.At(Format("\"{}\"", names[i]));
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
    const bool transient = firmware.reuse_input && buffer.storage != Storage::kState;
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
  const char* hint = options.reuse_input ? "" : "; --reuse-input may lower that";
  if (!options.regions.empty()) {
    std::vector<size_t> sizes;
    for (const Area& region : options.regions) sizes.push_back(region.bytes);
    if (std::optional<memory::RamPlan> plan = planner.Fastest(sizes)) return *std::move(plan);
    Fail(StatusCode::kOutOfMemory,
         "no plan fits the regions; a tensor cannot span two of them, and the least that one "
         "region alone needs is {} bytes{}",
         planner.Smallest().regions[0], hint);
  }
  if (!options.max_ram) return planner.Balanced(fixed);
  if (*options.max_ram >= fixed + memory::kDeviceAlignment) {
    const size_t scratch = *options.max_ram - fixed;
    if (auto plan = planner.Fastest(std::span(&scratch, 1))) return *std::move(plan);
  }
  Fail(StatusCode::kOutOfMemory,
       "no plan fits in {} bytes of RAM; the least that would is {}, with {} for the stack{}",
       *options.max_ram, std::max(planner.Smallest().regions[0], memory::kDeviceAlignment) + fixed,
       kStackAllowance, hint);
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

size_t Firmware::ram_bytes() const {
  size_t bytes = instance_bytes();
  for (const Area& area : areas) bytes += area.bytes;
  return bytes;
}

Firmware CompileFirmware(const tflite::Model& model, const FirmwareOptions& options) {
  Firmware firmware = {.target = options.target,
                       .reuse_input = options.reuse_input,
                       .has_regions = !options.regions.empty(),
                       .graph = ops::Lower(model, options.request)};
  graph::Graph& graph = firmware.graph;
  passes::Optimize(graph);
  if (options.target.extension == Extension::kDsp) cortex_m::TuneForDsp(graph);
 if (options.target.extension == Extension::kHelium) cortex_m::TuneForHelium(graph);
  graph.nodes.emplace(graph.nodes.begin());
  graph.nodes.emplace_back();

  firmware.inputs = NamePorts(graph.inputs, options.input_names);
  firmware.outputs = NamePorts(graph.outputs, options.output_names);
  for (int i = 0; i < std::ssize(graph.extents); ++i) {
    if (!graph.extents[i].present()) continue;
    firmware.outputs.push_back({options.output_names[i] + " extent", graph.extents[i], i});
  }
  PrintKernels(model, firmware);
  PlanRam(options, firmware);
  return firmware;
}

}  // namespace twite::codegen
