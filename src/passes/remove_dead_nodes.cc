#include <algorithm>

#include "passes/passes.h"

namespace twite::passes {

void RemoveDeadNodes(graph::Graph& graph) {
  // A buffer that is overwritten may be read by an earlier node, on the next time round a loop.
  std::vector<bool> needed;
  needed.reserve(graph.buffers.size());
  for (const graph::Buffer& buffer : graph.buffers) {
    needed.push_back(buffer.storage == graph::Storage::kOutput || buffer.overwritten);
  }
  const auto is_result = [&](const graph::Operand& operand) {
    return operand.present() && operand.written && needed[operand.buffer];
  };
  for (size_t step = graph.nodes.size(); step-- > 0;) {
    graph::Node& node = graph.nodes[step];
    if (node.op && node.op->pure() && std::ranges::none_of(node.operands, is_result)) node = {};
    if (!node.op) continue;
    for (const graph::Operand& operand : node.operands) {
      if (operand.present() && !operand.written) needed[operand.buffer] = true;
    }
  }
  std::erase_if(graph.nodes, [](const graph::Node& node) { return !node.op; });
  for (size_t id = 0; id < graph.buffers.size(); ++id) {
    if (!needed[id] && !graph.buffers[id].data.empty()) graph.buffers[id].data = {};
  }
}

}  // namespace twite::passes
