// Products of a PackedMatrix with one vector or a few. For per-set source files only.
#pragma once

#include "kernels/simd/dot/multiply.h"
#include "kernels/simd/recurrent.h"

namespace twite::simd {
namespace {

// Stores the sums of kGroups groups from `group` on, for kRows inputs that are `pitch` bytes apart.
// A vector of weights takes kWeightBytes.
template <typename Step, int kWeightBytes, int kRows, int kGroups>
HWY_INLINE void MultiplyTile(const PackedMatrix& matrix, int32_t group, const uint8_t* input,
                             ptrdiff_t pitch, void* sums) {
  constexpr int kVectors = kGroups * kGroupVectors;
  constexpr ptrdiff_t kWordRow = kGroupVectors * kWeightBytes;
  const ptrdiff_t group_bytes = matrix.words * kWordRow;
  const uint8_t* weights = matrix.weights + group * group_bytes;

  typename Step::Sum tile[kRows * kVectors];
  TWITE_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) tile[i] = hn::Zero(hn::DFromV<typename Step::Sum>());
  for (int32_t word = matrix.words; word > 0; --word, input += 4, weights += kWordRow) {
    typename Step::Operand columns[kVectors];
    TWITE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      columns[v] = Step::LoadWeights(weights + v / kGroupVectors * group_bytes +
                                     v % kGroupVectors * kWeightBytes);
    }
    TWITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const auto activation = Step::BroadcastActivation(input + row * pitch);
      TWITE_UNROLL
      for (int v = 0; v < kVectors; ++v)
        Step::Accumulate(tile[row * kVectors + v], activation, columns[v]);
    }
  }
  TWITE_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) {
    const ptrdiff_t vector =
        (ptrdiff_t{matrix.groups} * (i / kVectors) + group) * kGroupVectors + i % kVectors;
    hn::Store(hn::BitCast(Bytes(), tile[i]), Bytes(),
              static_cast<uint8_t*>(sums) + vector * kVectorBytes);
  }
}

// Two groups at a time give the eight independent sums that keep two multipliers busy.
template <typename Step, int kWeightBytes = kVectorBytes>
HWY_NOINLINE void MultiplyVector(const PackedMatrix& matrix, const void* input, void* sums) {
  const auto* words = static_cast<const uint8_t*>(input);
  int32_t group = 0;
  for (; group + 2 <= matrix.groups; group += 2) {
    MultiplyTile<Step, kWeightBytes, 1, 2>(matrix, group, words, 0, sums);
  }
  if (group < matrix.groups) MultiplyTile<Step, kWeightBytes, 1, 1>(matrix, group, words, 0, sums);
}

constexpr int32_t WholeVectors(int32_t count) { return (count + kLanes - 1) / kLanes * kLanes; }

}  // namespace
}  // namespace twite::simd
