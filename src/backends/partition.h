// Splits a graph between a back end and the CPU. It sees only dependencies and claims, so it serves
// the core graph and the file's graph alike.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace twite::backends {

struct PartitionNode {
  bool claimed = false;
  std::vector<size_t> after;  // Earlier nodes that must run before this one.
  bool barrier = false;       // No node may move from one side of it to the other.
};

// Nodes that are all claimed or all not, in their first order.
struct NodeGroup {
  bool claimed = false;
  std::vector<size_t> nodes;
};

// Gives the groups in an order that can run, claimed ones alternating with the others. No split has
// fewer claimed groups: there are as many as the worst chain of dependencies enters. Linear time.
std::vector<NodeGroup> Partition(std::span<const PartitionNode> nodes);

}  // namespace twite::backends
