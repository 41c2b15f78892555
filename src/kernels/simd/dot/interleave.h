// Making words for the dot instruction out of four vectors of bytes. For per-set source files only.
#pragma once

#include "kernels/simd/dot/multiply.h"

namespace twite::simd {
namespace {

template <typename Tag>
HWY_INLINE hn::Vec<Tag> InterleaveHalf(Tag tag, hn::Vec<Tag> a, hn::Vec<Tag> b, bool upper) {
  return upper ? hn::InterleaveUpper(tag, a, b) : hn::InterleaveLower(tag, a, b);
}

// Each word holds one byte of a, b, c and d. It works within 16-byte blocks: the words of a block
// of quarter 0 come from the first four bytes of that block, and so on. PackBlocks undoes that
// order.
HWY_INLINE IntVector InterleaveQuarter(ByteVector a, ByteVector b, ByteVector c, ByteVector d,
                                       int quarter) {
  const hn::ScalableTag<uint16_t> pairs;
  const auto ab = hn::BitCast(pairs, InterleaveHalf(Bytes(), a, b, quarter >= 2));
  const auto cd = hn::BitCast(pairs, InterleaveHalf(Bytes(), c, d, quarter >= 2));
  return hn::BitCast(Int32s(), InterleaveHalf(pairs, ab, cd, quarter % 2 == 1));
}

struct FourVectors {
  IntVector first;
  IntVector second;
  IntVector third;
  IntVector fourth;
};

HWY_INLINE FourVectors InterleaveWithinBlocks(ByteVector a, ByteVector b, ByteVector c,
                                              ByteVector d) {
  return {InterleaveQuarter(a, b, c, d, 0), InterleaveQuarter(a, b, c, d, 1),
          InterleaveQuarter(a, b, c, d, 2), InterleaveQuarter(a, b, c, d, 3)};
}

// In the same order, each word holds one byte of a and b in 16 bits.
HWY_INLINE IntVector PairQuarter(ByteVector a, ByteVector b, int quarter) {
  const ByteVector ab = InterleaveHalf(Bytes(), a, b, quarter >= 2);
  return hn::BitCast(Int32s(), InterleaveHalf(Bytes(), ab, hn::Zero(Bytes()), quarter % 2 == 1));
}

}  // namespace
}  // namespace twite::simd
