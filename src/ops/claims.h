// Code from outside Twite that runs some nodes of the file graph: see backends/delegate/hosting.h.
#pragma once

#include "ops/lowering.h"

namespace twite::ops {

class Claims {
 public:
  Claims() = default;
  Claims(const Claims&) = delete;
  Claims& operator=(const Claims&) = delete;
  virtual ~Claims() = default;

  // Whether the node needs no kernel of Twite's.
  virtual bool Covers(int subgraph, int node) const = 0;

  // Lowers all the nodes of a frame whose inputs are set, in an order of its own.
  virtual void LowerNodes(Lowering& lowering, Lowering::Frame& frame) = 0;
};

}  // namespace twite::ops
