// Loads, stores and integer arithmetic that Highway lacks. For per-set source files only.
#pragma once

#include "kernels/portable/requantize.h"
#include "kernels/simd/dot/partial.h"

// Flattening misses lambdas that are passed on.
#define TWITE_INLINE_LAMBDA __attribute__((always_inline))

namespace twite::simd {
namespace {

using Int16s = hn::ScalableTag<int16_t>;
using UInt16s = hn::ScalableTag<uint16_t>;
using UInt32s = hn::ScalableTag<uint32_t>;

HWY_INLINE IntVector Splat(int32_t value) { return hn::Set(Int32s(), value); }
HWY_INLINE FloatVector Splat(float value) { return hn::Set(Floats(), value); }
HWY_INLINE int32_t Fewer(int32_t a, int32_t b) { return a < b ? a : b; }

// These two touch only `count` elements, from 1 to a whole vector. Other lanes load as zero.
template <typename D>
HWY_INLINE hn::Vec<D> LoadSome(D d, const hn::TFromD<D>* from, int32_t count) {
  constexpr int32_t kAll = hn::MaxLanes(D());
  if (HWY_LIKELY(count == kAll)) return hn::LoadU(d, from);
#if defined(__AVX512F__)
  return hn::MaskedLoad(hn::FirstN(d, count), d, from);
#else
  hn::TFromD<D> staged[kAll] = {};
  CopyShort(reinterpret_cast<uint8_t*>(staged), reinterpret_cast<const uint8_t*>(from),
            count * static_cast<int>(sizeof(*from)));
  return hn::LoadU(d, staged);
#endif
}

template <typename D>
HWY_INLINE void StoreSome(hn::Vec<D> values, D d, hn::TFromD<D>* to, int32_t count) {
  constexpr int32_t kAll = hn::MaxLanes(D());
  if (HWY_LIKELY(count == kAll)) return hn::StoreU(values, d, to);
#if defined(__AVX512F__)
  hn::BlendedStore(values, hn::FirstN(d, count), d, to);
#else
  hn::TFromD<D> staged[kAll];
  hn::StoreU(values, d, staged);
  CopyShort(reinterpret_cast<uint8_t*>(to), reinterpret_cast<const uint8_t*>(staged),
            count * static_cast<int>(sizeof(*to)));
#endif
}

// Calls body(first, count) for each `kWidth` elements, and then for what is left. The count is a
// constant in the loop.
template <int32_t kWidth, typename Body>
HWY_INLINE void ForEachVector(int32_t count, const Body& body) {
  ptrdiff_t done = 0;
  for (; done <= count - kWidth; done += kWidth) body(done, kWidth);
  if (done < count) body(done, static_cast<int32_t>(count - done) & (kWidth - 1));
}

// Up to kLanes elements as floats, or as integers of 32 bits. int8 is XORed with `flip`.
template <typename T>
HWY_INLINE auto LoadWide(const T* from, int32_t count, uint8_t flip = 0) {
  const hn::Rebind<T, Int32s> stored;
  auto values = LoadSome(stored, from, count);
  if constexpr (hwy::IsSame<T, int8_t>()) {
    values = hn::Xor(values, hn::Set(stored, static_cast<int8_t>(flip)));
  }
  if constexpr (sizeof(T) < 4) {
    return hn::PromoteTo(Int32s(), values);
  } else {
    return values;
  }
}

// The reverse, which saturates. Integers may also be stored as floats or as int64_t.
template <typename Vector, typename T>
HWY_INLINE void StoreNarrow(Vector values, T* to, int32_t count, uint8_t flip = 0) {
  const hn::CappedTag<T, kLanes> stored;
  if constexpr (sizeof(T) == 1) {
    StoreSome(hn::Xor(hn::DemoteTo(stored, values), hn::Set(stored, static_cast<T>(flip))), stored,
              to, count);
  } else if constexpr (sizeof(T) == 2) {
    StoreSome(hn::DemoteTo(stored, values), stored, to, count);
  } else if constexpr (sizeof(T) == 8) {
    const hn::Half<Int32s> half;
    StoreSome(hn::PromoteTo(stored, hn::LowerHalf(half, values)), stored, to,
              Fewer(count, kLanes / 2));
    if (count <= kLanes / 2) return;
    StoreSome(hn::PromoteTo(stored, hn::UpperHalf(half, values)), stored, to + kLanes / 2,
              count - kLanes / 2);
  } else if constexpr (!hwy::IsSame<T, hn::TFromV<Vector>>()) {
    StoreSome(hn::ConvertTo(stored, values), stored, to, count);
  } else {
    StoreSome(values, stored, to, count);
  }
}

// Saturates two vectors into one, in order. x86 packs within 16-byte blocks.
HWY_INLINE hn::Vec<Int16s> NarrowPair(IntVector a, IntVector b) {
#if defined(__AVX512F__)
  return {_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
                                   _mm512_packs_epi32(a.raw, b.raw))};
#elif defined(__x86_64__)
  return {_mm256_permute4x64_epi64(_mm256_packs_epi32(a.raw, b.raw), 0xd8)};
#else
  return hn::Vec<Int16s>(vqmovn_high_s32(vqmovn_s32(a.raw), b.raw));
#endif
}

// StoreNarrow for up to a whole vector of bytes, which are the four vectors codes(0) to codes(3).
template <typename Codes>
HWY_INLINE void StoreBytes(int8_t* to, int32_t count, uint8_t flip, const Codes& codes) {
#if defined(__x86_64__)
  const auto low = hn::ReorderDemote2To(Int16s(), codes(0), codes(1));
  const auto high = hn::ReorderDemote2To(Int16s(), codes(2), codes(3));
#if defined(__AVX512F__)
  const ByteVector bytes = {_mm512_permutexvar_epi32(
      _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15),
      _mm512_packs_epi16(low.raw, high.raw))};
#else
  const ByteVector bytes = {_mm256_permutevar8x32_epi32(_mm256_packs_epi16(low.raw, high.raw),
                                                        _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
#endif
#else
  const ByteVector bytes(vreinterpretq_u8_s8(vqmovn_high_s16(
      vqmovn_s16(NarrowPair(codes(0), codes(1)).raw), NarrowPair(codes(2), codes(3)).raw)));
#endif
  StoreSome(bytes ^ hn::Set(Bytes(), flip), Bytes(), reinterpret_cast<uint8_t*>(to), count);
}

// portable::HighMultiply, where `b` is not negative and is the same in all lanes.
HWY_INLINE IntVector HighMultiply(IntVector a, IntVector b) {
#if defined(__aarch64__)
  return IntVector(vqrdmulhq_s32(a.raw, b.raw));
#else
  const hn::ScalableTag<uint64_t> pairs;
  const auto half = hn::Set(pairs, uint64_t{1} << 30);
  const auto product = [&](IntVector x) {
    return hn::Add(hn::BitCast(pairs, hn::MulEven(x, b)), half);
  };
  const auto odd = product(hn::DupOdd(a));
  return hn::OddEven(hn::BitCast(Int32s(), hn::Add(odd, odd)),
                     hn::BitCast(Int32s(), hn::ShiftRight<31>(product(a))));
#endif
}

// portable::Rescale, where each lane has its own multiplier and shifts `shift` + 1 to the right.
HWY_INLINE IntVector RescaleLanes(IntVector x, IntVector mantissa, IntVector shift) {
  const IntVector high =
      hn::OddEven(HighMultiply(x, hn::DupOdd(mantissa)), HighMultiply(x, mantissa));
  const IntVector halves = (high + hn::ShiftRight<31>(high)) >> (shift & Splat(31));
  return halves - hn::ShiftRight<1>(halves);
}

// portable::Rescale, for values within 2^30 of zero. A result that is past 2^16 may be another
// such.
class LaneMultiplier {
 public:
  HWY_INLINE explicit LaneMultiplier(portable::Multiplier multiplier)
      : mantissa_(Splat(multiplier.shift < -31 ? 0 : multiplier.mantissa)),
        shift_(Fewer(multiplier.shift < -31 ? 0 : multiplier.shift, 20)),
        amount_(Splat(shift_ < 0 ? -shift_ : shift_)),
        limit_(Splat(1 << (shift_ < 0 ? -shift_ - 1 : 30 - shift_))) {}

  HWY_INLINE IntVector operator()(IntVector x) const {
    if (shift_ >= 0)
      return HighMultiply(hn::Clamp(x, hn::Neg(limit_), limit_) << amount_, mantissa_);
    // Adding a half might overflow. The sign of x serves, and does not wait for the product.
    const IntVector nudge = hn::ShiftRight<31>(x) - limit_;
    return ((HighMultiply(x, mantissa_) + nudge) >> amount_) + Splat(1);
  }

 private:
  IntVector mantissa_;
  int32_t shift_;
  IntVector amount_;
  IntVector limit_;  // Of x for a shift to the left; for one to the right, half of its divisor.
};

// portable::OutputRange, for values within 2^30 of zero.
class LaneRange {
 public:
  HWY_INLINE explicit LaneRange(portable::OutputRange range)
      : zero_point_(Splat(range.zero_point)), min_(Splat(range.min)), max_(Splat(range.max)) {}

  HWY_INLINE IntVector operator()(IntVector x) const {
    return hn::Clamp(hn::Add(x, zero_point_), min_, max_);
  }

 private:
  IntVector zero_point_;
  IntVector min_;
  IntVector max_;
};

}  // namespace
}  // namespace twite::simd
