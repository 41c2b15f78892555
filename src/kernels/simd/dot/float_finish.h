// The last step of every tile that gives floats. For per-set source files only.
#pragma once

#include "kernels/simd/dot/partial.h"
#include "kernels/simd/dot/tiles.h"

namespace twite::simd {
namespace {

// A NaN stays one: x86 returns the second operand for it, and Highway's NEON form would drop it.
HWY_INLINE FloatVector Clamp(FloatVector value, FloatVector min, FloatVector max) {
#if defined(__aarch64__)
  return FloatVector(vminq_f32(max.raw, vmaxq_f32(min.raw, value.raw)));
#else
  return hn::Min(max, hn::Max(min, value));
#endif
}

template <bool kFull, int kRows, int kVectors>
HWY_INLINE void StoreFloats(const TileJob& job, const Position* positions,
                            FloatVector (&sums)[kRows][kVectors], int last_bytes) {
  constexpr int kWhole = kFull ? kVectors : kVectors - 1;
  const FloatVector min = hn::Set(Floats(), job.real.min);
  const FloatVector max = hn::Set(Floats(), job.real.max);
  const uint8_t* const residual = job.residual;
  uint8_t* const output = job.output;
  TWITE_UNROLL
  for (int row = 0; row < kRows; ++row) {
    const ptrdiff_t pixel = positions[row].output;
    if (residual != nullptr) {
      TWITE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const uint8_t* const from = residual + pixel + v * kVectorBytes;
        const ByteVector other =
            v < kWhole ? hn::LoadU(Bytes(), from) : LoadFirst(from, last_bytes);
        sums[row][v] = hn::Add(sums[row][v], hn::BitCast(Floats(), other));
      }
    }
    TWITE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const ByteVector bytes = hn::BitCast(Bytes(), Clamp(sums[row][v], min, max));
      if (v < kWhole) {
        hn::StoreU(bytes, Bytes(), output + pixel + v * kVectorBytes);
      } else {
        StorePiece<kVectorBytes, 0>(bytes, output + pixel + v * kVectorBytes, last_bytes);
      }
    }
  }
}

// Adds the residual, clamps and stores.
template <int kRows, int kVectors>
HWY_INLINE void FinishFloats(const TileJob& job, ptrdiff_t first,
                             FloatVector (&sums)[kRows][kVectors]) {
  const int last_bytes = job.channels * kWordBytes - (kVectors - 1) * kVectorBytes;
  if (last_bytes == kVectorBytes) {
    StoreFloats<true>(job, job.positions + first, sums, kVectorBytes);
  } else {
    StoreFloats<false>(job, job.positions + first, sums, last_bytes);
  }
}

}  // namespace
}  // namespace twite::simd
