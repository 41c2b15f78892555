#include <algorithm>

#include "passes/passes.h"

namespace twite::passes {

void RemoveDeadNodes(graph::Graph& graph) {
  // A buffer that is overwritten may be read by an earlier node, on the next time round a loop.
  std::vector<uint8_t> read(graph.buffers.size());
  const auto is_needed = [&](size_t id) {
    const graph::Buffer& buffer = graph.buffers[id];
    return read[id] != 0 || buffer.storage == graph::Storage::kOutput || buffer.overwritten;
  };
  const auto is_result = [&](const graph::Operand& operand) {
    return operand.written && operand.present() && is_needed(operand.buffer);
  };
  for (size_t step = graph.nodes.size(); step-- > 0;) {
    graph::Node& node = graph.nodes[step];
    if (node.op && std::ranges::none_of(node.operands, is_result) && node.op->pure()) node = {};
    if (!node.op) continue;
    for (const graph::Operand& operand : node.operands) {
      if (operand.present() && !operand.written) read[operand.buffer] = 1;
    }
  }
  std::erase_if(graph.nodes, [](const graph::Node& node) { return !node.op; });
  for (size_t id = 0; id < graph.buffers.size(); ++id) {
    if (!is_needed(id) && !graph.buffers[id].data.empty()) graph.buffers[id].data = {};
  }
}

}  // namespace twite::passes
