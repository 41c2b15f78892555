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

TEST(Arena, ThreadsReuseOnlyBuffersOfOneSizeWhileThatIsCheap) {
  const auto chain = [](size_t unit) {
    return std::vector<BufferLifetime>{{4 * unit, 0, 0}, {unit, 1, 1}, {4 * unit, 2, 2}};
  };
  EXPECT_EQ(PlanArenaForThreads(chain(64), 64).offsets, (std::vector<size_t>{0, 256, 0}));
  EXPECT_EQ(PlanArenaForThreads(chain(32 << 20), 64).bytes, 128 << 20);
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
    const bool for_threads = seed % 2 == 0;
    if (for_threads) {
      for (BufferLifetime& buffer : buffers) buffer.bytes -= buffer.bytes % 200;
    }
    const ArenaLayout layout = (for_threads ? PlanArenaForThreads : PlanArena)(buffers, 16);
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
