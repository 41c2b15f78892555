// Neighbouring nodes that each work on rows separately, as those of attention and of a
// normalisation do, run together on one band of rows at a time. What passes between them then stays
// in the cache and takes no room in the arena, and the threads share the bands.
//
// The nodes for one band are a small graph of their own, which is tuned like any other.
#include <algorithm>
#include <map>
#include <numeric>

#include "backends/cpu/dense/matmul.h"
#include "backends/cpu/math/map_program.h"
#include "backends/cpu/math/rows.h"
#include "backends/cpu/math/tune_math.h"
#include "backends/cpu/tuned_op.h"
#include "base/math.h"
#include "graph/insertions.h"
#include "graph/uses.h"
#include "passes/lifetimes.h"
#include "passes/passes.h"

namespace twite::cpu {
namespace {

using graph::Node;

// Of the widest value in a band. Less, and the steps that give one number for a row cost too much.
constexpr int64_t kBandBytes = 64 << 10;
// With less than this for each, threads do not pay.
constexpr int64_t kThreadBytes = 12 << 10;
// A multiple of every tile's height.
constexpr int32_t kRowStep = 24;
constexpr size_t kMaxMembers = 48;
// How far apart two members may be.
constexpr ptrdiff_t kMaxGap = 64;

struct Member {
  Node* node;
  RowWise rows;
};

struct Group {
  int32_t rows = 0;
  int32_t period = 0;
  std::vector<Member> members;

  bool Writes(const graph::Value& value) const {
    return value.present() && std::ranges::any_of(members, [&](const Member& member) {
             return member.node->operands.back().buffer == value.buffer;
           });
  }
  bool Has(const Node* node) const { return std::ranges::count(members, node, &Member::node) > 0; }
};

class Grouper {
 public:
  explicit Grouper(graph::Graph& graph)
      : graph_(graph), uses_(graph), regions_(graph::Regions(graph)), next_(graph.nodes.data()) {}

  const graph::Uses& uses() const { return uses_; }

  // The group runs where its last member was, so it ends before any other reader of its results.
  Group Around(Node& seed) {
    Group group = {SeedRows(graph_, seed)};
    group.period = group.rows;
    if (&seed < next_ || group.rows < 2 || !Join(group, seed, false)) return {};
    while (Node* producer = Feeder(*group.members[0].node, seed)) {
      if (!Join(group, *producer, true)) break;
    }
    for (Node* node = &seed + 1; node <= &graph_.nodes.back() && Region(*node) == Region(seed) &&
                                 node - group.members.back().node < kMaxGap;
         ++node) {
      const auto reads_group = [&](const graph::Operand& operand) {
        return !operand.written && group.Writes(operand);
      };
      if (std::ranges::any_of(node->operands, reads_group) && !Join(group, *node, false)) break;
    }
    next_ = group.members.back().node + 1;
    return group;
  }

 private:
  int Region(const Node& node) const { return regions_[&node - graph_.nodes.data()]; }

  // The producer of the node's largest input, if nothing else reads that before the seed.
  Node* Feeder(const Node& node, const Node& seed) const {
    const auto size = [&](const graph::Operand& operand) {
      return operand.written || uses_.Producer(operand) == nullptr ? 0 : operand.bytes();
    };
    const graph::Value& input = *std::ranges::max_element(node.operands, {}, size);
    Node* const producer = uses_.Producer(input);
    const auto in_time = [&](const Node* reader) { return reader == &node || reader >= &seed; };
    const bool free = producer != nullptr && producer != &node && producer >= next_ &&
                      std::ranges::all_of(uses_.readers(input), in_time) &&
                      Region(*producer) == Region(node);
    return free && AsProduct(node) == nullptr ? producer : nullptr;
  }

  // Whether `reader` takes from `writer` only the rows that it is making.
  bool Follows(const Member& reader, const Member& writer) const {
    const graph::Value& result = writer.node->operands.back();
    for (size_t i = 0; i + 1 < reader.node->operands.size(); ++i) {
      const graph::Operand& operand = reader.node->operands[i];
      if (operand.buffer != result.buffer) continue;
      if (uses_.Producer(result) == nullptr || !graph_.IsWhole(operand) ||
          !reader.rows.operands[i].in_order || !writer.rows.operands.back().in_order) {
        return false;
      }
    }
    return true;
  }

  bool Join(Group& group, Node& node, bool first) const {
    const auto changes = [&](const graph::Value& value) {
      return value.present() && graph_.buffer(value).overwritten;
    };
    std::optional<RowWise> rows = AsRowWise(graph_, node, group.rows);
    if (!rows || group.members.size() == kMaxMembers ||
        std::ranges::any_of(node.operands, changes)) {
      return false;
    }
    Member member = {&node, *std::move(rows)};
    const int32_t period = std::gcd(group.period, member.rows.period);
    const auto in_step = [&](const Member& other) {
      return first ? Follows(other, member) : Follows(member, other);
    };
    if (period < std::min(group.rows, 8) || !std::ranges::all_of(group.members, in_step))
      return false;
    group.period = period;
    group.members.insert(first ? group.members.begin() : group.members.end(), std::move(member));
    return true;
  }

  graph::Graph& graph_;
  const graph::Uses uses_;
  std::vector<int> regions_;
  const Node* next_;  // Earlier nodes are settled.
};

// An operand of the whole group.
struct Port {
  graph::Operand operand;
  RowOperand rows;
};

// The steps for a band of one height.
class BandSteps {
 public:
  static constexpr size_t kMaxOperands = kMaxChainInputs + 1;

  BandSteps() = default;
  // Its first buffers stand for the ports.
  BandSteps(const graph::Graph& band, size_t ports) : ports_(static_cast<graph::BufferId>(ports)) {
    const memory::ArenaLayout arena = memory::PlanArena(passes::Lifetimes(band), kAlignment);
    // Tuned kernels may read a vector past the end of a temporary.
    scratch_bytes_ = RoundUp(arena.bytes, kAlignment) + kAlignment;
    for (const Node& node : band.nodes) {
      Step& step = steps_.emplace_back(Step{node.op});
      for (const graph::Operand& operand : node.operands) {
        Place& place = step.places.emplace_back(Place{operand.buffer, operand.offset});
        if (operand.buffer < ports_) continue;
        if (band.IsConstant(operand)) {
          place.fixed = constants_.emplace_back(band.Lazy(operand)).data();
        } else {
          place.offset += arena.offsets[operand.buffer];
        }
      }
    }
  }

  size_t scratch_bytes() const { return scratch_bytes_; }

  std::string Names() const {
    std::string names;
    for (const Step& step : steps_) names += (names.empty() ? "" : ", ") + step.op->name();
    return names;
  }

  void Run(void* const* ports, const ptrdiff_t* starts, std::byte* scratch) const {
    graph::RunContext context;
    void* operands[kMaxOperands];
    for (const Step& step : steps_) {
      void** operand = operands;
      for (const auto& [buffer, offset, fixed] : step.places) {
        if (fixed != nullptr || buffer < 0) {
          *operand++ = const_cast<std::byte*>(fixed);
        } else if (buffer < ports_) {
          *operand++ = static_cast<std::byte*>(ports[buffer]) + starts[buffer] + offset;
        } else {
          *operand++ = scratch + offset;
        }
      }
      step.op->Run(operands, context);
    }
  }

 private:
  struct Place {
    graph::BufferId buffer;
    size_t offset;
    const std::byte* fixed = nullptr;
  };
  struct Step {
    std::shared_ptr<const graph::Op> op;
    std::vector<Place> places;
  };

  graph::BufferId ports_ = 0;
  std::vector<Step> steps_;
  std::vector<SharedBytes> constants_;
  size_t scratch_bytes_ = 0;
};

// The operands are the ports, then the scratch.
struct BandProgram {
  BandSteps whole;
  BandSteps last;  // Of each period, if it is shorter.
  int32_t bands = 0;
  int32_t bands_per_period = 0;
  bool ragged = false;
  size_t ports = 0;
  std::vector<ptrdiff_t> starts;  // For each band, of each port.

  size_t scratch_bytes() const { return std::max(whole.scratch_bytes(), last.scratch_bytes()); }

  void operator()(void* const* operands, ThreadPool* pool) const {
    ParallelFor(pool, bands, [&](int32_t band, int thread) {
      const BandSteps& steps = ragged && (band + 1) % bands_per_period == 0 ? last : whole;
      steps.Run(operands, &starts[band * ports],
                static_cast<std::byte*>(operands[ports]) + thread * scratch_bytes());
    });
  }
};

class Bander {
 public:
  Bander(graph::Graph& graph, const graph::Uses& uses, const Group& group, Target target)
      : graph_(graph), uses_(uses), group_(group), target_(target) {}

  void Install(graph::Insertions& insertions) {
    const int32_t height = ChooseHeight();
    if (height >= group_.rows) return;
    int64_t multiply_accumulates = 0;
    bool integer = false;
    for (const Member& member : group_.members) {
      multiply_accumulates += member.node->op->multiply_accumulates();
      if (AsProduct(*member.node)) {
        integer = MultipliesIntegers(*member.node);
        insertions.Before(*group_.members.back().node, PackAhead(graph_, *member.node, target_));
      }
      AddPorts(member);
    }
    BandProgram program = {.whole = StepsFor(height), .ports = ports_.size()};
    program.ragged = group_.period % height != 0;
    if (program.ragged) program.last = StepsFor(group_.period % height);
    program.bands_per_period = DivideRoundingUp(group_.period, height);
    program.bands = group_.rows / group_.period * program.bands_per_period;
    for (int32_t band = 0; band < program.bands; ++band) {
      const int32_t row = band / program.bands_per_period * group_.period +
                          band % program.bands_per_period * height;
      for (const Port& port : ports_) program.starts.push_back(port.rows.start(row));
    }

    for (const Member& member : group_.members) member.node->op = nullptr;
    Node& last = *group_.members.back().node;
    last.operands.clear();
    for (const Port& port : ports_) last.operands.push_back(port.operand);
    last.operands.push_back(
        graph::Writing(graph_.AddScratch(program.scratch_bytes() * target_.threads)));
    KernelFacts facts = {"bands of " + program.whole.Names(), multiply_accumulates,
                         target_.threads > 1, integer};
    Replace(last, std::move(facts), std::move(program));
  }

 private:
  int32_t ChooseHeight() const {
    int64_t widest = 1;
    bool multiplies = false;
    for (const Member& member : group_.members) {
      multiplies |= AsProduct(*member.node) != nullptr;
      for (const RowOperand& rows : member.rows.operands) {
        if (rows.in_order) widest = std::max(widest, rows.start(1));
      }
    }
    const int64_t step = multiplies ? kRowStep : 4;
    const int64_t shares =
        std::clamp<int64_t>(widest * group_.rows / kThreadBytes, 1, target_.threads);
    const int64_t most = std::max(kBandBytes / widest, step);
    int64_t bands = DivideRoundingUp<int64_t>(group_.period, most);
    if (group_.period == group_.rows) bands = RoundUp(bands, shares);
    const int64_t height = RoundUp(DivideRoundingUp<int64_t>(group_.period, bands), step);
    // Small matrices gain nothing from going one at a time.
    if (widest * group_.rows <= kBandBytes && shares == 1) return group_.rows;
    return static_cast<int32_t>(std::min<int64_t>(height, group_.period));
  }

  bool StaysInside(const graph::Value& result) const {
    return uses_.Producer(result) != nullptr &&
           std::ranges::all_of(uses_.readers(result), [&](Node* node) { return group_.Has(node); });
  }

  void AddPorts(const Member& member) {
    for (size_t i = 0; i < member.node->operands.size(); ++i) {
      const graph::Operand& operand = member.node->operands[i];
      const RowOperand& rows = member.rows.operands[i];
      if (!rows.start || (operand.written ? StaysInside(operand) : group_.Writes(operand)))
        continue;
      port_of_[&operand] = static_cast<graph::BufferId>(ports_.size());
      ports_.push_back({operand, rows});
    }
  }

  BandSteps StepsFor(int32_t height) const {
    graph::Graph band;
    for (const Port& port : ports_) {
      band.buffers.push_back(
          {port.operand.written ? graph::Storage::kOutput : graph::Storage::kInput});
    }
    std::map<graph::BufferId, graph::BufferId> results;
    for (const Member& member : group_.members) {
      Node node = *member.node;
      for (size_t i = 0; i < node.operands.size(); ++i) {
        const graph::Operand& original = member.node->operands[i];
        graph::Operand& operand = node.operands[i];
        const RowOperand& rows = member.rows.operands[i];
        operand.offset = 0;
        if (rows.in_order) {
          operand.shape = {height, static_cast<int32_t>(original.count() / group_.rows)};
        }
        if (const auto port = port_of_.find(&original); port != port_of_.end()) {
          operand.buffer = port->second;
        } else if (graph_.IsConstant(original)) {
          operand.buffer = band.AddConstant(original, graph_.Lazy(original)).buffer;
        } else if (rows.start) {
          operand.buffer =
              operand.written ? band.AddTemporary(operand).buffer : results[original.buffer];
        }
        if (operand.written) results[original.buffer] = operand.buffer;
      }
      member.rows.narrow(band, node, height);
      band.nodes.push_back(std::move(node));
    }
    TuneSelects(band, {target_.isa});
    TuneReductions(band, {target_.isa});
    TuneElementwise(band, {target_.isa});
    return {band, ports_.size()};
  }

  graph::Graph& graph_;
  const graph::Uses& uses_;
  const Group& group_;
  Target target_;
  std::vector<Port> ports_;
  std::map<const graph::Operand*, graph::BufferId> port_of_;
};

}  // namespace

void TuneBands(graph::Graph& graph, Target target) {
  const auto is_seed = [&](const Node& node) { return SeedRows(graph, node) > 1; };
  if (std::ranges::none_of(graph.nodes, is_seed)) return;
  passes::RemoveDeadNodes(graph);
  Grouper grouper(graph);
  std::vector<Group> groups;
  for (Node& node : graph.nodes) {
    if (Group group = grouper.Around(node); group.members.size() > 1)
      groups.push_back(std::move(group));
  }
  graph::Insertions insertions;
  for (const Group& group : groups)
    Bander(graph, grouper.uses(), group, target).Install(insertions);
  std::move(insertions).Apply(graph);
}

}  // namespace twite::cpu
