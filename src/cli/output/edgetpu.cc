#include "cli/output/edgetpu.h"

#include <algorithm>

#include "base/error.h"
#include "cli/console.h"
#include "runtime/compiled_model.h"

namespace twite::cli {
namespace {

using io::EdgeTpuExecutable;
using io::EdgeTpuLayer;

// Nodes may share one package, so their number alone does not bound the work.
constexpr size_t kMaxNodes = 64;

// The delegate matches tensors to layers by position.
void CheckOperands(const tflite::Operator& op, io::EdgeTpuPackage& package) {
  if (package.executables.empty()) return;
  const EdgeTpuExecutable& main = package.executables[package.main];
  const auto results = std::ranges::count(main.outputs, -1, &EdgeTpuLayer::updates_input);
  if (op.inputs.size() == main.inputs.size() && std::ssize(op.outputs) == results) return;
  package.problems.push_back(Format(
      "it takes {} and gives {}, but the node has {} and {}", Counted(main.inputs.size(), "input"),
      Counted(results, "output"), op.inputs.size(), op.outputs.size()));
}

// As text, since JSON readers round a number of 64 bits.
std::string Token(uint64_t token) {
  return Format("0x{:08x}{:08x}", token >> 32, token & UINT32_MAX);
}

void AddLayers(Table& table, const char* side, const std::vector<EdgeTpuLayer>& layers) {
  for (const EdgeTpuLayer& layer : layers) {
    std::vector<std::string> remarks = {Format("{} padded", HumanBytes(layer.padded_bytes))};
    if (layer.type.quantized()) {
      remarks.push_back(
          Format("scale {:.6g}, zero point {}", layer.type.scale(), layer.type.zero_point()));
    }
    if (layer.repeats != 1) remarks.push_back(Format("{} times a run", layer.repeats));
    if (layer.updates_input >= 0) remarks.push_back(Format("to input {}", layer.updates_input));
    table.Add({side, Shorten(layer.name, 40), ToString(layer.type), Join(remarks, "; ")});
  }
}

Json LayerToJson(const EdgeTpuLayer& layer) {
  Json json = Json::Object({{"name", layer.name},
                            {"dtype", Name(layer.type.element)},
                            {"shape", layer.type.shape},
                            {"padded_bytes", layer.padded_bytes},
                            {"scale", layer.type.scale()},
                            {"zero_point", layer.type.zero_point()},
                            {"repeats", layer.repeats}});
  if (layer.updates_input >= 0) json.Set("updates_input", layer.updates_input);
  return json;
}

Json ExecutableToJson(const EdgeTpuExecutable& executable) {
  return Json::Object({{"type", Name(executable.role)},
                       {"name", executable.name},
                       {"chip", executable.chip},
                       {"batch_size", executable.batch_size},
                       {"caching_token", Token(executable.caching_token)},
                       {"parameter_bytes", executable.parameter_bytes},
                       {"instruction_bytes", executable.instruction_bytes},
                       {"scratch_bytes", executable.scratch_bytes},
                       {"estimated_cycles", executable.estimated_cycles},
                       {"inputs", Json::Array(executable.inputs, LayerToJson)},
                       {"outputs", Json::Array(executable.outputs, LayerToJson)}});
}

}  // namespace

std::vector<EdgeTpuNode> ReadEdgeTpuNodes(const Model& model) {
  const tflite::Model& file = CompiledOf(model)->file();
  std::vector<EdgeTpuNode> found;
  for (int subgraph = 0; subgraph < std::ssize(file.subgraphs); ++subgraph) {
    const std::vector<tflite::Operator>& operators = file.subgraphs[subgraph].operators;
    for (int node = 0; node < std::ssize(operators); ++node) {
      if (operators[node].name() != "edgetpu-custom-op") continue;
      if (found.size() == kMaxNodes) {
        Tell("warning", Format("only the first {} Edge TPU packages are read", kMaxNodes));
        return found;
      }
      try {
        found.push_back(
            {subgraph, node, io::ReadEdgeTpuPackage(operators[node].custom_options.span())});
      } catch (const Error& error) {
        throw error.At(tflite::DescribeNode(file, subgraph, node));
      }
      CheckOperands(operators[node], found.back().package);
    }
  }
  return found;
}

void PrintEdgeTpuNode(const EdgeTpuNode& node) {
  const io::EdgeTpuPackage& package = node.package;
  Print("");
  Print("Edge TPU package of node {}{}: compiler {}, runtime {} or later", node.node,
        node.subgraph == 0 ? "" : Format(" in subgraph {}", node.subgraph),
        Shorten(package.compiler_version, 40), package.min_runtime_version);
  Table executables("llrrrl");
  executables.Add({"executable", "chip", "batch", "weights", "code", "caching token"});
  for (const EdgeTpuExecutable& executable : package.executables) {
    executables.Add({std::string(Name(executable.role)), Shorten(executable.chip, 20),
                     Format("{}", executable.batch_size), HumanBytes(executable.parameter_bytes),
                     HumanBytes(executable.instruction_bytes),
                     executable.caching_token == 0 ? "none" : Token(executable.caching_token)});
  }
  if (!package.executables.empty()) {
    executables.Print(2);
    Table layers("llll");
    AddLayers(layers, "input", package.executables[package.main].inputs);
    AddLayers(layers, "output", package.executables[package.main].outputs);
    layers.Print(2);
  }
  for (const std::string& problem : package.problems) {
    Print("  libedgetpu would refuse it: {}", problem);
  }
}

Json EdgeTpuNodeToJson(const EdgeTpuNode& node) {
  return Json::Object({{"subgraph", node.subgraph},
                       {"node", node.node},
                       {"compiler_version", node.package.compiler_version},
                       {"min_runtime_version", node.package.min_runtime_version},
                       {"executables", Json::Array(node.package.executables, ExecutableToJson)},
                       {"problems", node.package.problems}});
}

}  // namespace twite::cli
