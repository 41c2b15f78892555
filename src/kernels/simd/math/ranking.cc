// The index of the largest or the smallest element.
#include "kernels/simd/interleaved.h"
#include "kernels/simd/math/lanes.h"
#include "kernels/simd/math/reduce.h"

namespace twite::simd {
namespace {

using Block = hn::Full128<uint8_t>;
using BlockWords = hn::Full128<uint16_t>;

HWY_INLINE int32_t SmallestWord(hn::Vec<BlockWords> words) {
#if defined(__aarch64__)
  return vminvq_u16(words.raw);
#else
  return _mm_cvtsi128_si32(_mm_minpos_epu16(words.raw)) & 0xFFFF;
#endif
}

// The smallest of byte ^ flip over a row that is not empty, times 256, plus the first index that
// has it. The row has at most 256 bytes, and memory may be read up to `end`.
HWY_INLINE int32_t SmallestKey(const uint8_t* row, int32_t count, uint8_t flip,
                               const uint8_t* end) {
  const auto positions = hn::Iota(Block(), 0);
  const auto keys = [&](hn::Vec<Block> bytes, int32_t at) {
    const auto indices = hn::Add(positions, hn::Set(Block(), static_cast<uint8_t>(at)));
    return hn::Min(hn::BitCast(BlockWords(), hn::InterleaveLower(Block(), indices, bytes)),
                   hn::BitCast(BlockWords(), hn::InterleaveUpper(Block(), indices, bytes)));
  };
  const auto load = [&](int32_t at, int32_t lanes) {
    return hn::Xor(LoadSome(Block(), row + at, lanes), hn::Set(Block(), flip));
  };
  if (count < 16) {
    const auto unused = hn::Not(hn::VecFromMask(Block(), hn::FirstN(Block(), count)));
    return SmallestWord(keys(hn::Or(load(0, end - row >= 16 ? 16 : count), unused), 0));
  }
  auto smallest = keys(load(count - 16, 16), count - 16);
  for (int32_t at = 0; at < count - 16; at += 16)
    smallest = hn::Min(smallest, keys(load(at, 16), at));
  return SmallestWord(smallest);
}

struct Extreme {
  int32_t byte;  // After the flip.
  int32_t index;
};

HWY_INLINE Extreme FindSmallest(const uint8_t* row, int32_t count, uint8_t flip,
                                const uint8_t* end) {
  int32_t key = SmallestKey(row, Fewer(count, 256), flip, end);
  Extreme best = {key >> 8, key & 255};
  for (int32_t left = count - 256; left > 0; left -= 256) {
    key = SmallestKey(row + count - left, Fewer(left, 256), flip, end);
    if (key >> 8 < best.byte) best = {key >> 8, count - left + (key & 255)};
  }
  return best;
}

// XORed with this, the largest code is the smallest byte, and a byte is a distance below code 127.
HWY_INLINE uint8_t Descending(uint8_t flip) { return flip ^ 0x7F; }

// Each lane's best value so far, and where it was. Larger is better.
template <typename Vector>
struct Leaders {
  Vector best;
  IntVector index;

  HWY_INLINE void Offer(Vector candidates, IntVector indices) {
    const auto better = hn::Gt(candidates, best);
    best = hn::IfThenElse(better, candidates, best);
    index = hn::IfThenElse(hn::RebindMask(Int32s(), better), indices, index);
  }
};

// `load(elements, count)` gives them so that larger is better.
template <typename T, typename Load>
HWY_INLINE void IndexColumns(const T* input, int32_t extent, int32_t inner, const T* end,
                             const Load& load, int32_t* output) {
  for (int32_t done = 0; done < inner; done += kLanes) {
    const int32_t lanes = Fewer(inner - done, kLanes);
    const auto row = [&](int32_t i) {
      const T* at = input + i * inner + done;
      return load(at, end - at >= kLanes ? kLanes : lanes);
    };
    Leaders<decltype(row(0))> leaders = {row(0), Splat(0)};
    for (int32_t i = 1; i < extent; ++i) leaders.Offer(row(i), Splat(i));
    StoreSome(leaders.index, Int32s(), output + done, lanes);
  }
}

// For at least a vector of very short rows, one in each lane. `score` makes larger better.
template <int kExtent, typename T, typename Score>
HWY_INLINE void IndexShortRows(const T* input, int32_t rows, const Score& score, int32_t* output) {
  const hn::Rebind<T, Int32s> stored;
  for (ptrdiff_t next = 0; next < rows; next += kLanes) {
    const ptrdiff_t first = HWY_MIN(next, rows - kLanes);
    hn::Vec<decltype(stored)> columns[kExtent];
    LoadChannels(stored, input + first * kExtent, columns);
    Leaders<decltype(score(columns[0]))> leaders = {score(columns[0]), Splat(0)};
    TWITE_UNROLL
    for (int i = 1; i < kExtent; ++i) leaders.Offer(score(columns[i]), Splat(i));
    hn::StoreU(leaders.index, Int32s(), output + first);
  }
}

// As in the reference, a NaN wins only if it is first.
template <typename Load>
HWY_INLINE int32_t IndexInRow(const float* row, int32_t extent, const float* end,
                              const Load& load) {
  const auto readable = [&](ptrdiff_t at, int32_t lanes) {
    return end - row - at >= kLanes ? kLanes : lanes;
  };
  const FloatVector first =
      hn::Set(Floats(), hn::GetLane(load(row, readable(0, Fewer(extent, kLanes)))));
  Leaders<FloatVector> leaders = {first, Splat(0)};
  ForEachVector<kLanes>(extent, [&](ptrdiff_t at, int32_t lanes) {
    leaders.Offer(
        hn::IfThenElse(hn::FirstN(Floats(), lanes), load(row + at, readable(at, lanes)), first),
        hn::Add(hn::Iota(Int32s(), 0), Splat(static_cast<int32_t>(at))));
  });
  const auto beaten = hn::Lt(leaders.best, hn::MaxOfLanes(Floats(), leaders.best));
  return hn::GetLane(hn::MinOfLanes(
      Int32s(), hn::IfThenElse(hn::RebindMask(Int32s(), beaten), Splat(INT32_MAX), leaders.index)));
}

template <typename T>
TWITE_FLATTEN void IndexOfExtreme(const Items& items) {
  const auto kernel =
      *static_cast<const portable::Reduce<portable::IndexOfExtreme<T>, T, int32_t>*>(items.kernel);
  const auto [outer, extent, inner] = kernel.shape;
  const bool largest = kernel.reducer.largest;
  const uint8_t flip = items.input_flip ^ (largest ? 0 : 0xFF);
  const hn::Rebind<T, Int32s> stored;
  const auto score = [&, sign = Splat(largest ? 0.0F : -0.0F)](auto values) TWITE_INLINE_LAMBDA {
    if constexpr (sizeof(T) == 1) {
      return hn::PromoteTo(Int32s(), values ^ hn::Set(stored, static_cast<T>(flip)));
    } else {
      return values ^ sign;
    }
  };
  const auto load = [&](const T* from, int32_t count)
                        TWITE_INLINE_LAMBDA { return score(LoadSome(stored, from, count)); };
  const ptrdiff_t size = ptrdiff_t{extent} * inner;
  const T* input = static_cast<const T*>(items.input) + items.first * size;
  const T* end = static_cast<const T*>(items.input) + outer * size;
  int32_t* output = static_cast<int32_t*>(items.output) + ptrdiff_t{items.first} * inner;
  if (inner == 1 && items.count >= kLanes) {
    if (extent == 2) return IndexShortRows<2>(input, items.count, score, output);
    if (extent == 3) return IndexShortRows<3>(input, items.count, score, output);
    if (extent == 4) return IndexShortRows<4>(input, items.count, score, output);
  }
  // As for the classes of each pixel. Knowing the range, the compiler leaves no branch in this
  // loop.
  if (sizeof(T) == 1 && inner == 1 && extent > 16 && extent <= 32) {
    const auto* row = reinterpret_cast<const uint8_t*>(input);
    for (int32_t item = items.count; item > 0; --item, row += extent) {
      *output++ = SmallestKey(row, extent, Descending(flip), nullptr) & 255;
    }
    return;
  }
  for (int32_t item = items.count; item > 0; --item, input += size, output += inner) {
    if (inner > 1) {
      IndexColumns(input, extent, inner, end, load, output);
    } else if constexpr (sizeof(T) == 1) {
      *output = FindSmallest(reinterpret_cast<const uint8_t*>(input), extent, Descending(flip),
                             reinterpret_cast<const uint8_t*>(end))
                    .index;
    } else {
      *output = IndexInRow(input, extent, end, load);
    }
  }
}

}  // namespace

template <>
const RankingKernels& CompiledFor<RankingKernels, kTargetIsa>() {
  static constexpr RankingKernels kKernels = {IndexOfExtreme<float>, IndexOfExtreme<int8_t>};
  return kKernels;
}

}  // namespace twite::simd
