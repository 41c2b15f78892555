#include "base/limits.h"

#include <algorithm>

#include "base/error.h"
#include "base/memory_budget.h"

namespace twite {

void CheckLimits(const Limits& limits) {
  const auto require_at_most = [](std::string_view name, uint64_t limit, uint64_t most) {
    if (limit <= most) return;
    Fail(StatusCode::kInvalidArgument, "the limit {} is {}; it can be at most {}", name, limit,
         most);
  };
  require_at_most("rank", limits.rank, kMaxRank);
  require_at_most("nesting", limits.nesting, kMaxNesting);
  require_at_most("operators", limits.operators, INT32_MAX);
}

void CheckLimit(std::string_view what, uint64_t found, std::string_view name, uint64_t limit) {
  if (found > limit) Unsupported("found {} {}; the limit {} is {}", found, what, name, limit);
}

void CheckShape(const Shape& shape, StatusCode code) {
  if (shape.size() > kMaxRank) {
    Fail(code, "a shape has {} dimensions; the limit is {}", shape.size(), kMaxRank);
  }
  int64_t count = 1;
  for (const int32_t extent : shape) {
    if (extent < 0) Fail(code, "shape {} has a negative dimension", shape);
    count *= std::max(extent, 1);
    if (count > kMaxTensorElements) {
      Fail(code, "shape {} is too large; the limit is {} elements", shape, kMaxTensorElements);
    }
  }
  // An empty tensor takes no memory, but tables are still made for its other extents.
  if (ElementCount(shape) == 0) MemoryBudget::RequireRoom(count);
}

int32_t CheckedExtent(int64_t extent) {
  Require(extent >= 0 && extent <= kMaxTensorElements,
          "a dimension would be {}; it must be from 0 to {}", extent, kMaxTensorElements);
  return static_cast<int32_t>(extent);
}

}  // namespace twite
