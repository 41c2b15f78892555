#include "graph/table.h"

#include <algorithm>

#include "graph/derived.h"
#include "kernels/portable/table.h"

namespace twite::graph {
namespace {

ByteTable ExclusiveOrTable(uint8_t mask) {
  return Tabulate(DataType::kUInt8, [mask](int32_t code) { return code ^ mask; });
}

// Weights run to megabytes, and this is many times faster than the table.
void Flip(std::span<const std::byte> codes, std::byte* out) {
  using Bytes = uint8_t __attribute__((vector_size(16)));
  size_t done = 0;
  for (; done + sizeof(Bytes) <= codes.size(); done += sizeof(Bytes)) {
    Bytes bytes;
    std::memcpy(&bytes, &codes[done], sizeof(bytes));
    bytes ^= 0x80;
    std::memcpy(out + done, &bytes, sizeof(bytes));
  }
  for (; done < codes.size(); ++done) out[done] = codes[done] ^ std::byte{0x80};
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
    const LazyBytes codes = builder.graph().Lazy(value);
    return builder.Constant(WithOtherSignedness(value),
                            Defer(Recipe("flip", codes), codes.size(),
                                  [codes](std::byte* out) { Flip(codes.span(), out); }));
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
