// Functions of one 8-bit value, as tables.
#pragma once

#include <array>
#include <cstdint>

#include "graph/builder.h"

namespace twite::graph {

// Indexed by the input's bits, whatever its signedness.
using ByteTable = std::array<uint8_t, 256>;

// The table of `function`, which maps a code of `input_element` (int8 or uint8) to an output code.
template <typename Function>
ByteTable Tabulate(DataType input_element, const Function& function) {
  ByteTable table;
  for (int32_t bits = 0; bits < 256; ++bits) {
    const bool negative = input_element == DataType::kInt8 && bits >= 128;
    table[bits] = static_cast<uint8_t>(function(negative ? bits - 256 : bits));
  }
  return table;
}

void LookUp(Builder& builder, const Value& input, const ByteTable& table, const Value& output);

// A new constant, for a pass that rewrites a table.
Operand TableOperand(Graph& graph, const ByteTable& table);

// The int8 type that holds the same real numbers as a uint8 one, or the reverse.
TensorType WithOtherSignedness(TensorType type);

// `value` converted to that type. Two flips in a row cost nothing: see passes::FuseTables.
Value FlipSignedness(Builder& builder, const Value& value);

// Whether `node` is a table that does `input ^ mask`.
bool IsExclusiveOr(const Graph& graph, const Node& node, uint8_t mask);

}  // namespace twite::graph
