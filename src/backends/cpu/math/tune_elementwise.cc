// Gathers elementwise nodes into chains, working back from the last node of each.
#include <algorithm>
#include <numeric>

#include "backends/cpu/math/broadcast.h"
#include "backends/cpu/math/map_program.h"
#include "backends/cpu/math/tune_math.h"
#include "backends/cpu/tuned_op.h"
#include "graph/uses.h"
#include "passes/passes.h"

namespace twite::cpu {
namespace {

using graph::Node;

struct Member {
  Node* node;
  MapStep step;
};

int32_t ElementSize(const graph::Value& value) { return BitsPerElement(value.element) / 8; }

// Nodes of one size whose results, but for the last one's, nothing else reads.
class Chain {
 public:
  explicit Chain(Member last) : count_(CountOf(last.step.shape)) { TryPrepend(std::move(last)); }

  const std::vector<Member>& members() const { return members_; }
  int32_t count() const { return count_; }

  bool Has(const Node* node) const {
    return std::ranges::any_of(members_, [&](const Member& member) { return member.node == node; });
  }

  // False if the loops of the two do not nest, or if the chain would pass a limit.
  bool TryPrepend(Member member) {
    if (std::ssize(members_) == kMaxChainSteps || CountOf(member.step.shape) != count_)
      return false;
    std::vector<int32_t> cuts = cuts_;
    for (int32_t loop = 0, size = 1; loop < member.step.shape.rank; ++loop) {
      if (std::ranges::count(cuts, size) == 0)
        cuts.insert(std::ranges::upper_bound(cuts, size), size);
      size *= member.step.shape.loops[loop].extent;
    }
    const auto apart = [](int32_t inner, int32_t outer) { return outer % inner != 0; };
    // The member's result stops being an input, and its own inputs start.
    const int inputs = std::max(inputs_ - 1, 0) + member.step.inputs;
    if (std::ssize(cuts) > portable::kMaxBroadcastRank || inputs > kMaxChainInputs ||
        std::ranges::adjacent_find(cuts, apart) != cuts.end()) {
      return false;
    }
    cuts_ = std::move(cuts);
    inputs_ = inputs;
    members_.insert(members_.begin(), std::move(member));
    return true;
  }

  // Appends the inputs to `operands`.
  MapChain Link(std::vector<graph::Operand>& operands) const {
    MapChain chain = {.rank = static_cast<int>(cuts_.size())};
    for (int loop = 0; loop < chain.rank; ++loop) {
      chain.extents[loop] = (loop + 1 < chain.rank ? cuts_[loop + 1] : count_) / cuts_[loop];
    }
    for (const Member& member : members_) {
      const int a = Source(member, 0, chain, operands);
      const int b = member.step.inputs == 2 ? Source(member, 1, chain, operands) : a;
      chain.links.push_back({member.step, {a, b}, ElementSize(member.node->operands.back())});
    }
    return chain;
  }

 private:
  int Source(const Member& member, int position, MapChain& chain,
             std::vector<graph::Operand>& operands) const {
    const graph::Operand& operand = member.node->operands[position];
    for (int i = 0; i < std::ssize(chain.links); ++i) {
      if (members_[i].node->operands.back().buffer == operand.buffer) return kMaxChainInputs + i;
    }
    MapChain::Input input = {ElementSize(operand), {}};
    for (int loop = 0; loop < chain.rank; ++loop) {
      input.strides[loop] = SourceAt(member.step.shape, position, cuts_[loop]);
    }
    operands.push_back(operand);
    chain.inputs.push_back(input);
    return static_cast<int>(operands.size()) - 1;
  }

  int32_t count_;
  std::vector<Member> members_;
  std::vector<int32_t> cuts_;  // The size of all that is inside each loop, in increasing order.
  int inputs_ = 0;             // At most.
};

// Makes each chain write over an input that it is the last to read, which saves a third of the
// traffic between the caches.
void WorkInPlace(graph::Graph& graph, const std::vector<Node*>& chains) {
  const graph::Uses uses(graph);
  const std::vector<int> regions = graph::Regions(graph);
  const auto region = [&](const Node* node) { return regions[node - graph.nodes.data()]; };
  std::vector<graph::BufferId> homes(graph.buffers.size());
  std::iota(homes.begin(), homes.end(), 0);
  for (const Node* chain : chains) {
    const graph::Operand& output = chain->operands.back();
    if (uses.Producer(output) != chain) continue;
    const auto can_serve = [&](const graph::Operand& input) {
      const Node* producer = uses.Producer(input);
      const auto reads_otherwise = [&](const graph::Operand& other) {
        return other.buffer == input.buffer && other.count() != output.count();
      };
      return !input.written && producer != nullptr && region(producer) == region(chain) &&
             uses.readers(input).back() == chain && input.bytes() == output.bytes() &&
             std::ranges::none_of(chain->operands, reads_otherwise);
    };
    const auto spent = std::ranges::find_if(chain->operands, can_serve);
    if (spent != chain->operands.end()) homes[output.buffer] = homes[spent->buffer];
  }
  for (Node& node : graph.nodes) {
    for (graph::Operand& operand : node.operands) {
      if (!operand.present() || homes[operand.buffer] == operand.buffer) continue;
      operand.buffer = homes[operand.buffer];
      graph.buffers[operand.buffer].overwritten = true;
    }
  }
}

class Chainer {
 public:
  Chainer(graph::Graph& graph, Target target)
      : graph_(graph),
        uses_(graph),
        target_(target),
        kernels_(simd::KernelsFor<simd::MapKernels>(target.isa)),
        regions_(graph::Regions(graph)) {}

  void Tune(Node& last) {
    Chain chain({&last, ToMapStep(graph_, last, target_.isa)});
    // Later nodes go first, so that all of a candidate's readers have been decided.
    for (const Node* limit = &last; Node* candidate = LatestProducer(chain, limit);
         limit = candidate) {
      if (CanJoin(*candidate, chain)) {
        chain.TryPrepend({candidate, ToMapStep(graph_, *candidate, target_.isa)});
      }
    }

    std::vector<graph::Operand> operands;
    MapProgram program(chain.Link(operands), kernels_);
    operands.push_back(last.operands.back());
    std::string name;
    int64_t bytes = 0;
    for (const Member& member : chain.members()) {
      name += (name.empty() ? "" : " + ") + member.node->op->name();
      bytes += int64_t{chain.count()} * ElementSize(member.node->operands[0]) * 3;
      member.node->op = nullptr;
    }
    const int32_t tasks = std::min(StreamingThreads(bytes, target_), program.tiles());
    last.operands = std::move(operands);
    Replace(last, {.name = "Vector " + name, .parallel = tasks > 1},
            [program = std::move(program), tasks](void* const* pointers, ThreadPool* pool) {
              if (program.tiles() == 1) return program.RunOnlyTile(pointers);
              if (tasks == 1) return program.Run(pointers, 0, program.tiles());
              ParallelFor(pool, tasks, [&](int32_t task, int /*thread*/) {
                program.Run(pointers, ShareStart(program.tiles(), task, tasks),
                            ShareStart(program.tiles(), task + 1, tasks));
              });
            });
  }

 private:
  // The last node before `limit` that makes an input of the chain.
  Node* LatestProducer(const Chain& chain, const Node* limit) const {
    Node* latest = nullptr;
    for (const Member& member : chain.members()) {
      for (int i = 0; i < member.step.inputs; ++i) {
        Node* producer = uses_.Producer(member.node->operands[i]);
        if (producer == nullptr || producer >= limit) continue;
        if (latest == nullptr || producer > latest) latest = producer;
      }
    }
    return latest;
  }

  // Joining moves a node to the end of the chain.
  bool CanJoin(const Node& node, const Chain& chain) const {
    const graph::Operand& result = node.operands.back();
    const Node* last = chain.members().back().node;
    const auto reads_all_in_chain = [&](const Node* reader) {
      return chain.Has(reader) && std::ranges::all_of(reader->operands, [&](const auto& operand) {
               return operand.buffer != result.buffer ||
                      (graph_.IsWhole(operand) && operand.count() == result.count());
             });
    };
    const auto changes = [&](const graph::Operand& operand) {
      return graph_.buffer(operand).overwritten;
    };
    return IsTunedElementwise(graph_, node) && std::ranges::none_of(node.operands, changes) &&
           std::ranges::all_of(uses_.readers(result), reads_all_in_chain) &&
           regions_[&node - graph_.nodes.data()] == regions_[last - graph_.nodes.data()];
  }

  graph::Graph& graph_;
  const graph::Uses uses_;
  Target target_;
  const simd::MapKernels& kernels_;
  std::vector<int> regions_;
};

}  // namespace

void TuneSelects(graph::Graph& graph, Target target) {
  const auto& kernels = simd::KernelsFor<simd::MapKernels>(target.isa);
  const auto tune = [](Node& node, const auto* select, auto kernel) {
    if (select == nullptr || select->run != 1) return;
    Replace(node, {"Vector " + node.op->name()},
            [select = *select, kernel](void* const* operands, ThreadPool*) {
              kernel(select, operands);
            });
  };
  for (Node& node : graph.nodes) {
    tune(node, node.As<portable::Select<uint8_t>>(), kernels.select_bytes);
    tune(node, node.As<portable::Select<uint32_t>>(), kernels.select_words);
  }
}

void TuneElementwise(graph::Graph& graph, Target target) {
  Chainer chainer(graph, target);
  std::vector<Node*> chains;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!IsTunedElementwise(graph, *node)) continue;
    chainer.Tune(*node);
    chains.push_back(&*node);
  }
  std::ranges::reverse(chains);
  WorkInPlace(graph, chains);
  passes::RemoveDeadNodes(graph);
}

}  // namespace twite::cpu
