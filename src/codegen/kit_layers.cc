#include "codegen/kit_layers.h"

#include <map>
#include <set>

#include "base/format.h"
#include "base/text.h"
#include "codegen/spelling.h"
#include "kernels/firmware/kit.h"

namespace twite::codegen {
namespace {

TensorType BytesType(size_t bytes) { return {DataType::kUInt8, {static_cast<int32_t>(bytes)}}; }

// Appends the definition of an array, and gives its name; or gives null if it would be empty.
template <typename Items, typename Spell>
std::string DefineArray(std::string_view type, const std::string& name, const Items& items,
                        const Spell& spell, std::string& source) {
  if (items.empty()) return "nullptr";
  source += Wrapped(Format("const {} {}[] = {{{}}};", type, name, JoinAs(items, spell)), 0);
  return name;
}

}  // namespace

const ops::KernelOp* AsKitKernel(const graph::Node& node) {
  return dynamic_cast<const ops::KernelOp*>(node.op.get());
}

std::vector<KitResident> AddKitMemory(graph::Graph& graph) {
  std::vector<KitResident> residents;
  std::map<std::string, size_t> by_identity;
  std::set<graph::BufferId> widened;
  for (size_t layer = 0; layer < graph.nodes.size(); ++layer) {
    graph::Node& node = graph.nodes[layer];
    const ops::KernelOp* op = AsKitKernel(node);
    if (op == nullptr) continue;
    const ops::KernelRecord& record = op->record();
    for (const graph::Operand& operand : std::span(node.operands).subspan(record.tensors.size())) {
      if (operand.present() && widened.insert(operand.buffer).second) {
        graph.buffers[operand.buffer].bytes += firmware::kKitSlack;
      }
    }
    const auto [entry, added] = by_identity.try_emplace(op->identity(), residents.size());
    if (added) {
      const size_t bytes =
          firmware::KitLayer::Bytes(record.tensors.size(), record.PersistentBytes(0));
      residents.push_back(
          {layer, graph.AddBuffer(BytesType(bytes), {.storage = graph::Storage::kState}),
           graph.AddTemporary(BytesType(record.temporary_bytes + firmware::kKitSlack))});
      graph.nodes.front().operands.push_back(graph::Writing(residents.back().temporary));
    }
    node.operands.push_back(graph::Writing(residents[entry->second].memory));
  }
  return residents;
}

std::string PrintKitBounds(const ops::KernelRecord& record, const std::string& name,
                           Constants& constants) {
  const auto integer = [](auto value) { return Format("{}", value); };
  const auto bytes = [&](const SharedBytes& data) {
    return data.empty() ? "nullptr" : constants.Add(data, record.place);
  };
  std::string source;
  std::vector<std::string> tensors;
  for (size_t i = 0; i < record.tensors.size(); ++i) {
    const TensorType& type = record.types[i];
    const std::string scales = DefineArray(
        "float", Format("{}Scales{}", name, i), type.quantization.scales,
        [](float scale) { return RealLiteral(scale, true); }, source);
    const std::string zero_points = DefineArray("int32_t", Format("{}ZeroPoints{}", name, i),
                                                type.quantization.zero_points, integer, source);
    tensors.push_back(
        Format("{{static_cast<DataType>({}), {}, {}, {}, {}, {}, {}, const_cast<uint8_t*>({})}}",
               static_cast<int>(type.element), record.tensors[i].rank, BracedList(type.shape),
               type.quantization.scales.size(), type.quantization.axis, scales, zero_points,
               i < record.constants.size() && !record.constants[i].empty()
                   ? bytes(record.constants[i])
                   : "static_cast<uint8_t*>(nullptr)"));
  }
  const std::string tensor_list =
      DefineArray("kit::Tensor", name + "Tensors", tensors, std::identity(), source);
  const std::string subgraphs = DefineArray(
      "portable::KitSubgraph", name + "Subgraphs", record.subgraphs,
      [](const portable::KitSubgraph& callee) {
        return Format("{{{}, {}, {}, {}}}", callee.index, callee.first_tensor, callee.input_count,
                      callee.output_count);
      },
      source);
  const std::string scratch =
      DefineArray("size_t", name + "Scratch", record.scratch_bytes, integer, source);
  const std::string options = DefineArray(
      "double", name + "Options", record.options,
      [](double option) { return RealLiteral(option, false); }, source);
  return source +
         Wrapped(Format("const portable::KitBounds {} = {{{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, "
                        "{}, {}, {}}};",
                        name, record.input_count, record.output_count, record.tensors.size(),
                        record.subgraphs.size(), record.scratch_bytes.size(), record.options.size(),
                        tensor_list, subgraphs, scratch, options, bytes(record.custom_options),
                        record.custom_options.size(), record.state_bytes),
                 0);
}

}  // namespace twite::codegen
