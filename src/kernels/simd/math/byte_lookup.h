// Looks each byte of a vector up in a table of 256, held in registers. For per-set source files.
#pragma once

#include "kernels/simd/math/lanes.h"

namespace twite::simd {
namespace {

#if defined(__AVX512F__)

// The table is taken as 128 pairs of bytes, since byte permutes need another extension.
class ByteLookup {
 public:
  HWY_INLINE explicit ByteLookup(const uint8_t* table) {
    TWITE_UNROLL
    for (int i = 0; i < 4; ++i) parts_[i] = _mm512_loadu_si512(table + 64 * i);
  }

  HWY_INLINE ByteVector operator()(ByteVector x) const {
    const __m512i for_even = Pairs(_mm512_slli_epi16(x.raw, 8));
    const __m512i for_odd = Pairs(x.raw);
    const __m512i eight = _mm512_set1_epi16(8);
    const __m512i even =
        _mm512_srlv_epi16(for_even, _mm512_and_si512(_mm512_slli_epi16(x.raw, 3), eight));
    const __m512i odd =
        _mm512_sllv_epi16(for_odd, _mm512_andnot_si512(_mm512_srli_epi16(x.raw, 5), eight));
    return {_mm512_mask_blend_epi8(0xAAAAAAAAAAAAAAAA, even, odd)};
  }

 private:
  // The pair that holds the entry for each word's high byte.
  HWY_INLINE __m512i Pairs(__m512i words) const {
    const __m512i index = _mm512_srli_epi16(words, 9);
    return _mm512_mask_blend_epi16(_mm512_movepi16_mask(words),
                                   _mm512_permutex2var_epi16(parts_[0], index, parts_[1]),
                                   _mm512_permutex2var_epi16(parts_[2], index, parts_[3]));
  }

  __m512i parts_[4];
};

#elif defined(__x86_64__)

// A shuffle reaches 16 entries, and gives zero for a negative index. So with the index lowered by
// 16 each time, the differences between the rows of half of the table add up to the right row.
class ByteLookup {
 public:
  HWY_INLINE explicit ByteLookup(const uint8_t* table) {
    TWITE_UNROLL
    for (int i = 0; i < 16; ++i) {
      rows_[i] = hn::LoadDup128(Bytes(), table + 16 * i);
      if (i % 8 != 0) rows_[i] = hn::Xor(rows_[i], hn::LoadDup128(Bytes(), table + 16 * (i - 1)));
    }
  }

  HWY_INLINE ByteVector operator()(ByteVector x) const {
    ByteVector index = hn::And(x, hn::Set(Bytes(), 0x7F));
    ByteVector lower = hn::Zero(Bytes());
    ByteVector upper = lower;
    TWITE_UNROLL
    for (int i = 0; i < 8; ++i) {
      lower = hn::Xor(lower, hn::TableLookupBytesOr0(rows_[i], index));
      upper = hn::Xor(upper, hn::TableLookupBytesOr0(rows_[8 + i], index));
      index = hn::Sub(index, hn::Set(Bytes(), 16));
    }
    return {_mm256_blendv_epi8(lower.raw, upper.raw, x.raw)};
  }

 private:
  ByteVector rows_[16];
};

#else

class ByteLookup {
 public:
  HWY_INLINE explicit ByteLookup(const uint8_t* table)
      : first_(vld1q_u8_x4(table)),
        second_(vld1q_u8_x4(table + 64)),
        third_(vld1q_u8_x4(table + 128)),
        fourth_(vld1q_u8_x4(table + 192)) {}

  HWY_INLINE ByteVector operator()(ByteVector x) const {
    const auto from = [&](uint8_t start) { return vsubq_u8(x.raw, vdupq_n_u8(start)); };
    const uint8x16_t lower = vqtbx4q_u8(vqtbl4q_u8(first_, x.raw), second_, from(64));
    const uint8x16_t upper = vqtbx4q_u8(vqtbl4q_u8(third_, from(128)), fourth_, from(192));
    return ByteVector(vorrq_u8(lower, upper));
  }

 private:
  uint8x16x4_t first_;
  uint8x16x4_t second_;
  uint8x16x4_t third_;
  uint8x16x4_t fourth_;
};

#endif

#if defined(__AVX512F__)

// For Isa::kZen5, which has that extension, VBMI. The compiler is not told, or it would use it
// anywhere.
class PermutingLookup {
 public:
  HWY_INLINE explicit PermutingLookup(const uint8_t* table) {
    TWITE_UNROLL
    for (int i = 0; i < 4; ++i) parts_[i] = _mm512_loadu_si512(table + 64 * i);
  }

  HWY_INLINE ByteVector operator()(ByteVector x) const {
    const auto half = [&](int part) {
      __m512i found = x.raw;
      asm("vpermi2b %2, %1, %0" : "+v"(found) : "v"(parts_[part]), "v"(parts_[part + 1]));
      return found;
    };
    return {_mm512_mask_blend_epi8(_mm512_movepi8_mask(x.raw), half(0), half(2))};
  }

 private:
  __m512i parts_[4];
};

#else

using PermutingLookup = ByteLookup;

#endif

}  // namespace
}  // namespace twite::simd
