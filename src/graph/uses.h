// Who reads and writes each buffer, for passes that match patterns.
#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"

namespace twite::graph {

// A snapshot. It stays usable while a pass edits nodes in place, and knows nothing of new operands.
class Uses {
 public:
  using Nodes = std::span<Node* const>;  // In execution order, once for each operand.

  explicit Uses(Graph& graph);

  Nodes readers(const Value& value) const { return List(ListOf(value, false)); }
  Nodes writers(const Value& value) const { return List(ListOf(value, true)); }

  // The one node that writes `value`, if that is a whole temporary, written once; else null.
  Node* Producer(const Value& value) const;

  // The same, if one operand alone reads it too, so that a fusion makes it vanish.
  Node* PrivateProducer(const Value& value) const;

 private:
  static size_t ListOf(const Value& value, bool written) {
    return 2 * static_cast<size_t>(value.buffer) + (written ? 1 : 0);
  }
  Nodes List(size_t list) const {
    return {nodes_.data() + starts_[list], nodes_.data() + starts_[list + 1]};
  }

  const Graph& graph_;
  // All lists end to end, since every pass makes them anew.
  std::vector<Node*> nodes_;
  std::vector<uint32_t> starts_;
};

// For each node, a number that it shares with another if no control flow, or other node with
// effects, lies between them.
std::vector<int> Regions(const Graph& graph);

}  // namespace twite::graph
