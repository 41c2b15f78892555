#include "graph/relocate.h"
#include "graph/table.h"
#include "graph/uses.h"
#include "kernels/portable/convert.h"
#include "kernels/portable/elementwise.h"
#include "kernels/portable/quantized.h"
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
  second.operands[kTable] = graph::TableOperand(graph, both);
}

// A value as a table of another, which is itself if no table makes it.
struct ByteFunction {
  graph::Operand source;
  graph::ByteTable table;
};

ByteFunction Trace(const graph::Graph& graph, const graph::Uses& uses,
                   const graph::Operand& value) {
  const graph::Node* producer = uses.Producer(value);
  if (!IsMovableTable(graph, producer)) {
    return {value, graph::Tabulate(DataType::kUInt8, [](int32_t byte) { return byte; })};
  }
  const auto table = graph.Contents<uint8_t>(producer->operands[kTable]);
  return {producer->operands[kInput],
          graph::Tabulate(DataType::kUInt8, [&](int32_t byte) { return table[byte]; })};
}

// If both inputs are functions of one value, as in x * logistic(x), so is the result.
template <typename Operation>
void TabulateBinary(graph::Graph& graph, const graph::Uses& uses, graph::Node& node) {
  const auto* binary = node.As<portable::Binary<Operation, int8_t>>();
  if (binary == nullptr || binary->shape.rank != 1) return;
  const auto [count, a_stride, b_stride] = binary->shape.loops[0];
  const ByteFunction a = Trace(graph, uses, node.operands[0]);
  const ByteFunction b = Trace(graph, uses, node.operands[1]);
  if (a_stride != b_stride || a.source.buffer != b.source.buffer ||
      a.source.offset != b.source.offset) {
    return;
  }
  const graph::ByteTable table = graph::Tabulate(DataType::kUInt8, [&](int32_t byte) {
    return binary->operation(static_cast<int8_t>(a.table[byte]),
                             static_cast<int8_t>(b.table[byte]));
  });
  node.operands[kInput] = a.source;
  node.operands[kTable] = graph::TableOperand(graph, table);
  node.SetKernel(portable::Table{count});
}

// From int8 to float and straight back.
void TabulateRoundTrip(graph::Graph& graph, const graph::Uses& uses, graph::Node& node) {
  const auto* quantize = node.As<portable::Unary<portable::Quantize, float, int8_t>>();
  const graph::Node* producer = quantize ? uses.Producer(node.operands[0]) : nullptr;
  if (producer == nullptr) return;
  const auto* dequantize = producer->As<portable::Unary<portable::Dequantize, int8_t, float>>();
  if (dequantize == nullptr || graph.buffer(producer->operands[0]).overwritten) return;
  const graph::ByteTable table = graph::Tabulate(DataType::kInt8, [&](int32_t code) {
    return quantize->operation(dequantize->operation(code));
  });
  node.operands = {producer->operands[0], graph::TableOperand(graph, table), node.operands[1]};
  node.SetKernel(portable::Table{quantize->count});
}

}  // namespace

void FuseTables(graph::Graph& graph) {
  const graph::Uses uses(graph);
  for (graph::Node& node : graph.nodes) {
    TabulateRoundTrip(graph, uses, node);
    TabulateBinary<portable::QuantizedMultiply>(graph, uses, node);
    TabulateBinary<portable::QuantizedAdd>(graph, uses, node);
    if (!IsMovableTable(graph, &node)) continue;
    if (const graph::Node* first = uses.Producer(node.operands[kInput]);
        IsMovableTable(graph, first)) {
      Compose(graph, *first, node);
    }
    if (graph::IsExclusiveOr(graph, node, 0) && uses.Producer(node.operands[kOutput]) == &node) {
      const graph::Value& output = node.operands[kOutput];
      graph::Relocate(uses.readers(output), output.buffer, node.operands[kInput]);
    }
  }
}

}  // namespace twite::passes
