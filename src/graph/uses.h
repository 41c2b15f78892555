// Who reads and writes each buffer, for passes that match patterns.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace twite::graph {

// A snapshot. It stays usable while a pass edits nodes in place, and knows nothing of new operands.
class Uses {
 public:
  explicit Uses(Graph& graph);

  const std::vector<Node*>& readers(const Value& value) const { return readers_[value.buffer]; }
  const std::vector<Node*>& writers(const Value& value) const { return writers_[value.buffer]; }

  // The one node that writes `value`, if that is a whole temporary, written once; else null.
  Node* Producer(const Value& value) const;

  // The same, if one operand alone reads it too, so that a fusion makes it vanish.
  Node* PrivateProducer(const Value& value) const;

 private:
  const Graph& graph_;
  std::vector<std::vector<Node*>> readers_;
  std::vector<std::vector<Node*>> writers_;
};

// For each node, a number that it shares with another if no control flow, or other node with
// effects, lies between them.
std::vector<int> Regions(const Graph& graph);

}  // namespace twite::graph
