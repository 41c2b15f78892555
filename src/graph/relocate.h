// Moving a buffer's contents to a place in another, for passes that drop a copy.
#pragma once

#include <span>

#include "graph/graph.h"

namespace twite::graph {

// Makes `nodes` find at `place` what they found at the start of `buffer`.
inline void Relocate(std::span<Node* const> nodes, BufferId buffer, const Value& place) {
  for (Node* node : nodes) {
    for (Operand& operand : node->operands) {
      if (operand.buffer != buffer) continue;
      operand.buffer = place.buffer;
      operand.offset += place.offset;
    }
  }
}

}  // namespace twite::graph
