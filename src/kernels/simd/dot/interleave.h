// Making words for the dot instruction out of four vectors of bytes. For per-set source files only.
#pragma once

#include "kernels/simd/dot/multiply.h"

namespace twite::simd {
namespace {

struct FourVectors {
  IntVector first;
  IntVector second;
  IntVector third;
  IntVector fourth;
};

// Each word holds one byte of a, b, c and d. It works within 16-byte blocks: the words of a block
// of `first` come from the first four bytes of that block, and so on. PackBlocks undoes that order.
HWY_INLINE FourVectors InterleaveWithinBlocks(ByteVector a, ByteVector b, ByteVector c,
                                              ByteVector d) {
  const hn::ScalableTag<uint16_t> pairs;
  const auto low_ab = hn::BitCast(pairs, hn::InterleaveLower(Bytes(), a, b));
  const auto low_cd = hn::BitCast(pairs, hn::InterleaveLower(Bytes(), c, d));
  const auto high_ab = hn::BitCast(pairs, hn::InterleaveUpper(Bytes(), a, b));
  const auto high_cd = hn::BitCast(pairs, hn::InterleaveUpper(Bytes(), c, d));
  return {hn::BitCast(Int32s(), hn::InterleaveLower(pairs, low_ab, low_cd)),
          hn::BitCast(Int32s(), hn::InterleaveUpper(pairs, low_ab, low_cd)),
          hn::BitCast(Int32s(), hn::InterleaveLower(pairs, high_ab, high_cd)),
          hn::BitCast(Int32s(), hn::InterleaveUpper(pairs, high_ab, high_cd))};
}

}  // namespace
}  // namespace twite::simd
