#include "backends/partition.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace twite::backends {
namespace {

using Indices = std::vector<size_t>;

TEST(Partition, JoinsClaimsAcrossAnIndependentNode) {
  const std::vector<PartitionNode> nodes = {{true}, {false}, {true, {0}}, {true, {1, 2}}};
  const std::vector<NodeGroup> groups = Partition(nodes);
  ASSERT_EQ(groups.size(), 2);
  EXPECT_EQ(groups[0].nodes, Indices({1}));
  EXPECT_EQ(groups[1].nodes, Indices({0, 2, 3}));
  EXPECT_TRUE(Partition({}).empty());
}

// A path that enters the back end n times needs n pieces, so the longest is a lower bound.
TEST(Partition, KeepsOrderAndMeetsTheLowerBound) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<PartitionNode> nodes(1 + random() % 24);
    std::vector<Indices> before(nodes.size());
    std::vector<int> entries(nodes.size());
    for (size_t i = 0; i < nodes.size(); ++i) {
      nodes[i] = {.claimed = random() % 3 != 0, .barrier = random() % 12 == 0};
      entries[i] = nodes[i].claimed ? 1 : 0;
      for (size_t j = 0; j < i; ++j) {
        const bool depends = random() % 5 == 0;
        if (depends) nodes[i].after.push_back(j);
        if (!depends && !nodes[i].barrier && !nodes[j].barrier) continue;
        before[i].push_back(j);
        const bool enters = nodes[i].claimed && !nodes[j].claimed;
        entries[i] = std::max(entries[i], entries[j] + (enters ? 1 : 0));
      }
    }
    std::vector<bool> done(nodes.size());
    int pieces = 0;
    for (const NodeGroup& group : Partition(nodes)) {
      pieces += group.claimed ? 1 : 0;
      for (const size_t i : group.nodes) {
        EXPECT_EQ(nodes[i].claimed, group.claimed);
        for (const size_t j : before[i]) EXPECT_TRUE(done[j]) << "trial " << trial;
        done[i] = true;
      }
    }
    EXPECT_EQ(std::ranges::count(done, false), 0);
    EXPECT_EQ(pieces, std::ranges::max(entries)) << "trial " << trial;
  }
}

}  // namespace
}  // namespace twite::backends
