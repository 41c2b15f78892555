#include "graph/table.h"
#include "graph/uses.h"
#include "kernels/portable/table.h"
#include "passes/passes.h"

namespace twite::passes {
namespace {

enum TableOperand { kInput, kTable, kOutput };

bool IsMovableTable(const graph::Graph& graph, const graph::Node* node) {
  return node != nullptr && node->As<portable::Table>() != nullptr &&
         graph.IsConstant(node->operands[kTable]) &&
         !graph.buffer(node->operands[kInput]).overwritten;
}

// Makes `second` read what `first` reads, and do the work of both.
void Compose(graph::Graph& graph, const graph::Node& first, graph::Node& second) {
  const auto inner = graph.Contents<uint8_t>(first.operands[kTable]);
  const auto outer = graph.Contents<uint8_t>(second.operands[kTable]);
  const graph::ByteTable both =
      graph::Tabulate(DataType::kUInt8, [&](int32_t code) { return outer[inner[code]]; });
  second.operands[kInput] = first.operands[kInput];
  second.operands[kTable] =
      graph::Reading(graph.AddConstant(SharedBytes::Copy(std::as_bytes(std::span(both)))));
}

// Points the readers of a node's output at its input.
void Bypass(const graph::Node& node, const graph::Uses& uses) {
  const graph::Value& input = node.operands[kInput];
  const graph::Value& output = node.operands[kOutput];
  for (graph::Node* reader : uses.readers(output)) {
    for (graph::Operand& operand : reader->operands) {
      if (operand.buffer != output.buffer) continue;
      operand.buffer = input.buffer;
      operand.offset += input.offset;
    }
  }
}

}  // namespace

void FuseTables(graph::Graph& graph) {
  const graph::Uses uses(graph);
  for (graph::Node& node : graph.nodes) {
    if (!IsMovableTable(graph, &node)) continue;
    if (const graph::Node* first = uses.Producer(node.operands[kInput]);
        IsMovableTable(graph, first)) {
      Compose(graph, *first, node);
    }
    if (graph::IsExclusiveOr(graph, node, 0) && uses.Producer(node.operands[kOutput]) == &node) {
      Bypass(node, uses);
    }
  }
}

}  // namespace twite::passes
