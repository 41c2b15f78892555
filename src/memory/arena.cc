#include "memory/arena.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/math.h"

namespace twite::memory {
namespace {

// Placed buffers are filed under the periods that they live in, so that finding a buffer's
// neighbours does not take longer as the model grows.
constexpr size_t kStepsPerPeriod = 32;

// If thousands are alive at once, the search is quadratic all the same. Once it has looked at this
// many neighbours, the smaller buffers that are left get bytes of their own.
constexpr size_t kSearchPerBuffer = 256;
constexpr size_t kSpareSearch = size_t{1} << 21;

struct Placed {
  size_t begin;
  size_t end;
  const BufferLifetime* lifetime;
};

size_t LowestGap(std::vector<Placed>& neighbours, size_t bytes) {
  std::ranges::sort(neighbours, {}, &Placed::begin);
  size_t offset = 0;
  for (const Placed& neighbour : neighbours) {
    if (offset + bytes <= neighbour.begin) break;
    offset = std::max(offset, neighbour.end);
  }
  return offset;
}

}  // namespace

ArenaLayout PlanArena(std::span<const BufferLifetime> buffers, size_t alignment) {
  std::vector<size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return buffers[i].bytes; });

  ArenaLayout layout = {std::vector<size_t>(buffers.size())};
  std::vector<std::vector<Placed>> periods;
  std::vector<Placed> neighbours;
  size_t searched = 0;
  for (const size_t index : order) {
    const BufferLifetime& buffer = buffers[index];
    if (buffer.bytes == 0) break;
    const size_t bytes = RoundUp(buffer.bytes, alignment);
    if (searched > kSearchPerBuffer * buffers.size() + kSpareSearch) {
      layout.offsets[index] = layout.bytes;
      layout.bytes += bytes;
      continue;
    }
    const size_t first = buffer.first_step / kStepsPerPeriod;
    const size_t last = buffer.last_step / kStepsPerPeriod;
    periods.resize(std::max(periods.size(), last + 1));

    neighbours.clear();
    for (size_t period = first; period <= last; ++period) {
      searched += 1 + periods[period].size();
      for (const Placed& other : periods[period]) {
        const size_t shared_from = std::max(other.lifetime->first_step, buffer.first_step);
        if (shared_from <= std::min(other.lifetime->last_step, buffer.last_step) &&
            shared_from / kStepsPerPeriod == period) {
          neighbours.push_back(other);
        }
      }
    }
    const size_t offset = LowestGap(neighbours, bytes);
    for (size_t period = first; period <= last; ++period) {
      periods[period].push_back({offset, offset + bytes, &buffer});
    }
    layout.offsets[index] = offset;
    layout.bytes = std::max(layout.bytes, offset + bytes);
  }
  return layout;
}

ArenaLayout PlanArenaForThreads(std::span<const BufferLifetime> buffers, size_t alignment) {
  std::vector<size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return buffers[i].first_step; });

  ArenaLayout layout = {std::vector<size_t>(buffers.size())};
  // For each size, the offsets of its places by the last step that uses them.
  std::map<size_t, std::multimap<size_t, size_t>> places;
  for (const size_t index : order) {
    const BufferLifetime& buffer = buffers[index];
    if (buffer.bytes == 0) continue;
    std::multimap<size_t, size_t>& alike = places[buffer.bytes];
    if (auto place = alike.lower_bound(buffer.first_step); place != alike.begin()) {
      layout.offsets[index] = (--place)->second;
      alike.erase(place);
    } else {
      layout.offsets[index] = layout.bytes;
      layout.bytes += RoundUp(buffer.bytes, alignment);
    }
    alike.emplace(buffer.last_step, layout.offsets[index]);
  }
  // Beyond the size of a last-level cache, lines do not stay with a core anyway.
  constexpr size_t kSpareBytes = 16 << 20;
  ArenaLayout tight = PlanArena(buffers, alignment);
  return layout.bytes <= tight.bytes + kSpareBytes ? layout : tight;
}

}  // namespace twite::memory
