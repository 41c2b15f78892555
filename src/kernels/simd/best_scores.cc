#include "kernels/simd/best_scores.h"

#include "kernels/simd/target.h"

namespace twite::simd {
namespace {

// Rows are short, so narrow vectors win: they take fewer steps to reduce.
template <typename T>
void BestScores(const T* scores, int32_t rows, int32_t length, int32_t stride, T* best) {
  constexpr int kCount = BestScoresKernels::kLeastRowBytes / sizeof(T);
  const hn::FixedTag<T, kCount> tag;
  for (int32_t row = 0; row < rows; ++row, scores += stride) {
    // The last vector may overlap the one before it.
    auto highest = hn::LoadU(tag, scores + length - kCount);
    for (int32_t i = 0; i < length - kCount; i += kCount) {
      highest = hn::Max(highest, hn::LoadU(tag, scores + i));
    }
    highest = hn::Max(highest, hn::CombineShiftRightBytes<8>(tag, highest, highest));
    highest = hn::Max(highest, hn::CombineShiftRightBytes<4>(tag, highest, highest));
    if constexpr (sizeof(T) == 1) {
      highest = hn::Max(highest, hn::CombineShiftRightBytes<2>(tag, highest, highest));
      highest = hn::Max(highest, hn::CombineShiftRightBytes<1>(tag, highest, highest));
    }
    best[row] = hn::GetLane(highest);
  }
}

}  // namespace

template <>
const BestScoresKernels& CompiledFor<BestScoresKernels, kTargetIsa>() {
  static constexpr BestScoresKernels kKernels = {BestScores<int8_t>, BestScores<float>};
  return kKernels;
}

}  // namespace twite::simd
