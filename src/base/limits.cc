#include "base/limits.h"

#include <algorithm>

#include "base/error.h"

namespace twite {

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
}

int32_t CheckedExtent(int64_t extent) {
  Require(extent >= 0 && extent <= kMaxTensorElements,
          "a dimension would be {}; it must be from 0 to {}", extent, kMaxTensorElements);
  return static_cast<int32_t>(extent);
}

}  // namespace twite
