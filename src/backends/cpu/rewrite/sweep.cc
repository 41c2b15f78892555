#include "backends/cpu/rewrite/sweep.h"

#include <algorithm>

#include "backends/cpu/rewrite/rewrite.h"
#include "passes/passes.h"

namespace twite::cpu {

using graph::Node;

Sweep::Sweep(graph::Graph& graph, Target target)
    : graph_(graph),
      target_(target),
      uses_(graph),
      regions_(graph::Regions(graph)),
      changed_(graph.nodes.size()),
      gained_readers_(graph.buffers.size()),
      budget_(32 * std::ssize(graph.nodes)) {}

Node* Sweep::Producer(const graph::Value& value) const {
  Node* producer = uses_.Producer(value);
  const auto steady = [&](const graph::Value& other) { return !other.present() || Steady(other); };
  return Visible(producer) && std::ranges::all_of(producer->operands, steady) ? producer : nullptr;
}

Node* Sweep::PrivateProducer(const graph::Value& value) const {
  return SoleReader(value) != nullptr ? Producer(value) : nullptr;
}

bool Sweep::HasOneReader(const graph::Value& value) const {
  return uses_.readers(value).size() == 1 && !gained_readers_[value.buffer];
}

Node* Sweep::SoleReader(const graph::Value& result) const {
  if (uses_.PrivateProducer(result) == nullptr || gained_readers_[result.buffer]) return nullptr;
  Node* reader = uses_.readers(result)[0];
  return Visible(reader) ? reader : nullptr;
}

void Sweep::NoteReads(const Node& node) {
  for (const graph::Operand& operand : node.operands) {
    if (operand.present() && !operand.written && operand.buffer < std::ssize(gained_readers_)) {
      gained_readers_[operand.buffer] = true;
    }
  }
}

void Sweep::Changed(const Node& node) {
  changed_[Index(node)] = true;
  NoteReads(node);
}

void Sweep::Before(const Node& place, Node node) {
  NoteReads(node);
  insertions_.Before(place, std::move(node));
}

void Sweep::After(const Node& place, Node node) {
  NoteReads(node);
  insertions_.After(place, std::move(node));
}

bool Sweep::Finish() && {
  std::move(insertions_).Apply(graph_);
  return std::ranges::count(changed_, true) > 0;
}

Node PlainCopy(const Node& like, const graph::Value& from, const graph::Value& to) {
  const auto count = static_cast<int32_t>(to.count());
  return NewNode(like, portable::Copy{BitsPerElement(to.element) / 8, count}, from.View({count}),
                 to);
}

void Rewrite(graph::Graph& graph, Target target) {
  constexpr int kMaxSweeps = 8;
  for (int count = 0; count < kMaxSweeps; ++count) {
    Sweep sweep(graph, target);
    for (Node& node : graph.nodes) {
      for (const auto rule :
           {FuseLayerNorm, FuseSwish, NarrowBroadcasts, SimplifyScalarArithmetic, FoldIntoLayer,
            BatchDenseLayers, RestoreDilation, TrimConvolution, MergeGroups, ConvolveBeforeResize,
            ConvolvePooledBranchOnce, SinkPastElementwise, SinkPastPadding, TransposeProduct,
            RepeatPixels, DropSkippedPixels}) {
        if (sweep.Visible(&node)) rule(sweep, node);
      }
    }
    // Last to first, since the end of a series of copies does away with all the others.
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
      if (sweep.Visible(&*node)) ForwardCopies(sweep, *node);
    }
    if (!std::move(sweep).Finish()) return;
    passes::Optimize(graph);
  }
}

}  // namespace twite::cpu
