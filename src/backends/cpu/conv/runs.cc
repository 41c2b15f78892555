#include "backends/cpu/conv/runs.h"

#include <algorithm>

#include "backends/cpu/conv/fusion.h"
#include "backends/cpu/conv/layer.h"
#include "backends/cpu/conv/schedule.h"
#include "graph/conv.h"

namespace twite::cpu {
namespace {

using enum graph::ConvOperand;
using graph::Node;
using portable::ConvShape;

// Grows each run backward from its last node, by the convolutions that only it reads.
class RunFinder {
 public:
  RunFinder(graph::Graph& graph, Target target) : graph_(graph), uses_(graph), target_(target) {}

  Run EndingAt(Node& last) const {
    Run run = ForCache(last);
    return target_.threads > 1 ? ForThreads(std::move(run)) : run;
  }

 private:
  enum class Images { kLarge, kAll };

  // Adds the latest layer before the run that can join it.
  bool Grow(Run& run, Images images) const {
    Node* candidate = run.nodes.front();
    do {
      candidate = LatestProducer(run, candidate, images);
    } while (candidate != nullptr && !CanJoin(*candidate, run));
    if (candidate == nullptr) return false;
    std::vector<Node*> nodes = run.nodes;
    nodes.insert(nodes.begin(), candidate);
    run = Link(std::move(nodes));
    return true;
  }

  // The share of the run's time on one thread that it takes on all of them. Each further layer
  // spreads the cost of starting more thinly, but adds rows that two threads both make.
  double ThreadedTime(const Run& run) const {
    // In multiply instructions, between cores that share no cache.
    constexpr double kStart = 10'000;
    constexpr double kPerByteRead = 0.5;
    constexpr double kPerWeightByte = 0.15;
    const int size = run.element_size();
    const StripPlan plan = PlanStrips(run.stages, size, target_.threads);
    double alone = 0;
    double shared = kStart;
    for (size_t i = 0; i < run.stages.size(); ++i) {
      const ConvShape& shape = run.stages[i].shape;
      const auto work = static_cast<double>(WorkOf(shape, size, simd::TraitsOf(target_.isa).lanes));
      const double part = static_cast<double>(plan.MostRows(i)) / shape.rows.output /
                          (plan.share_starts.size() == 2 ? target_.threads : 1);
      const double fetch = kPerWeightByte * shape.output_channels * shape.filter_size() * size;
      alone += std::max(work, fetch);
      // A layer by itself can share out its channels instead.
      shared += run.stages.size() == 1 ? std::max(work, fetch) / target_.threads
                                       : std::max(work * part, fetch);
      if (run.stages[i].input == Stage::kOutside)
        shared += kPerByteRead * static_cast<double>(run.nodes[i]->operands[kInput].bytes());
    }
    return shared / alone;
  }

  Run ForThreads(Run best) const {
    constexpr double kLeastGain = 0.85;
    const auto has_rows = [&](const Run& run) { return run.stages[0].shape.rows.output > 1; };
    if (!has_rows(best)) return best;
    double least = ThreadedTime(best);
    best.for_threads = least < kLeastGain && best.nodes.size() > 1;
    least = std::min(least, kLeastGain);
    for (Run run = best; Grow(run, Images::kAll) && has_rows(run) &&
                         (FitInShares(run.stages, run.element_size(), target_.threads) ||
                          FitInStrips(run.stages, run.element_size()));) {
      if (const double time = ThreadedTime(run); time < least) {
        best = run;
        best.for_threads = true;
        least = time;
      }
    }
    return best;
  }

  Run ForCache(Node& last) const {
    Run run = Link({&last});
    Run best = run;
    size_t least = LargestJoinable(run);
    while (Grow(run, Images::kLarge) && FitInStrips(run.stages, run.element_size())) {
      // A run that cannot take everything starts where the image is smallest.
      if (const size_t written = LargestJoinable(run); written <= least) {
        best = run;
        least = written;
      }
    }
    return best;
  }

  const ConvShape& ShapeOf(const Node& node) const { return *TunableShape(graph_, node); }

  // The convolution that makes an operand, if its image is one of those.
  Node* ProducerOf(const graph::Operand& operand, Images images) const {
    Node* producer = uses_.Producer(operand);
    if (producer == nullptr || TunableShape(graph_, *producer) == nullptr) return nullptr;
    const bool large = OutgrowsCache(operand.bytes() / ShapeOf(*producer).batch);
    return large || images == Images::kAll ? producer : nullptr;
  }

  template <typename Visit>
  void ForEachOutsideProducer(const Run& run, Images images, const Visit& visit) const {
    for (const Node* node : run.nodes) {
      for (const int which : {int{kInput}, kFusedResidual}) {
        Node* producer = ProducerOf(node->operands[which], images);
        if (producer != nullptr && std::ranges::count(run.nodes, producer) == 0) visit(*producer);
      }
    }
  }

  Node* LatestProducer(const Run& run, const Node* limit, Images images) const {
    Node* latest = nullptr;
    ForEachOutsideProducer(run, images, [&](Node& producer) {
      if (&producer < limit && (latest == nullptr || &producer > latest)) latest = &producer;
    });
    return latest;
  }

  size_t LargestJoinable(const Run& run) const {
    size_t bytes = 0;
    ForEachOutsideProducer(run, Images::kLarge, [&](const Node& producer) {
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
  Target target_;
};

}  // namespace

std::vector<Run> FindRuns(graph::Graph& graph, Target target) {
  const RunFinder finder(graph, target);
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
