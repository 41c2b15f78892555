#include <algorithm>

#include "graph/insertions.h"
#include "graph/uses.h"
#include "kernels/portable/convert.h"
#include "kernels/portable/copy.h"
#include "kernels/portable/elementwise.h"
#include "passes/passes.h"

namespace twite::passes {
namespace {

using graph::Node;
using Quantize = portable::Unary<portable::Quantize, float, int8_t>;

// Whether it is all of a temporary that only one operand reads.
bool IsPrivate(const graph::Graph& graph, const graph::Uses& uses, const graph::Value& value) {
  const graph::Buffer& buffer = graph.buffer(value);
  return buffer.storage == graph::Storage::kTemporary && !buffer.overwritten &&
         graph.IsWhole(value) && uses.readers(value).size() == 1;
}

// The buffer from which copies alone make `value` for its one reader, as floats. Absent if there is
// none, or if it is the larger of the two.
graph::Value SourceOfCopies(const graph::Graph& graph, const graph::Uses& uses,
                            const graph::Value& value) {
  const graph::Buffer& buffer = graph.buffer(value);
  const graph::Uses::Nodes writers = uses.writers(value);
  if (!IsPrivate(graph, uses, value) || writers.empty()) return {};
  const graph::BufferId id = writers[0]->operands[0].buffer;
  const bool all_copy_it = std::ranges::all_of(writers, [&](const Node* writer) {
    const auto* copy = writer->As<portable::Copy>();
    return copy != nullptr && copy->element_size == sizeof(float) &&
           writer->operands[0].buffer == id;
  });
  if (!all_copy_it || graph.buffers[id].overwritten || graph.buffers[id].bytes > buffer.bytes) {
    return {};
  }
  return {{DataType::kFloat32, {static_cast<int32_t>(graph.buffers[id].bytes / sizeof(float))}},
          id};
}

// Points an operand at the same elements of `codes`.
void Narrow(graph::Operand& operand, const graph::Value& codes) {
  operand.element = codes.element;
  operand.buffer = codes.buffer;
  operand.offset = codes.offset + operand.offset / sizeof(float);
}

// If plain copies alone make the input of `node`, each quantises its own part instead.
void QuantizeParts(const graph::Graph& graph, const graph::Uses& uses, Node& node) {
  const graph::Value joined = node.operands[0];
  const graph::Value codes = node.operands[1];
  const auto is_part = [&](const Node* writer) {
    const auto* copy = writer->As<portable::Copy>();
    return copy != nullptr && copy->rank == 0 && copy->element_size == sizeof(float);
  };
  if (!IsPrivate(graph, uses, joined) || uses.writers(joined).size() < 2 ||
      !std::ranges::all_of(uses.writers(joined), is_part)) {
    return;
  }
  for (Node* part : uses.writers(joined)) {
    const int32_t count = part->As<portable::Copy>()->run;
    part->SetKernel(Quantize{count, node.As<Quantize>()->operation});
    part->operands[1] =
        graph::Writing(codes.View({count}, part->operands[1].offset / sizeof(float)));
    part->operands[0] = graph::Reading(part->operands[0].View({count}));
    part->operands[0].element = DataType::kFloat32;
  }
  node.op = nullptr;
}

}  // namespace

void QuantizeBeforeCopies(graph::Graph& graph) {
  if (std::ranges::none_of(graph.nodes, &Node::As<Quantize>)) return;
  const graph::Uses uses(graph);
  graph::Insertions insertions;
  for (Node& node : graph.nodes) {
    const Quantize* quantize = node.As<Quantize>();
    if (quantize == nullptr || graph.buffer(node.operands[1]).overwritten) continue;
    const graph::Value source = SourceOfCopies(graph, uses, node.operands[0]);
    if (!source.present()) {
      QuantizeParts(graph, uses, node);
      continue;
    }

    const graph::Value output = node.operands[1];
    const graph::Value codes =
        graph.AddTemporary({output.element, source.shape, output.quantization});
    const graph::Uses::Nodes copies = uses.writers(node.operands[0]);
    Node early = {nullptr, {graph::Reading(source), graph::Writing(codes)}, node.origin};
    early.SetKernel(Quantize{source.dim(0), quantize->operation});
    insertions.Before(*copies.front(), std::move(early));
    for (Node* copy : copies) {
      portable::Copy kernel = *copy->As<portable::Copy>();
      kernel.element_size = 1;
      copy->SetKernel(kernel);
      Narrow(copy->operands[0], codes);
      Narrow(copy->operands[1], output);
    }
    node.op = nullptr;
  }
  std::move(insertions).Apply(graph);
}

}  // namespace twite::passes
