// The file graph's side of partitioning: what depends on what, and what crosses each border.
#pragma once

#include <deque>
#include <vector>

#include "backends/delegate/node.h"

namespace twite::delegate {

// Cuts `plan` into pieces, in an order that can run. The nodes of a piece are all claimed or all
// not.
std::vector<Piece> Split(const tflite::Subgraph& file, const std::deque<Node>& nodes,
                         const std::vector<int>& plan, const std::vector<bool>& claimed);

}  // namespace twite::delegate
