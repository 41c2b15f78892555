// Tuned kernels for elementwise operators, reductions, pools and softmax.
#pragma once

#include <algorithm>
#include <cstdint>

#include "backends/cpu/tune.h"

namespace twite::cpu {

// Makes each chain of elementwise nodes one pass over memory, in place where it can be. Buffers
// are then overwritten, so this comes after every pass that moves nodes.
void TuneElementwise(graph::Graph& graph, Target target);

// Reductions, pools, indices of extremes and softmax.
void TuneReductions(graph::Graph& graph, Target target);

void TuneSelects(graph::Graph& graph, Target target);

// Runs attention, and other neighbours that work on rows, as one step: see bands.cc. It comes after
// TuneMatMuls, and before the three above.
void TuneBands(graph::Graph& graph, Target target);

bool IsTunedElementwise(const graph::Graph& graph, const graph::Node& node);
bool IsTunedReduction(const graph::Graph& graph, const graph::Node& node);

// Whether one of the two will take `node`, and with it any int8 operand that is stored as uint8. A
// table is the exception: it stays as it is read, and FlipTableOperand makes it right again.
inline bool AcceptsFlippedOperands(const graph::Graph& graph, const graph::Node& node) {
  return IsTunedElementwise(graph, node) || IsTunedReduction(graph, node);
}

// If `node` is a table, rewrites it for an input, or an output, that is XORed with 0x80.
void FlipTableOperand(graph::Graph& graph, graph::Node& node, bool output);

// The mask that turns an operand of a kernel that takes int8 into int8.
inline uint8_t FlipOf(const graph::Operand& operand) {
  return operand.element == DataType::kUInt8 ? 0x80 : 0;
}

// How many threads pay off for a kernel that streams through this much memory. It takes
// little, since that memory is mostly in their caches already.
inline int32_t StreamingThreads(int64_t bytes, Target target) {
  constexpr int64_t kBytesPerThread = 64 << 10;
  return static_cast<int32_t>(std::clamp<int64_t>(bytes / kBytesPerThread, 1, target.threads));
}

// Where task `task` of `tasks` starts, among `count` items.
inline int32_t ShareStart(int32_t count, int32_t task, int32_t tasks) {
  return static_cast<int32_t>(int64_t{count} * task / tasks);
}

}  // namespace twite::cpu
