#include "graph/table.h"

#include <algorithm>

#include "kernels/portable/table.h"

namespace twite::graph {
namespace {

ByteTable ExclusiveOrTable(uint8_t mask) {
  return Tabulate(DataType::kUInt8, [mask](int32_t code) { return code ^ mask; });
}

}  // namespace

void LookUp(Builder& builder, const Value& input, const ByteTable& table, const Value& output) {
  builder.Call(portable::Table{static_cast<int32_t>(input.count())}, input,
               builder.Constant(std::vector<uint8_t>(table.begin(), table.end())), output);
}

Operand TableOperand(Graph& graph, const ByteTable& table) {
  return Reading(graph.AddConstant(SharedBytes::Copy(std::as_bytes(std::span(table)))));
}

TensorType WithOtherSignedness(TensorType type) {
  const bool to_signed = type.element == DataType::kUInt8;
  type.element = to_signed ? DataType::kInt8 : DataType::kUInt8;
  for (int32_t& zero_point : type.quantization.zero_points) {
    zero_point = static_cast<int32_t>(int64_t{zero_point} + (to_signed ? -128 : 128));
  }
  return type;
}

Value FlipSignedness(Builder& builder, const Value& value) {
  if (builder.Fold(value)) {
    // Weights run to megabytes, and this is many times faster than the table.
    AlignedBytes flipped(value.bytes());
    const std::span<const uint8_t> codes = builder.Contents<uint8_t>(value);
    for (size_t i = 0; i < codes.size(); i += sizeof(uint64_t)) {
      uint64_t word = 0;
      if (codes.size() - i >= sizeof(word)) {
        std::memcpy(&word, &codes[i], sizeof(word));
      } else {
        std::memcpy(&word, &codes[i], codes.size() - i);
      }
      flipped.as<uint64_t>()[i / sizeof(word)] = word ^ 0x8080808080808080;
    }
    return builder.Constant(WithOtherSignedness(value), std::move(flipped).Freeze());
  }
  Value flipped = builder.Temporary(WithOtherSignedness(value));
  LookUp(builder, value, ExclusiveOrTable(0x80), flipped);
  return flipped;
}

bool IsExclusiveOr(const Graph& graph, const Node& node, uint8_t mask) {
  return node.As<portable::Table>() != nullptr && graph.IsConstant(node.operands[1]) &&
         std::ranges::equal(graph.Contents<uint8_t>(node.operands[1]), ExclusiveOrTable(mask));
}

}  // namespace twite::graph
