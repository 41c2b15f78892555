// Lays out a recurrent layer's constants and scratch for its tuned kernel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/math.h"
#include "graph/graph.h"
#include "kernels/simd/recurrent.h"

namespace twite::cpu {

// The operands of portable::Lstm.
enum LstmOperand {
  kProjected,
  kRecurrentWeights,
  kOffsets,
  kSigmoidTable,
  kPeepholes,
  kNormWeights,
  kNormBiases,
  kProjection,
  kProjectionBiases,
  kLstmState,
  kLstmMemory,
  kSumScratch,
  kHiddenScratch,
  kLstmOutput,
};

// The rows of a matrix: for each gate its units, which are padded to whole vectors.
struct GateRows {
  int32_t gates;
  int32_t units;
  int32_t lanes;

  size_t padded() const { return RoundUp<size_t>(units, lanes); }
  size_t height() const { return RoundUp<size_t>(gates * padded(), lanes * simd::kGroupVectors); }
  size_t Place(int32_t row) const { return row / units * padded() + row % units; }
};

// Whether all of `operands` that are present are constants.
bool AreConstant(const graph::Graph& graph, std::span<const graph::Operand> operands);

// Whether a vector may be read past the end of `value`.
bool HasSlack(const graph::Graph& graph, const graph::Value& value);

// Replaces row-major `weights` with the packed ones, whose words have `word_bytes`. The result has
// no address yet.
simd::PackedMatrix PackMatrix(graph::Graph& graph, graph::Operand& weights, GateRows rows,
                              size_t word_bytes);

// A constant with a 4-byte value for each row. No values give an absent operand.
graph::Operand PackRows(graph::Graph& graph, std::span<const std::byte> values, GateRows rows);

template <typename T>
T* Address(void* const* operands, int position) {
  return static_cast<T*>(operands[position]);
}

}  // namespace twite::cpu
