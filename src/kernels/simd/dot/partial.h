// Loads and stores of the start of a vector that touch no other memory. For per-set source files.
#pragma once

#include "kernels/simd/dot/multiply.h"

namespace twite::simd {
namespace {

#if defined(__AVX512F__)

// `count` is from 1 to 64.
HWY_INLINE __mmask64 FirstBytes(int count) { return ~uint64_t{0} >> (64 - count); }

HWY_INLINE ByteVector LoadFirst(const uint8_t* from, int count) {
  return {_mm512_maskz_loadu_epi8(FirstBytes(count), from)};
}

// Stores `count` bytes of the kIndex-th piece of kSize bytes.
template <int kSize, int kIndex>
HWY_INLINE void StorePiece(ByteVector bytes, uint8_t* to, int count) {
  const __mmask64 mask = FirstBytes(count);
  if constexpr (kSize == 16) {
    _mm_mask_storeu_epi8(to, mask, _mm512_extracti32x4_epi32(bytes.raw, kIndex));
  } else if constexpr (kSize == 32) {
    _mm256_mask_storeu_epi8(to, mask, _mm512_extracti64x4_epi64(bytes.raw, kIndex));
  } else {
    _mm512_mask_storeu_epi8(to, mask, bytes.raw);
  }
}

// Stores the whole piece, which is quicker.
template <int kSize, int kIndex>
HWY_INLINE void StorePiece(ByteVector bytes, uint8_t* to) {
  if constexpr (kSize == 16) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm512_extracti32x4_epi32(bytes.raw, kIndex));
  } else if constexpr (kSize == 32) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                        _mm512_extracti64x4_epi64(bytes.raw, kIndex));
  } else {
    hn::StoreU(bytes, Bytes(), to);
  }
}

// The bytes of a vector from `first` up to `end`; either may lie outside it.
class ByteRange {
 public:
  HWY_INLINE ByteRange(ptrdiff_t first, ptrdiff_t end) : mask_(Below(end) & ~Below(first)) {}

  // Takes the other bytes from `fill`, and reads nothing outside [lowest, highest).
  HWY_INLINE ByteVector Load(const uint8_t* from, ByteVector fill, const uint8_t* /*lowest*/,
                             const uint8_t* /*highest*/) const {
    return {_mm512_mask_loadu_epi8(fill.raw, mask_, from)};
  }

 private:
  static HWY_INLINE uint64_t Below(ptrdiff_t count) {
    return _bzhi_u64(~uint64_t{0}, HWY_MIN(HWY_MAX(count, 0), kVectorBytes));
  }

  __mmask64 mask_;
};

#else

// For less than a vector, in pieces of constant size: a call would spill every register.
HWY_INLINE void CopyShort(uint8_t* to, const uint8_t* from, int count) {
  int done = 0;
  for (; count - done >= 4; done += 4) {
    std::memcpy(to + done, from + done, 4);
    asm("");  // Keeps the compiler from turning the loop into that call.
  }
  for (; done < count; ++done) {
    to[done] = from[done];
    asm("");
  }
}

HWY_INLINE ByteVector LoadFirst(const uint8_t* from, int count) {
  if (count == kVectorBytes) return hn::LoadU(Bytes(), from);
  alignas(kVectorBytes) uint8_t staged[kVectorBytes] = {};
  CopyShort(staged, from, count);
  return hn::Load(Bytes(), staged);
}

template <int kSize, int kIndex>
HWY_INLINE void StorePiece(ByteVector bytes, uint8_t* to, int count) {
  alignas(kVectorBytes) uint8_t staged[kVectorBytes];
  hn::Store(bytes, Bytes(), staged);
  CopyShort(to, staged + kIndex * kSize, count);
}

template <int kSize, int kIndex>
HWY_INLINE void StorePiece(ByteVector bytes, uint8_t* to) {
  std::memcpy(to, reinterpret_cast<const uint8_t*>(&bytes) + kIndex * kSize, kSize);
}

class ByteRange {
 public:
  HWY_INLINE ByteRange(ptrdiff_t first, ptrdiff_t end)
      : first_(static_cast<int>(HWY_MIN(HWY_MAX(first, 0), kVectorBytes))),
        end_(static_cast<int>(HWY_MIN(HWY_MAX(end, first_), kVectorBytes))),
        mask_(hn::AndNot(hn::FirstN(Bytes(), first_), hn::FirstN(Bytes(), end_))) {}

  HWY_INLINE ByteVector Load(const uint8_t* from, ByteVector fill, const uint8_t* lowest,
                             const uint8_t* highest) const {
    if (HWY_LIKELY(from >= lowest && highest - from >= kVectorBytes)) {
      return hn::IfThenElse(mask_, hn::LoadU(Bytes(), from), fill);
    }
    alignas(kVectorBytes) uint8_t staged[kVectorBytes];
    hn::Store(fill, Bytes(), staged);
    CopyShort(staged + first_, from + first_, end_ - first_);
    return hn::Load(Bytes(), staged);
  }

 private:
  int first_;
  int end_;
  hn::Mask<Bytes> mask_;
};

#endif

// `count` is from 1 to kLanes. The other lanes are zero.
HWY_INLINE IntVector LoadWords(const uint8_t* from, int count) {
#if defined(__x86_64__)
  if (__builtin_constant_p(count) && count == kLanes) return Int8Step::LoadSum(from);
  return hn::MaskedLoad(hn::FirstN(Int32s(), count), Int32s(),
                        reinterpret_cast<const int32_t*>(from));
#else
  return hn::BitCast(Int32s(), LoadFirst(from, count * 4));
#endif
}

}  // namespace
}  // namespace twite::simd
