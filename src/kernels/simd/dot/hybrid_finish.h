// From a hybrid layer's integer sums to floats. For per-set source files only.
#pragma once

#include "kernels/simd/dot/hybrid.h"
#include "kernels/simd/dot/requantize.h"

namespace twite::simd {
namespace {

inline constexpr int32_t kCodeOffset = kLowestCode - INT8_MIN;

// The same operations as portable::HybridConv's, in the same order. The rows of the vector's
// `header` are `row_bytes` apart.
HWY_INLINE FloatVector Dequantize(IntVector raw_sum, const Grid& grid, const uint8_t* header,
                                  ptrdiff_t row_bytes) {
  const IntVector zero_point =
      hn::Set(Int32s(), static_cast<int32_t>(grid.zero_point) + kCodeOffset);
  const IntVector sum =
      raw_sum - zero_point * Int8Step::LoadSum(header + kHybridWeightSums * row_bytes);
  return hn::ConvertTo(Floats(), sum) * hn::Set(Floats(), grid.scale) *
             FloatStep::LoadSum(header + kHybridScales * row_bytes) +
         FloatStep::LoadSum(header + kHybridBias * row_bytes);
}

}  // namespace
}  // namespace twite::simd
