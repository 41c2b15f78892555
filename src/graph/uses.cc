#include "graph/uses.h"

#include <numeric>

namespace twite::graph {

Uses::Uses(Graph& graph) : graph_(graph), starts_(2 * graph.buffers.size() + 1) {
  std::vector<std::pair<size_t, Node*>> entries;
  entries.reserve(4 * graph.nodes.size());
  for (Node& node : graph.nodes) {
    if (!node.op) continue;
    for (const Operand& operand : node.operands) {
      if (!operand.present()) continue;
      ++starts_[entries.emplace_back(ListOf(operand, operand.written), &node).first];
    }
  }
  // Each list is filled from its end.
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  nodes_.resize(entries.size());
  for (size_t i = entries.size(); i-- > 0;) nodes_[--starts_[entries[i].first]] = entries[i].second;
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
