#include "backends/partition.h"

#include <algorithm>

namespace twite::backends {

// Odd rounds are the back end's. Each node goes into the earliest round of its own side that its
// dependencies allow, so a round is opened only when some chain forces it.
std::vector<NodeGroup> Partition(std::span<const PartitionNode> nodes) {
  std::vector<NodeGroup> groups;
  std::vector<size_t> rounds(nodes.size());
  size_t floor = 0;  // The round of the last barrier.
  size_t latest = 0;
  for (size_t index = 0; index < nodes.size(); ++index) {
    const PartitionNode& node = nodes[index];
    size_t round = node.barrier ? latest : floor;
    for (const size_t earlier : node.after) round = std::max(round, rounds[earlier]);
    if ((round % 2 == 1) != node.claimed) ++round;
    rounds[index] = round;
    latest = std::max(latest, round);
    if (node.barrier) floor = round;
    groups.resize(latest + 1);
    groups[round].claimed = node.claimed;
    groups[round].nodes.push_back(index);
  }
  std::erase_if(groups, [](const NodeGroup& group) { return group.nodes.empty(); });
  return groups;
}

}  // namespace twite::backends
