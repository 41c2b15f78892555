#include "memory/placement.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <tuple>

#include "base/math.h"

namespace twite::memory {
namespace {

// Of offsets. Both ends are allowed in a gap, and both are excluded from an obstacle.
struct Range {
  int64_t low;
  int64_t high;
};

class Search {
 public:
  Search(std::span<const Block> blocks, std::span<const size_t> regions)
      : blocks_(blocks), regions_(regions), order_(blocks.size()), places_(blocks.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::erase_if(order_, [&](int i) { return blocks[i].bytes == 0; });
    std::ranges::stable_sort(order_, [&](int a, int b) {
      return std::tuple(blocks[a].first_step, blocks[b].last_step, blocks[b].bytes) <
             std::tuple(blocks[b].first_step, blocks[a].last_step, blocks[a].bytes);
    });
    std::vector<int> alive;
    for (int depth = 0; depth < std::ssize(order_); ++depth) {
      std::erase_if(alive, [&](int other) { return at(other).last_step < at(depth).first_step; });
      neighbours_.push_back(alive);
      alive.push_back(depth);
    }
  }

  // Depth first. At a dead end it returns to the latest block that had a part in it.
  std::optional<std::vector<Place>> Run() {
    std::vector<std::vector<Place>> untried(order_.size());
    std::vector<std::vector<int>> culprits(order_.size());
    int64_t budget = 4000 + 8 * std::ssize(order_);
    for (int depth = 0; depth < std::ssize(order_); ++depth) {
      untried[depth] = Candidates(depth);
      culprits[depth] = neighbours_[depth];
      while (untried[depth].empty()) {
        std::vector<int> blamed = std::move(culprits[depth]);
        if (blamed.empty()) return std::nullopt;
        depth = blamed.back();
        blamed.pop_back();
        std::vector<int> merged;
        std::ranges::set_union(blamed, culprits[depth], std::back_inserter(merged));
        culprits[depth] = std::move(merged);
      }
      if (--budget < 0) return std::nullopt;
      places_[order_[depth]] = untried[depth].back();
      untried[depth].pop_back();
    }
    return places_;
  }

 private:
  const Block& at(int depth) const { return blocks_[order_[depth]]; }

  std::vector<Range> Obstacles(int depth, int region) const {
    const Block& block = at(depth);
    const auto bytes = static_cast<int64_t>(block.bytes);
    std::vector<Range> obstacles;
    for (const int other : neighbours_[depth]) {
      const Place& place = places_[order_[other]];
      if (place.region != region) continue;
      const auto begin = static_cast<int64_t>(place.offset);
      const int64_t end = begin + static_cast<int64_t>(at(other).bytes);
      if (order_[other] != block.overlap.partner) {
        obstacles.push_back({begin - bytes, end});
      } else if (block.overlap.identical) {
        obstacles.push_back({begin - bytes, begin});
        obstacles.push_back({begin, end});
      } else {
        obstacles.push_back({begin - static_cast<int64_t>(block.overlap.lead),
                             end + static_cast<int64_t>(block.overlap.lag) - bytes});
      }
    }
    std::ranges::sort(obstacles, {}, &Range::low);
    return obstacles;
  }

  // The ends of each gap, those nearest to an end of the region first: they split no free space.
  std::vector<int64_t> Offsets(int depth, int region) const {
    const int64_t top =
        static_cast<int64_t>(regions_[region] / kDeviceAlignment * kDeviceAlignment) -
        static_cast<int64_t>(at(depth).bytes);
    std::vector<int64_t> offsets;
    int64_t low = 0;
    const auto add_gap = [&](int64_t high) {
      if (low <= high) offsets.push_back(low);
      if (low < high) offsets.push_back(high);
    };
    for (const Range& obstacle : Obstacles(depth, region)) {
      add_gap(std::min(obstacle.low, top));
      low = std::max(low, obstacle.high);
    }
    add_gap(top);
    std::ranges::stable_sort(offsets, {}, [&](int64_t at) { return std::min(at, top - at); });
    return offsets;
  }

  // The best comes last.
  std::vector<Place> Candidates(int depth) const {
    std::vector<Place> candidates;
    const int count = static_cast<int>(regions_.size());
    for (int turn = 0; turn < count; ++turn) {
      const int region = at(depth).cold ? count - 1 - turn : turn;
      for (const int64_t offset : Offsets(depth, region)) {
        candidates.push_back({region, static_cast<size_t>(offset)});
      }
    }
    std::ranges::reverse(candidates);
    return candidates;
  }

  std::span<const Block> blocks_;
  std::span<const size_t> regions_;
  std::vector<int> order_;                    // The block to place at each depth.
  std::vector<std::vector<int>> neighbours_;  // By depth: the lesser depths that live with it.
  std::vector<Place> places_;
};

ArenaLayout WithoutOverlaps(std::span<const Block> blocks) {
  return PlanArena(std::vector<BufferLifetime>(blocks.begin(), blocks.end()), kDeviceAlignment);
}

}  // namespace

std::optional<std::vector<Place>> Fit(std::span<const Block> blocks,
                                      std::span<const size_t> regions) {
  const ArenaLayout plain = WithoutOverlaps(blocks);
  if (plain.bytes <= regions[0]) {
    std::vector<Place> places;
    for (const size_t offset : plain.offsets) places.push_back({0, offset});
    return places;
  }
  for (size_t used = 1; used <= regions.size(); ++used) {
    if (auto places = Search(blocks, regions.first(used)).Run()) return places;
  }
  return std::nullopt;
}

ArenaLayout FitTightly(std::span<const Block> blocks, size_t at_least) {
  ArenaLayout best = WithoutOverlaps(blocks);
  size_t low = RoundUp(at_least, kDeviceAlignment);
  // The bound is often reached, so it is tried first; then bisect, to within half a percent.
  for (size_t size = low; low + low / 200 < best.bytes;
       size = (low + best.bytes) / 2 / kDeviceAlignment * kDeviceAlignment) {
    if (const auto places = Search(blocks, std::span(&size, 1)).Run()) {
      std::ranges::transform(*places, best.offsets.begin(), &Place::offset);
      best.bytes = size;
    } else {
      low = size + kDeviceAlignment;
    }
  }
  return best;
}

}  // namespace twite::memory
