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

// Adds the residual, clamps and stores.
template <int kRows, int kVectors>
HWY_INLINE void FinishFloats(const TileJob& job, int32_t first,
                             FloatVector (&sums)[kRows][kVectors]) {
  constexpr int kLast = kVectors - 1;
  const Position* const positions = job.positions + first;
  const int last_bytes = job.channels * kWordBytes - kLast * kVectorBytes;
  if (job.residual != nullptr) {
    TWITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const uint8_t* const residual = job.residual + positions[row].output;
      TWITE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const uint8_t* const from = residual + v * kVectorBytes;
        const ByteVector other = v < kLast ? hn::LoadU(Bytes(), from) : LoadFirst(from, last_bytes);
        sums[row][v] = hn::Add(sums[row][v], hn::BitCast(Floats(), other));
      }
    }
  }

  const FloatVector min = hn::Set(Floats(), job.real.min);
  const FloatVector max = hn::Set(Floats(), job.real.max);
  uint8_t* const output = job.output;
  TWITE_UNROLL
  for (int row = 0; row < kRows; ++row) {
    uint8_t* const pixel = output + positions[row].output;
    TWITE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const ByteVector bytes = hn::BitCast(Bytes(), Clamp(sums[row][v], min, max));
      if (v < kLast) {
        hn::StoreU(bytes, Bytes(), pixel + v * kVectorBytes);
      } else {
        StorePiece<kVectorBytes, 0>(bytes, pixel + v * kVectorBytes, last_bytes);
      }
    }
  }
}

}  // namespace
}  // namespace twite::simd
