// portable::Rescale and the narrowing to bytes, for each instruction set. For per-set source files.
#pragma once

#include "kernels/simd/dot/multiply.h"
#include "kernels/simd/dot/tiles.h"

namespace twite::simd {
namespace {

#if defined(__x86_64__)

// Rounding twice equals floor(x * m + nudge + 1/2), where the nudge is 2^(shift - 1) with the sign
// of x. Two fused multiply-adds that round down give that floor exactly: the first takes the
// multiplier's low 7 bits, and loses only what lies below the resolution of the second.
// That is 6 instructions for 16 lanes, or 4 under a ReLU, against 9 and 7 in integers.
inline constexpr bool kRescalesInFloat = true;

#if defined(__AVX512F__)

inline constexpr int kDown = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;

HWY_INLINE FloatVector MulAddDown(FloatVector a, FloatVector b, FloatVector c) {
  return {_mm512_fmadd_round_ps(a.raw, b.raw, c.raw, kDown)};
}
HWY_INLINE FloatVector AddDown(FloatVector a, FloatVector b) {
  return {_mm512_add_round_ps(a.raw, b.raw, kDown)};
}
HWY_INLINE IntVector FloorToInt(FloatVector a) { return {_mm512_cvt_roundps_epi32(a.raw, kDown)}; }
HWY_INLINE ByteVector PackBlocks(IntVector a, IntVector b, IntVector c, IntVector d) {
  return {_mm512_packus_epi16(_mm512_packs_epi32(a.raw, b.raw), _mm512_packs_epi32(c.raw, d.raw))};
}

template <auto kTiles, typename Job>
HWY_INLINE void WithRescaling(const Job& job) {
  kTiles(job);
}

#else

HWY_INLINE FloatVector MulAddDown(FloatVector a, FloatVector b, FloatVector c) {
  return hn::MulAdd(a, b, c);
}
HWY_INLINE FloatVector AddDown(FloatVector a, FloatVector b) { return hn::Add(a, b); }
HWY_INLINE IntVector FloorToInt(FloatVector a) { return {_mm256_cvtps_epi32(a.raw)}; }
HWY_INLINE ByteVector PackBlocks(IntVector a, IntVector b, IntVector c, IntVector d) {
  return {_mm256_packus_epi16(_mm256_packs_epi32(a.raw, b.raw), _mm256_packs_epi32(c.raw, d.raw))};
}

// AVX2 has only the thread's rounding mode. kTiles is not inlined, so its arithmetic stays inside.
template <auto kTiles, typename Job>
HWY_INLINE void WithRescaling(const Job& job) {
  const unsigned saved = _mm_getcsr();
  _mm_setcsr((saved & ~_MM_ROUND_MASK) | _MM_ROUND_DOWN);
  kTiles(job);
  _mm_setcsr(saved);
}

#endif

// One vector of channels. `row_bytes` apart are the three rows of their scales.
class Rescaler {
 public:
  HWY_INLINE Rescaler(const uint8_t* scales, int row_bytes, int32_t zero_point)
      : high_(FloatStep::LoadSum(scales)),
        low_(FloatStep::LoadSum(scales + row_bytes)),
        nudge_(FloatStep::LoadSum(scales + 2 * row_bytes)),
        offset_(hn::Set(Floats(), static_cast<float>(zero_point) + 0.5F)) {}

  // Adds the zero point too. With kRelu, a result below it may be one too high.
  template <bool kRelu>
  HWY_INLINE IntVector Apply(IntVector sum) const {
    const FloatVector x = hn::ConvertTo(Floats(), sum);
    const FloatVector nudge = kRelu ? nudge_ : hn::CopySignToAbs(nudge_, x);
    const FloatVector scaled = MulAddDown(x, high_, MulAddDown(x, low_, nudge));
    return FloorToInt(kRelu ? scaled : AddDown(scaled, offset_));
  }

 private:
  FloatVector high_;
  FloatVector low_;
  FloatVector nudge_;
  FloatVector offset_;
};

// Saturates four vectors into one of bytes, in order. The packs work within 16-byte blocks.
HWY_INLINE ByteVector Narrow(IntVector a, IntVector b, IntVector c, IntVector d) {
  alignas(kVectorBytes) static constexpr int32_t kOrders[2][16] = {
      {0, 4, 1, 5, 2, 6, 3, 7}, {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}};
  const auto order = hn::SetTableIndices(Int32s(), kOrders[kLanes / 16]);
  const IntVector words = hn::BitCast(Int32s(), PackBlocks(a, b, c, d));
  return hn::BitCast(Bytes(), hn::TableLookupLanes(words, order));
}

using Codes = Bytes;

#else

inline constexpr bool kRescalesInFloat = false;

template <auto kTiles, typename Job>
HWY_INLINE void WithRescaling(const Job& job) {
  kTiles(job);
}

class Rescaler {
 public:
  HWY_INLINE Rescaler(const uint8_t* scales, int row_bytes, int32_t zero_point)
      : mantissa_(Int8Step::LoadSum(scales).raw),
        left_(Int8Step::LoadSum(scales + row_bytes).raw),
        right_(Int8Step::LoadSum(scales + 2 * row_bytes).raw),
        zero_point_(vdupq_n_s32(zero_point)) {}

  template <bool kRelu>
  HWY_INLINE IntVector Apply(IntVector sum) const {
    int32x4_t high = vqrdmulhq_s32(kRelu ? sum.raw : vqshlq_s32(sum.raw, left_), mantissa_);
    // The shift rounds ties up; one less rounds a negative tie away from zero.
    if constexpr (!kRelu) high = vsraq_n_s32(high, vandq_s32(high, right_), 31);
    return IntVector(vqaddq_s32(vrshlq_s32(high, right_), zero_point_));
  }

 private:
  int32x4_t mantissa_;
  int32x4_t left_;
  int32x4_t right_;
  int32x4_t zero_point_;
};

HWY_INLINE ByteVector PackBlocks(IntVector a, IntVector b, IntVector c, IntVector d) {
  const int16x8_t low = vqmovn_high_s32(vqmovn_s32(a.raw), b.raw);
  const int16x8_t high = vqmovn_high_s32(vqmovn_s32(c.raw), d.raw);
  return ByteVector(vreinterpretq_u8_s8(vqmovn_high_s16(vqmovn_s16(low), high)));
}

HWY_INLINE ByteVector Narrow(IntVector a, IntVector b, IntVector c, IntVector d) {
  return PackBlocks(a, b, c, d);
}

using Codes = hn::ScalableTag<int8_t>;

#endif

inline constexpr int32_t kLowestCode = hwy::IsSigned<hn::TFromD<Codes>>() ? INT8_MIN : 0;

HWY_INLINE bool ClampsOrFlips(const Int8Finish& finish) {
  return static_cast<uint8_t>(finish.max - finish.min) != UINT8_MAX || finish.flip != 0;
}

HWY_INLINE ByteVector ClampAndFlip(ByteVector bytes, const Int8Finish& finish) {
  const auto code = [](uint8_t bits) { return hn::BitCast(Codes(), hn::Set(Bytes(), bits)); };
  const auto clamped =
      hn::Min(hn::Max(hn::BitCast(Codes(), bytes), code(finish.min)), code(finish.max));
  return hn::BitCast(Bytes(), hn::Xor(clamped, code(finish.flip)));
}

}  // namespace
}  // namespace twite::simd
