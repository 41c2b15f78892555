// The last step of every tile that gives floats. For per-set source files only.
#pragma once

#include "kernels/simd/dot/partial.h"
#include "kernels/simd/dot/tiles.h"

namespace twite::simd {
namespace {

// A NaN stays one: x86 returns the second operand for it, and Highway's NEON form would drop it.
#if defined(__aarch64__)
HWY_INLINE FloatVector AtLeast(FloatVector value, FloatVector min) {
  return FloatVector(vmaxq_f32(min.raw, value.raw));
}
HWY_INLINE FloatVector AtMost(FloatVector value, FloatVector max) {
  return FloatVector(vminq_f32(max.raw, value.raw));
}
#else
HWY_INLINE FloatVector AtLeast(FloatVector value, FloatVector min) { return hn::Max(min, value); }
HWY_INLINE FloatVector AtMost(FloatVector value, FloatVector max) { return hn::Min(max, value); }
#endif

HWY_INLINE FloatVector Clamp(FloatVector value, FloatVector min, FloatVector max) {
  return AtMost(AtLeast(value, min), max);
}

HWY_INLINE FloatVector HardSwish(FloatVector x) {
  const FloatVector gate = hn::MulAdd(x, hn::Set(Floats(), 1.0F / 6), hn::Set(Floats(), 0.5F));
  return hn::Mul(x, Clamp(gate, hn::Zero(Floats()), hn::Set(Floats(), 1)));
}

// By its bits, which keeps the test off the vector pipes.
HWY_INLINE bool IsFinite(float bound) {
  return __builtin_bit_cast(uint32_t, bound) << 1 < 0xff000000;
}

template <auto kFunction, int kRows, int kVectors, typename... Others>
HWY_INLINE void ApplyToEach(FloatVector (&sums)[kRows][kVectors], Others... others) {
  TWITE_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) {
    sums[i / kVectors][i % kVectors] = kFunction(sums[i / kVectors][i % kVectors], others...);
  }
}

// The curve or the clamp, for a tile whose first channel is `channel` in the job. Comparisons take
// the multipliers' time, so only those that can matter are made.
template <int kRows, int kVectors>
HWY_INLINE void Activate(const FloatFinish& finish, ptrdiff_t channel,
                         FloatVector (&sums)[kRows][kVectors]) {
  if (HWY_LIKELY(finish.curve == Curve::kNone)) {
    if (IsFinite(finish.min)) ApplyToEach<AtLeast>(sums, hn::Set(Floats(), finish.min));
    if (IsFinite(finish.max)) ApplyToEach<AtMost>(sums, hn::Set(Floats(), finish.max));
  } else if (finish.curve == Curve::kHardSwish) {
    ApplyToEach<HardSwish>(sums);
  } else {
    TWITE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const FloatVector slope = hn::LoadU(Floats(), finish.slopes + channel + v * kLanes);
      TWITE_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const FloatVector x = sums[row][v];
        sums[row][v] = hn::IfThenElse(hn::Lt(x, hn::Zero(Floats())), hn::Mul(x, slope), x);
      }
    }
  }
}

// `bytes` is from 1 to a whole vector.
HWY_INLINE FloatVector LoadFloats(const uint8_t* from, int bytes) {
  return hn::BitCast(Floats(), LoadFirst(from, bytes));
}

HWY_INLINE void StoreVector(ByteVector vector, uint8_t* to, int bytes) {
  if (HWY_LIKELY(bytes == kVectorBytes)) {
    hn::StoreU(vector, Bytes(), to);
  } else {
    StorePiece<kVectorBytes, 0>(vector, to, bytes);
  }
}

template <int kRows, int kVectors>
HWY_INLINE void AddResidual(const TileJob& job, const Position* positions,
                            FloatVector (&sums)[kRows][kVectors]) {
  const int64_t scale = job.narrow.scale;
  const int bytes = scale != 0 ? job.narrow.bytes : job.channels * kWordBytes;
  const uint8_t* pixels[kRows];
  TWITE_UNROLL
  for (int row = 0; row < kRows; ++row) {
    const int64_t pixel = positions[row].output;
    pixels[row] =
        job.residual + (scale != 0 ? pixel * scale >> NarrowResidual::kFractionBits : pixel);
  }
  TWITE_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const int left = bytes - v * kVectorBytes;
    if (left >= kVectorBytes) {
      TWITE_UNROLL
      for (int row = 0; row < kRows; ++row) {
        sums[row][v] = hn::Add(sums[row][v], FloatStep::LoadSum(pixels[row] + v * kVectorBytes));
      }
    } else if (left > 0) {
      TWITE_UNROLL
      for (int row = 0; row < kRows; ++row) {
        sums[row][v] = hn::Add(sums[row][v], LoadFloats(pixels[row] + v * kVectorBytes, left));
      }
    }
  }
}

template <bool kFull, int kRows, int kVectors>
HWY_INLINE void StoreFloats(const TileJob& job, const Position* positions,
                            FloatVector (&sums)[kRows][kVectors], int last_bytes) {
  constexpr int kWhole = kFull ? kVectors : kVectors - 1;
  uint8_t* const output = job.output;
  TWITE_UNROLL
  for (int row = 0; row < kRows; ++row) {
    const ptrdiff_t pixel = positions[row].output;
    TWITE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const ByteVector bytes = hn::BitCast(Bytes(), sums[row][v]);
      if (v < kWhole) {
        hn::StoreU(bytes, Bytes(), output + pixel + v * kVectorBytes);
      } else {
        StorePiece<kVectorBytes, 0>(bytes, output + pixel + v * kVectorBytes, last_bytes);
      }
    }
  }
}

// Adds the residual, activates and stores.
template <int kRows, int kVectors>
HWY_INLINE void FinishFloats(const TileJob& job, ptrdiff_t first,
                             FloatVector (&sums)[kRows][kVectors]) {
  if (job.residual != nullptr) AddResidual(job, job.positions + first, sums);
  Activate(job.real, 0, sums);
  const int last_bytes = job.channels * kWordBytes - (kVectors - 1) * kVectorBytes;
  if (last_bytes == kVectorBytes) {
    StoreFloats<true>(job, job.positions + first, sums, kVectorBytes);
  } else {
    StoreFloats<false>(job, job.positions + first, sums, last_bytes);
  }
}

}  // namespace
}  // namespace twite::simd
