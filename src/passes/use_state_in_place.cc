#include <algorithm>

#include "graph/relocate.h"
#include "graph/uses.h"
#include "kernels/portable/copy.h"
#include "passes/passes.h"

namespace twite::passes {
namespace {

using graph::Node;

enum CopyOperand { kSource, kDestination };

// Whether any of `nodes`, which are in order, lies from `first` to `last`.
bool AnyWithin(graph::Uses::Nodes nodes, const Node* first, const Node* last) {
  const auto found = std::ranges::lower_bound(nodes, first, std::less<const Node*>());
  return found != nodes.end() && *found <= last;
}

class Elider {
 public:
  explicit Elider(graph::Graph& graph)
      : graph_(graph),
        uses_(graph),
        regions_(graph::Regions(graph)),
        moved_(graph.buffers.size()) {}

  // The readers of a copy read the state itself, if it stays as it is until they have.
  void ElideRead(Node& copy) {
    const graph::Value state = copy.operands[kSource];
    const graph::Value value = copy.operands[kDestination];
    if (!IsFree(state) || uses_.Producer(value) != &copy || uses_.readers(value).empty()) return;
    const Node* last = uses_.readers(value).back();
    if (!Together(&copy, last) || AnyWithin(uses_.writers(state), &copy, last)) return;
    Move(copy, value, state);
  }

  // The producer writes the state itself, if nothing else uses that in the meantime.
  void ElideAssignment(Node& copy) {
    const graph::Value value = copy.operands[kSource];
    const graph::Value state = copy.operands[kDestination];
    const Node* producer = uses_.Producer(value);
    if (!IsFree(state) || producer == nullptr || !producer->op->pure()) return;
    const Node* last = uses_.readers(value).back();
    if (!Together(producer, last) || AnyWithin(uses_.readers(state), producer, &copy) ||
        AnyWithin(uses_.writers(state), producer, &copy - 1) ||
        AnyWithin(uses_.writers(state), &copy + 1, last)) {
      return;
    }
    Move(copy, value, state);
  }

 private:
  // The uses of state that has gained some are out of date.
  bool IsFree(const graph::Value& value) const {
    return graph_.buffer(value).storage == graph::Storage::kState && graph_.IsWhole(value) &&
           !moved_[value.buffer];
  }

  bool Together(const Node* a, const Node* b) const {
    return regions_[a - graph_.nodes.data()] == regions_[b - graph_.nodes.data()];
  }

  void Move(Node& copy, const graph::Value& value, const graph::Value& state) {
    graph::Relocate(uses_.readers(value), value.buffer, state);
    graph::Relocate(uses_.writers(value), value.buffer, state);
    moved_[state.buffer] = true;
    copy.op = nullptr;
  }

  graph::Graph& graph_;
  const graph::Uses uses_;
  std::vector<int> regions_;
  std::vector<bool> moved_;
};

}  // namespace

void UseStateInPlace(graph::Graph& graph) {
  if (std::ranges::count(graph.buffers, graph::Storage::kState, &graph::Buffer::storage) == 0)
    return;
  for (const auto elide : {&Elider::ElideRead, &Elider::ElideAssignment}) {
    Elider elider(graph);
    for (Node& node : graph.nodes) {
      const auto* copy = node.As<portable::Copy>();
      if (copy != nullptr && copy->rank == 0) (elider.*elide)(node);
    }
    std::erase_if(graph.nodes, [](const Node& node) { return !node.op; });
  }
}

}  // namespace twite::passes
