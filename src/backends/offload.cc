#include "backends/offload.h"

#include <algorithm>
#include <atomic>
#include <map>

#include "backends/partition.h"
#include "base/error.h"
#include "base/limits.h"
#include "graph/control.h"
#include "passes/passes.h"

namespace twite::backends {
namespace {

using graph::BufferId;
using graph::Graph;
using graph::Storage;

class PieceResident final : public graph::Resident {
 public:
  explicit PieceResident(std::shared_ptr<const Executable> executable)
      : executable_(std::move(executable)), runner_(executable_->MakeRunner()) {}

  portable::Fault Run(std::span<void* const> edges) {
    status_ = Catch([&] { runner_->Run(edges); });
    return {status_.ok() ? portable::Fault::kNone : portable::Fault::kKernelFailed};
  }

  bool remembers() const override { return false; }
  void Reset() override {}
  std::span<std::byte> memory() override { return {}; }
  bool intact() const override { return true; }
  const char* failure() const override { return status_.message().c_str(); }

 private:
  std::shared_ptr<const Executable> executable_;  // Outlives its runner.
  std::unique_ptr<Runner> runner_;
  Status status_;
};

// Whether a node decides which others run, or has effects that its operands do not show.
bool IsBarrier(const Graph& graph, size_t index) {
  const graph::Node& node = graph.nodes[index];
  const auto advances_state = [&](const graph::Operand& operand) {
    return operand.present() && operand.written && graph.buffer(operand).storage == Storage::kState;
  };
  // The caller of a routine stays right before it.
  const bool before_marker =
      index + 1 < graph.nodes.size() && graph::AsControl(graph.nodes[index + 1]) != nullptr;
  return !node.op->pure() || before_marker || std::ranges::any_of(node.operands, advances_state);
}

// Each buffer's accesses fall into alternating runs of writes and reads, and each follows the run
// before it. Writes to a buffer that is not overwritten touch different parts, so they need no
// order.
void AddDependencies(const Graph& graph, std::vector<PartitionNode>& nodes) {
  struct History {
    bool writing = false;
    std::vector<size_t> previous;
    std::vector<size_t> current;
  };
  std::vector<History> histories(graph.buffers.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (const graph::Operand& operand : graph.nodes[index].operands) {
      if (!operand.present() || graph.IsConstant(operand)) continue;
      History& history = histories[operand.buffer];
      if (operand.written != history.writing ||
          (operand.written && graph.buffer(operand).overwritten)) {
        history.previous = std::exchange(history.current, {});
        history.writing = operand.written;
      }
      for (const size_t earlier : history.previous) {
        if (earlier != index) nodes[index].after.push_back(earlier);
      }
      history.current.push_back(index);
    }
  }
}

struct Accesses {
  size_t reads = 0;
  size_t writes = 0;

  void Add(const graph::Operand& operand) { ++(operand.written ? writes : reads); }
};

// Cuts claimed groups out of a graph.
class Cutter {
 public:
  explicit Cutter(const Graph& graph) : graph_(graph), totals_(graph.buffers.size()) {
    for (const graph::Node& node : graph.nodes) {
      for (const graph::Operand& operand : node.operands) {
        if (operand.present()) totals_[operand.buffer].Add(operand);
      }
    }
  }

  graph::Node Cut(const NodeGroup& group, Backend& backend, const CacheAccess& cache) const {
    Piece piece = {.cache = cache};
    std::map<BufferId, BufferId> renumbered;
    std::vector<Accesses> inside;
    for (const size_t index : group.nodes) {
      for (graph::Operand& operand : piece.graph.nodes.emplace_back(graph_.nodes[index]).operands) {
        if (!operand.present()) continue;
        const auto [entry, is_new] = renumbered.try_emplace(operand.buffer, inside.size());
        if (is_new) {
          piece.graph.buffers.push_back(graph_.buffer(operand));
          inside.emplace_back();
        }
        operand.buffer = entry->second;
        inside[operand.buffer].Add(operand);
      }
    }

    graph::Node node = {.origin = graph_.nodes[group.nodes[0]].origin};
    std::vector<graph::Operand> also_read;
    for (const auto& [outer, inner] : renumbered) {
      graph::Buffer& buffer = piece.graph.buffers[inner];
      const bool others_write = totals_[outer].writes > inside[inner].writes;
      const bool others_read = totals_[outer].reads > inside[inner].reads;
      const bool is_private = buffer.storage == Storage::kTemporary && !buffer.overwritten &&
                              !others_write && !others_read;
      if (is_private || buffer.storage == Storage::kConstant) continue;

      const bool written = inside[inner].writes > 0;
      const bool read = !written || others_write || buffer.overwritten;
      piece.edges.push_back({inner, read, written});
      buffer.storage = written ? Storage::kOutput : Storage::kInput;
      const TensorType bytes = {DataType::kUInt8,
                                {CheckedExtent(static_cast<int64_t>(buffer.bytes))}};
      node.operands.push_back({{bytes, outer}, written});
      if (written && read && inside[inner].reads > 0) also_read.push_back({{bytes, outer}, false});
    }
    node.operands.insert(node.operands.end(), also_read.begin(), also_read.end());
    node.op = std::make_shared<PieceOp>(backend, std::move(piece), node.operands.size());
    return node;
  }

 private:
  const Graph& graph_;
  std::vector<Accesses> totals_;
};

}  // namespace

PieceOp::PieceOp(Backend& backend, Piece piece, size_t operand_count)
    : name_(backend.name()),
      node_count_(piece.graph.nodes.size()),
      edge_count_(piece.edges.size()),
      operand_count_(operand_count) {
  static std::atomic<uint64_t> count;
  identity_ = Format("{} piece {}", name_, count++);
  for (const graph::Node& node : piece.graph.nodes) {
    multiply_accumulates_ += node.op->multiply_accumulates();
  }
  try {
    executable_ = backend.Compile(std::move(piece));
  } catch (const Error& error) {
    throw error.At(name_);
  }
}

portable::Fault PieceOp::Run(void* const* operands, graph::RunContext& /*context*/) const {
  auto* resident = static_cast<graph::Resident*>(operands[operand_count_]);
  return static_cast<PieceResident*>(resident)->Run({operands, edge_count_});
}

std::shared_ptr<graph::Resident> PieceOp::MakeResident() const {
  try {
    return std::make_shared<PieceResident>(executable_);
  } catch (const Error& error) {
    throw error.At(name_);
  }
}

std::vector<Placement> Offload(Graph& graph, Backend& backend, const CacheAccess& cache) {
  std::vector<Placement> placements;
  std::vector<PartitionNode> nodes;
  for (const graph::Node& node : graph.nodes) {
    std::string reason = node.op->pure() ? backend.Decline(graph, node)
                                         : "control flow and custom kernels run on the host";
    nodes.push_back({.claimed = reason.empty(), .barrier = IsBarrier(graph, nodes.size())});
    placements.push_back(
        {node.origin, node.op->name(), node.op->multiply_accumulates(), -1, std::move(reason)});
  }
  AddDependencies(graph, nodes);

  const Cutter cutter(graph);
  std::vector<graph::Node> result;
  int pieces = 0;
  for (const NodeGroup& group : Partition(nodes)) {
    for (const size_t index : group.nodes) {
      if (group.claimed) {
        placements[index].piece = pieces;
      } else {
        result.push_back(graph.nodes[index]);
      }
    }
    if (!group.claimed) continue;
    result.push_back(cutter.Cut(group, backend, cache));
    ++pieces;
  }
  graph.nodes = std::move(result);
  passes::RemoveDeadNodes(graph);  // Frees the weights that only the device needs.
  return placements;
}

}  // namespace twite::backends
