#include "graph/uses.h"

namespace twite::graph {

Uses::Uses(Graph& graph)
    : graph_(graph), readers_(graph.buffers.size()), writers_(graph.buffers.size()) {
  for (Node& node : graph.nodes) {
    if (!node.op) continue;
    for (const Operand& operand : node.operands) {
      if (!operand.present()) continue;
      (operand.written ? writers_ : readers_)[operand.buffer].push_back(&node);
    }
  }
}

Node* Uses::Producer(const Value& value) const {
  if (!value.present() || !graph_.IsWhole(value)) return nullptr;
  const Buffer& buffer = graph_.buffer(value);
  if (buffer.storage != Storage::kTemporary || buffer.overwritten) return nullptr;
  return writers(value).size() == 1 && writers(value)[0]->op ? writers(value)[0] : nullptr;
}

Node* Uses::PrivateProducer(const Value& value) const {
  Node* producer = Producer(value);
  return producer != nullptr && readers(value).size() == 1 ? producer : nullptr;
}

std::vector<int> Regions(const Graph& graph) {
  std::vector<int> regions;
  regions.reserve(graph.nodes.size());
  int barriers = 0;
  for (const Node& node : graph.nodes) regions.push_back(barriers += node.op && !node.op->pure());
  return regions;
}

}  // namespace twite::graph
