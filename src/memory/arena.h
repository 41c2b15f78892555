// Places buffers in one arena. It sees only sizes and lifetimes.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace twite::memory {

// A lifetime includes its first and its last step.
struct BufferLifetime {
  size_t bytes = 0;
  size_t first_step = 0;
  size_t last_step = 0;
};

struct ArenaLayout {
  std::vector<size_t> offsets;  // One for each buffer.
  size_t bytes = 0;
};

// Two buffers share bytes only if no step uses both. Large ones go first, as they are the hardest
// to fit. The result need not be minimal, but equal inputs give equal offsets.
ArenaLayout PlanArena(std::span<const BufferLifetime> buffers, size_t alignment);

// The same for steps that threads share. Only buffers of one size share bytes, so that each byte
// stays with one thread: taking a line from another core's cache is much slower than a miss. It
// gives that up if it would take far more memory.
ArenaLayout PlanArenaForThreads(std::span<const BufferLifetime> buffers, size_t alignment);

}  // namespace twite::memory
