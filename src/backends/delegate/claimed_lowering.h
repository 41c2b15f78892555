// Lowering a subgraph in which hosted code runs some nodes.
#pragma once

#include <string>

#include "backends/delegate/hosted_graph.h"
#include "ops/claims.h"

namespace twite::delegate {

// Follows each subgraph's plan. Twite's nodes are lowered as ever, so they fuse and are tuned.
class PlannedClaims final : public ops::Claims {
 public:
  explicit PlannedClaims(Environment& environment) : environment_(environment) {}

  bool Covers(int subgraph, int node) const override;
  void LowerNodes(ops::Lowering& lowering, ops::Lowering::Frame& frame) override;

 private:
  Environment& environment_;
};

// Puts the shapes that follow from these inputs in the contexts. What no kernel can work out keeps
// its shape. Gives a node whose shapes depend on the input data, or nothing if there is none.
std::string PropagateShapes(Environment& environment, int subgraph,
                            const std::vector<Shape>& input_shapes,
                            std::span<const KernelRegistration> kernels);

}  // namespace twite::delegate
