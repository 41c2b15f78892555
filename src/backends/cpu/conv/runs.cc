#include "backends/cpu/conv/runs.h"

#include <algorithm>

#include "backends/cpu/conv/fusion.h"
#include "backends/cpu/conv/layer.h"
#include "graph/conv.h"

namespace twite::cpu {
namespace {

using enum graph::ConvOperand;
using graph::Node;
using portable::ConvShape;

// Grows each run backward from its last node, by the convolutions that only it reads.
class RunFinder {
 public:
  explicit RunFinder(graph::Graph& graph) : graph_(graph), uses_(graph) {}

  Run EndingAt(Node& last) const {
    Run run = Link({&last});
    Run best = run;
    size_t least = LargestJoinable(run);
    for (Node* candidate = &last; (candidate = LatestProducer(run, candidate)) != nullptr;) {
      if (!CanJoin(*candidate, run)) continue;
      std::vector<Node*> nodes = run.nodes;
      nodes.insert(nodes.begin(), candidate);
      run = Link(std::move(nodes));
      if (!FitInStrips(run.stages, run.element_size())) break;
      // A run that cannot take everything starts where the image is smallest.
      if (const size_t written = LargestJoinable(run); written <= least) {
        best = run;
        least = written;
      }
    }
    return best;
  }

 private:
  const ConvShape& ShapeOf(const Node& node) const { return *TunableShape(graph_, node); }

  // The convolution that makes an operand, if its image is large enough to matter.
  Node* LargeProducer(const graph::Operand& operand) const {
    Node* producer = uses_.Producer(operand);
    if (producer == nullptr || TunableShape(graph_, *producer) == nullptr) return nullptr;
    return OutgrowsCache(operand.bytes() / ShapeOf(*producer).batch) ? producer : nullptr;
  }

  template <typename Visit>
  void ForEachOutsideProducer(const Run& run, const Visit& visit) const {
    for (const Node* node : run.nodes) {
      for (const int which : {int{kInput}, kFusedResidual}) {
        Node* producer = LargeProducer(node->operands[which]);
        if (producer != nullptr && std::ranges::count(run.nodes, producer) == 0) visit(*producer);
      }
    }
  }

  Node* LatestProducer(const Run& run, const Node* limit) const {
    Node* latest = nullptr;
    ForEachOutsideProducer(run, [&](Node& producer) {
      if (&producer < limit && (latest == nullptr || &producer > latest)) latest = &producer;
    });
    return latest;
  }

  size_t LargestJoinable(const Run& run) const {
    size_t bytes = 0;
    ForEachOutsideProducer(run, [&](const Node& producer) {
      // One that a node after the run reads is written out whatever this run does.
      if (uses_.readers(producer.operands[kOutput]).back() <= run.nodes.back() &&
          std::ranges::all_of(uses_.readers(producer.operands[kOutput]), [&](const Node* reader) {
            return TunableShape(graph_, *reader) != nullptr;
          })) {
        bytes = std::max(bytes, producer.operands[kOutput].bytes());
      }
    });
    return bytes;
  }

  // Whether `reader` takes the rows of `made` as rows, wherever it reads it.
  bool ReadsByRows(const Node& reader, const graph::Operand& made, const ConvShape& maker) const {
    const ConvShape& shape = ShapeOf(reader);
    const auto takes = [&](int which, int32_t rows) {
      const graph::Operand& operand = reader.operands[which];
      return operand.buffer != made.buffer ||
             (graph_.IsWhole(operand) && rows == maker.rows.output);
    };
    return shape.batch == maker.batch && takes(kInput, shape.rows.input) &&
           takes(kFusedResidual, shape.rows.output);
  }

  bool CanJoin(const Node& node, const Run& run) const {
    const graph::Operand& made = node.operands[kOutput];
    const Node& last = *run.nodes.back();
    const graph::BufferId result = last.operands[kOutput].buffer;
    const auto is_inner = [&](const Node* reader) {
      return std::ranges::count(run.nodes, reader) > 0 && ReadsByRows(*reader, made, ShapeOf(node));
    };
    return std::ranges::all_of(uses_.readers(made), is_inner) && CanMeet(graph_, node, last) &&
           BitsPerElement(made.element) == 8 * run.element_size() &&
           node.operands[kInput].buffer != result && node.operands[kFusedResidual].buffer != result;
  }

  Run Link(std::vector<Node*> nodes) const {
    Run run = {std::move(nodes)};
    const auto source = [&](const graph::Operand& operand) {
      const auto maker = std::ranges::find(run.nodes, uses_.Producer(operand));
      return maker == run.nodes.end() ? Stage::kOutside
                                      : static_cast<int>(maker - run.nodes.begin());
    };
    for (const Node* node : run.nodes) {
      run.stages.push_back(
          {ShapeOf(*node), source(node->operands[kInput]), source(node->operands[kFusedResidual])});
    }
    return run;
  }

  const graph::Graph& graph_;
  const graph::Uses uses_;
};

}  // namespace

std::vector<Run> FindRuns(graph::Graph& graph) {
  const RunFinder finder(graph);
  std::vector<Run> runs;
  std::vector<bool> taken(graph.nodes.size());
  for (size_t index = graph.nodes.size(); index-- > 0;) {
    if (taken[index] || TunableShape(graph, graph.nodes[index]) == nullptr) continue;
    runs.push_back(finder.EndingAt(graph.nodes[index]));
    for (const Node* node : runs.back().nodes) taken[node - graph.nodes.data()] = true;
  }
  std::ranges::reverse(runs);
  return runs;
}

}  // namespace twite::cpu
