// The pass that hands a back end its share of the core graph.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "graph/resident.h"

namespace twite::backends {

// Where one node went.
struct Placement {
  graph::Origin origin;
  std::string kernel;
  int64_t multiply_accumulates = 0;
  int piece = -1;      // -1 is the CPU.
  std::string reason;  // Why the CPU.
};

// The node that a piece becomes. Its first operands are the piece's edges.
class PieceOp final : public graph::ResidentOp {
 public:
  PieceOp(Backend& backend, Piece piece, size_t operand_count);

  const std::shared_ptr<const Executable>& executable() const { return executable_; }
  size_t edge_count() const { return edge_count_; }
  size_t node_count() const { return node_count_; }

  portable::Fault Run(void* const* operands, graph::RunContext& context) const override;
  std::string name() const override { return name_; }
  int64_t multiply_accumulates() const override { return multiply_accumulates_; }
  bool tuned() const override { return true; }
  const std::string& identity() const override { return identity_; }
  std::shared_ptr<graph::Resident> MakeResident() const override;

 private:
  std::string name_;
  std::string identity_;
  size_t node_count_;
  size_t edge_count_;
  size_t operand_count_;
  int64_t multiply_accumulates_ = 0;
  std::shared_ptr<const Executable> executable_;
};

// Replaces the nodes that `backend` takes with as few PieceOps as dependencies allow, and says
// where each node went, in their old order. A piece that fails to compile is an error.
std::vector<Placement> Offload(graph::Graph& graph, Backend& backend, const CacheAccess& cache);

}  // namespace twite::backends
