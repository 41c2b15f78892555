// Fits blocks into regions of given sizes, where an output may overlap the input that it replaces.
//
// A chain of such layers fits best when it swings from one end of memory to the other, which no
// greedy order finds. So this searches, in order of time, over the two ends of each gap.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "memory/arena.h"

namespace twite::memory {

// Of every block and region on a microcontroller.
inline constexpr size_t kDeviceAlignment = 8;

// How a block may share bytes with one that began earlier.
struct Overlap {
  int partner = -1;
  bool identical = false;  // If so, only by having the same address.
  size_t lead = 0;         // Otherwise by starting at least this far below the partner's start,
  size_t lag = 0;          // or by ending at least this far above its end.
};

// Sizes and distances are multiples of kDeviceAlignment.
struct Block : BufferLifetime {
  Overlap overlap;
  bool cold = false;  // Seldom touched, so it tries the last region first.
};

struct Place {
  int region = 0;
  size_t offset = 0;
};

// Prefers earlier regions. The search is bounded, so it may miss a fit; it is deterministic.
std::optional<std::vector<Place>> Fit(std::span<const Block> blocks,
                                      std::span<const size_t> regions);

// In one region, as small as can be found. No fit is sought below `at_least`.
ArenaLayout FitTightly(std::span<const Block> blocks, size_t at_least);

}  // namespace twite::memory
