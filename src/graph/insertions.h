// Nodes that a pass adds. They wait here, so that its pointers to nodes stay valid until the end.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "graph/graph.h"

namespace twite::graph {

class Insertions {
 public:
  // Several for one place keep their order.
  void Before(const Node& place, Node node) { waiting_.emplace_back(&place, std::move(node)); }
  void After(const Node& place, Node node) { waiting_.emplace_back(&place + 1, std::move(node)); }

  void Apply(Graph& graph) && {
    if (waiting_.empty()) return;
    std::ranges::stable_sort(waiting_, {}, &Waiting::first);
    std::vector<Node> nodes;
    nodes.reserve(graph.nodes.size() + waiting_.size());
    auto next = waiting_.begin();
    for (Node& node : graph.nodes) {
      for (; next != waiting_.end() && next->first == &node; ++next) {
        nodes.push_back(std::move(next->second));
      }
      nodes.push_back(std::move(node));
    }
    for (; next != waiting_.end(); ++next) nodes.push_back(std::move(next->second));
    graph.nodes = std::move(nodes);
  }

 private:
  using Waiting = std::pair<const Node*, Node>;

  std::vector<Waiting> waiting_;
};

}  // namespace twite::graph
