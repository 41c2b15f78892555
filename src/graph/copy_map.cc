#include "graph/copy_map.h"

#include <algorithm>

namespace twite::graph {

using Loop = portable::Copy::Loop;

std::vector<Loop> LoopsOf(const portable::Copy& copy) {
  std::vector<Loop> loops(copy.loops, copy.loops + copy.rank);
  if (copy.run > 1) loops.push_back({copy.run, 1, 1});
  std::ranges::reverse(loops);
  return loops;
}

namespace {

bool WritesInOrder(const std::vector<Loop>& loops) {
  int64_t weight = 1;
  for (const Loop& loop : loops) {
    if (loop.output_stride != weight) return false;
    weight *= loop.extent;
  }
  return true;
}

}  // namespace

std::optional<CopyMap> CopyMap::Of(const Node* node) {
  const auto* copy = node != nullptr ? node->As<portable::Copy>() : nullptr;
  if (copy == nullptr) return std::nullopt;
  CopyMap map;
  map.digits_ = LoopsOf(*copy);
  if (!WritesInOrder(map.digits_)) return std::nullopt;
  return map;
}

int32_t CopyMap::count() const {
  return digits_.empty() ? 1 : digits_.back().extent * digits_.back().output_stride;
}

int64_t CopyMap::Source(int64_t place) const {
  int64_t source = 0;
  for (const Loop& digit : digits_) {
    source += place / digit.output_stride % digit.extent * digit.input_stride;
  }
  return source;
}

std::optional<int32_t> CopyMap::Stride(int64_t inner, int32_t extent) const {
  if (extent == 1) return 0;
  for (const Loop& digit : digits_) {
    const int64_t end = int64_t{digit.output_stride} * digit.extent;
    if (inner >= end) continue;
    if (inner % digit.output_stride != 0 || end % (inner * extent) != 0) break;
    return static_cast<int32_t>(inner / digit.output_stride * digit.input_stride);
  }
  return std::nullopt;
}

std::optional<CopyMap> CopyMap::Inverse() const {
  CopyMap inverse = *this;
  for (Loop& digit : inverse.digits_) std::swap(digit.input_stride, digit.output_stride);
  std::ranges::sort(inverse.digits_, {}, &Loop::output_stride);
  if (!WritesInOrder(inverse.digits_)) return std::nullopt;
  return inverse;
}

}  // namespace twite::graph
