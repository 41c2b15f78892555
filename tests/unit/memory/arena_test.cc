#include "memory/arena.h"

#include <gtest/gtest.h>

#include <random>

namespace twite::memory {
namespace {

TEST(Arena, AChainNeedsRoomForTwoLinks) {
  std::vector<BufferLifetime> chain;
  for (size_t step = 0; step < 100; ++step) chain.push_back({100, step, step + 1});
  EXPECT_EQ(PlanArena(chain, 64).bytes, 256);
  EXPECT_EQ(PlanArena({}, 64).bytes, 0);
}

TEST(Arena, BuffersThatLiveTogetherNeverOverlap) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    // The last is too crowded for the search to finish.
    std::vector<BufferLifetime> buffers(seed == 49 ? 2500 : 80);
    for (BufferLifetime& buffer : buffers) {
      const size_t first = random() % 200;
      buffer = {random() % 5 == 0 ? 0 : random() % 1000, first, first + random() % (1 + 3 * seed)};
    }
    const ArenaLayout layout = PlanArena(buffers, 16);
    for (size_t a = 0; a < buffers.size(); ++a) {
      const size_t end = layout.offsets[a] + buffers[a].bytes;
      ASSERT_EQ(layout.offsets[a] % 16, 0) << "seed " << seed;
      ASSERT_LE(end, layout.bytes) << "seed " << seed;
      for (size_t b = 0; b < a; ++b) {
        const bool together = buffers[a].first_step <= buffers[b].last_step &&
                              buffers[b].first_step <= buffers[a].last_step;
        const bool overlap = std::max(layout.offsets[a], layout.offsets[b]) <
                             std::min(end, layout.offsets[b] + buffers[b].bytes);
        ASSERT_FALSE(together && overlap) << "seed " << seed << ", buffers " << a << " and " << b;
      }
    }
  }
}

}  // namespace
}  // namespace twite::memory
