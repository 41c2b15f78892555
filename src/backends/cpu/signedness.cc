#include "backends/cpu/signedness.h"

#include <algorithm>

#include "backends/cpu/conv/tune_conv.h"
#include "backends/cpu/dense/tune_dense.h"
#include "backends/cpu/math/tune_math.h"
#include "graph/table.h"
#include "graph/uses.h"
#include "kernels/simd/dot/tiles.h"
#include "passes/passes.h"

namespace twite::cpu {
namespace {

// Whether all of `nodes` use `buffer` as int8, and would take it flipped.
bool Accept(const graph::Graph& graph, graph::Uses::Nodes nodes, graph::BufferId buffer) {
  return std::ranges::all_of(nodes, [&](const graph::Node* node) {
    return (IsTunedInt8Conv(graph, *node) || IsTunedInt8Resize(*node) ||
            AcceptsFlippedOperands(graph, *node)) &&
           std::ranges::all_of(node->operands, [&](const graph::Operand& operand) {
             return operand.buffer != buffer || operand.element == DataType::kInt8;
           });
  });
}

// Makes `nodes` use `place`, flipped, wherever they used `buffer`.
void Redirect(graph::Graph& graph, graph::Uses::Nodes nodes, graph::BufferId buffer,
              const graph::Value& place) {
  for (graph::Node* node : nodes) {
    for (graph::Operand& operand : node->operands) {
      if (operand.buffer != buffer) continue;
      if (operand.element != DataType::kUInt8) FlipTableOperand(graph, *node, operand.written);
      operand.buffer = place.buffer;
      operand.offset += place.offset;
      operand.element = DataType::kUInt8;
    }
  }
}

void AbsorbConversions(graph::Graph& graph) {
  const graph::Uses uses(graph);
  for (graph::Node& node : graph.nodes) {
    if (!graph::IsExclusiveOr(graph, node, 0x80)) continue;
    const graph::Value input = node.operands.front();
    const graph::Value output = node.operands.back();
    if (graph.buffer(input).overwritten || graph.buffer(output).overwritten) continue;
    if (input.element == DataType::kUInt8 && uses.Producer(output) == &node &&
        Accept(graph, uses.readers(output), output.buffer)) {
      Redirect(graph, uses.readers(output), output.buffer, input);
      node.op = nullptr;
    } else if (output.element == DataType::kUInt8 && graph.IsWhole(output) &&
               uses.PrivateProducer(input) != nullptr &&
               Accept(graph, uses.writers(input), input.buffer)) {
      Redirect(graph, uses.writers(input), input.buffer, output);
      node.op = nullptr;
    }
  }
  passes::RemoveDeadNodes(graph);
}

void StoreUnsigned(graph::Graph& graph) {
  const graph::Uses uses(graph);
  const auto known = static_cast<graph::BufferId>(graph.buffers.size());
  for (graph::BufferId id = 0; id < known; ++id) {
    const graph::Value whole = {{}, id};
    if (graph.buffers[id].storage != graph::Storage::kTemporary ||
        !Accept(graph, uses.writers(whole), id) || !Accept(graph, uses.readers(whole), id)) {
      continue;
    }
    Redirect(graph, uses.writers(whole), id, whole);
    Redirect(graph, uses.readers(whole), id, whole);
  }
}

}  // namespace

void ChooseSignedness(graph::Graph& graph, Target target) {
  AbsorbConversions(graph);
  if (simd::KernelsFor<simd::Int8Kernels>(target.isa).unsigned_activations) StoreUnsigned(graph);
}

}  // namespace twite::cpu
