#include "backends/cpu/recurrent/packing.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include "graph/derived.h"

namespace twite::cpu {

bool AreConstant(const graph::Graph& graph, std::span<const graph::Operand> operands) {
  return std::ranges::all_of(operands, [&](const graph::Value& value) {
    return !value.present() || graph.IsConstant(value);
  });
}

bool HasSlack(const graph::Graph& graph, const graph::Value& value) {
  return graph.buffer(value).storage == graph::Storage::kTemporary;
}

simd::PackedMatrix PackMatrix(graph::Graph& graph, graph::Operand& weights, GateRows rows,
                              size_t word_bytes) {
  const graph::LazyBytes source = graph.Lazy(weights);
  const int32_t count = rows.gates * rows.units;
  const size_t row_bytes = source.size() / count;
  const size_t words = DivideRoundingUp(row_bytes, word_bytes);
  const size_t group_rows = size_t{simd::kGroupVectors} * rows.lanes;
  const size_t pitch = group_rows * word_bytes;

  const auto fill = [&](std::byte* out) {
    for (int32_t row = 0; row < count; ++row) {
      const size_t place = rows.Place(row);
      std::byte* to = out + place / group_rows * words * pitch + place % group_rows * word_bytes;
      const std::byte* from = source.data() + row * row_bytes;
      size_t done = 0;
      for (; word_bytes == 4 && done + 4 <= row_bytes; done += 4, to += pitch) {
        std::memcpy(to, from + done, 4);
      }
      for (; word_bytes == 1 && done < row_bytes; ++done, to += pitch) *to = from[done];
      if (done < row_bytes) std::memcpy(to, from + done, row_bytes - done);
    }
  };
  weights = graph::Reading(graph.AddConstant(graph::Derive(
      graph::Recipe("gates", source, rows, word_bytes), rows.height() * words * word_bytes, fill)));
  return {nullptr, static_cast<int32_t>(rows.height() / group_rows), static_cast<int32_t>(words)};
}

graph::Operand PackRows(graph::Graph& graph, std::span<const std::byte> values, GateRows rows) {
  if (values.empty()) return {};
  AlignedBytes packed(rows.height() * 4);
  const size_t gate_bytes = size_t{4} * rows.units;
  for (int32_t gate = 0; gate < rows.gates; ++gate) {
    std::memcpy(packed.data() + gate * rows.padded() * 4, &values[gate * gate_bytes], gate_bytes);
  }
  return graph::Reading(graph.AddConstant(std::move(packed).Freeze()));
}

}  // namespace twite::cpu
