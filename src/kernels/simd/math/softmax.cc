// A row's steps each wait for the last, so every step is done for a group of rows before the next.
#include "kernels/simd/math/softmax.h"

#include "kernels/simd/math/byte_lookup.h"
#include "kernels/simd/math/float_functions.h"

namespace twite::simd {
namespace {

// Calls body(input, output, rows) for groups of at most kRows rows that fit in the cache.
template <typename T, int32_t kRows, typename Body>
HWY_INLINE void ForEachGroup(const Items& items, int32_t depth, const Body& body) {
  const int32_t most = Fewer(kRows, (8 << 10) / static_cast<int32_t>(sizeof(T)) / depth + 1);
  for (int32_t done = 0; done < items.count; done += most) {
    const ptrdiff_t first = ptrdiff_t{items.first + done} * depth;
    body(static_cast<const T*>(items.input) + first, static_cast<T*>(items.output) + first,
         Fewer(most, items.count - done));
  }
}

constexpr int32_t kGroupRows = 8;
// Float rows shorter than this are transposed, to have a row in each lane.
constexpr int32_t kNarrow = 8;
constexpr int32_t kNarrowRows = 4 * kLanes;

HWY_INLINE void NarrowFloatRows(const float* input, float* output, int32_t rows, int32_t depth,
                                FloatVector slope) {
  float columns[kNarrow - 1][kNarrowRows];
  for (int32_t i = 0; i < depth; ++i) {
    hn::StoreU(hn::Zero(Floats()), Floats(), columns[i] + ((rows - 1) & -kLanes));
    for (int32_t row = 0; row < rows; ++row) columns[i][row] = input[row * depth + i];
  }
  for (int32_t row = 0; row < rows; row += kLanes) {
    const auto column = [&](int32_t i) { return hn::LoadU(Floats(), columns[i] + row); };
    FloatVector largest = column(0);
    for (int32_t i = 1; i < depth; ++i) largest = hn::Max(column(i), largest);
    FloatVector sum = hn::Zero(Floats());
    for (int32_t i = 0; i < depth; ++i) {
      hn::StoreU(PowerOfTwo((column(i) - largest) * slope), Floats(), columns[i] + row);
      sum += column(i);
    }
    const FloatVector scale = Splat(1.0F) / sum;
    for (int32_t i = 0; i < depth; ++i) hn::StoreU(column(i) * scale, Floats(), columns[i] + row);
  }
  for (int32_t i = 0; i < depth; ++i) {
    for (int32_t row = 0; row < rows; ++row) output[row * depth + i] = columns[i][row];
  }
}

// A row's last vector overlaps the one before, or if it is the only one, may be partial.
HWY_INLINE void FloatRows(const float* input, float* output, int32_t rows, int32_t depth,
                          FloatVector slope) {
  const int32_t lanes = Fewer(depth, kLanes);
  const int32_t last = depth - lanes;
  const auto in_row = hn::FirstN(Floats(), lanes);
  const auto fresh = hn::AndNot(hn::FirstN(Floats(), -last & (kLanes - 1)), in_row);
  FloatVector tails[kGroupRows];
  FloatVector factors[kGroupRows];
  for (ptrdiff_t row = 0; row < rows; ++row) {
    const float* const x = input + row * depth;
    tails[row] = hn::IfThenElse(in_row, LoadSome(Floats(), x + last, lanes), Splat(x[0]));
    FloatVector largest = tails[row];
    const auto load = [&](int32_t at) { return hn::LoadU(Floats(), x + at); };
    int32_t at = 0;
    // Four at a time shorten the chain of dependent instructions.
    for (; at + 3 * kLanes < last; at += 4 * kLanes) {
      largest = hn::Max(hn::Max(hn::Max(load(at), load(at + kLanes)),
                                hn::Max(load(at + 2 * kLanes), load(at + 3 * kLanes))),
                        largest);
    }
    for (; at < last; at += kLanes) largest = hn::Max(load(at), largest);
    factors[row] = hn::MaxOfLanes(Floats(), largest);
  }
  for (ptrdiff_t row = 0; row < rows; ++row) {
    const FloatVector largest = factors[row];
    tails[row] = PowerOfTwo((tails[row] - largest) * slope);
    FloatVector sum = hn::IfThenElseZero(fresh, tails[row]);
    for (ptrdiff_t at = row * depth, end = at + last; at < end; at += kLanes) {
      const FloatVector weights = PowerOfTwo((hn::LoadU(Floats(), input + at) - largest) * slope);
      hn::StoreU(weights, Floats(), output + at);
      sum += weights;
    }
    factors[row] = Splat(1.0F) / hn::SumOfLanes(Floats(), sum);
  }
  for (ptrdiff_t row = 0; row < rows; ++row) {
    float* const y = output + row * depth;
    const FloatVector scale = factors[row];
    for (int32_t at = 0; at < last; at += kLanes) {
      hn::StoreU(hn::LoadU(Floats(), y + at) * scale, Floats(), y + at);
    }
    StoreSome(tails[row] * scale, Floats(), y + last, lanes);
  }
}

TWITE_FLATTEN void FloatSoftmax(const Items& items) {
  const auto kernel = *static_cast<const portable::FloatSoftmax*>(items.kernel);
  const int32_t depth = kernel.shape.depth;
  const FloatVector slope = Splat(kernel.beta * kLog2OfE);
  if (depth < kNarrow && kernel.shape.rows >= kLanes) {
    ForEachGroup<float, kNarrowRows>(items, depth, [&](const float* x, float* y, int32_t rows) {
      NarrowFloatRows(x, y, rows, depth, slope);
    });
  } else {
    ForEachGroup<float, kGroupRows>(items, depth, [&](const float* x, float* y, int32_t rows) {
      FloatRows(x, y, rows, depth, slope);
    });
  }
}

// portable::HighMultiply of two numbers that both differ from lane to lane.
HWY_INLINE IntVector HighProduct(IntVector a, IntVector b) {
#if defined(__aarch64__)
  return HighMultiply(a, b);
#else
  const hn::ScalableTag<uint64_t> pairs;
  const auto doubled = [&](IntVector x, IntVector y) {
    const auto product = hn::BitCast(pairs, hn::MulEven(x, y)) + hn::Set(pairs, uint64_t{1} << 30);
    return hn::BitCast(Int32s(), product + product);
  };
  return hn::OddEven(doubled(hn::DupOdd(a), hn::DupOdd(b)), hn::DupOdd(doubled(a, b)));
#endif
}

// portable::ReciprocalOf, for values from 4 up to 2^26.
struct LaneReciprocal {
  HWY_INLINE explicit LaneReciprocal(IntVector value) {
    const FloatVector quarter = hn::ConvertTo(Floats(), hn::ShiftRight<2>(value));
    exponent = hn::ShiftRight<23>(hn::BitCast(Int32s(), quarter)) - Splat(125);
    const IntVector half_sum = value << (Splat(30) - exponent);
    IntVector estimate = Splat(1515870810) + HighProduct(half_sum, Splat(-1010580540));
    for (int step = 0; step < 3; ++step) {
      const IntVector error = Splat(1 << 29) - HighProduct(half_sum, estimate);
      estimate += hn::ShiftLeft<2>(HighProduct(estimate, error));
    }
    mantissa = hn::IfThenElse(estimate < Splat(1 << 30), estimate + estimate, Splat(INT32_MAX));
  }

  IntVector mantissa;
  IntVector exponent;
};

// A row of at least this many codes is worth a table of its outputs.
constexpr int32_t kLongRow = 64;

class Int8Rows {
 public:
  HWY_INLINE Int8Rows(const Items& items, int32_t depth)
      : table_(*static_cast<const SoftmaxTable*>(items.table)),
        depth_(depth),
        flip_(items.input_flip ^ 0x7F),
        output_flip_(items.output_flip) {}

  // Each lane has a row.
  HWY_INLINE void Short(const uint8_t* input, uint8_t* output, int32_t rows) const {
    const ptrdiff_t depth = depth_;
    int32_t columns[kLongRow][kLanes];
    for (ptrdiff_t i = 0; i < depth && rows < kLanes; ++i) {
      hn::StoreU(Splat(INT32_MAX), Int32s(), columns[i]);
    }
    for (ptrdiff_t row = 0; row < rows; ++row, input += depth) {
      int32_t top = 255;
#pragma GCC unroll 4
      for (ptrdiff_t i = 0; i < depth; ++i) top = Fewer(top, input[i] ^ flip_);
#pragma GCC unroll 4
      for (ptrdiff_t i = 0; i < depth; ++i)
        columns[i][row] = table_.exponentials[(input[i] ^ flip_) - top];
    }
    const auto halve = [](IntVector twice) { return hn::ShiftRight<1>(twice + Splat(1)); };
    IntVector sum = Splat(0);
    for (ptrdiff_t i = 0; i < depth; ++i) {
      sum += halve(
          hn::ShiftRight<30 - portable::kExpSumFractionBits>(hn::LoadU(Int32s(), columns[i])));
    }
    const LaneReciprocal scale(sum);
    const IntVector shift = scale.exponent + Splat(ShiftOf({}) - 1);
    for (ptrdiff_t i = 0; i < depth; ++i) {
      const IntVector share =
          halve(HighProduct(hn::LoadU(Int32s(), columns[i]), scale.mantissa) >> shift);
      hn::StoreU(hn::Min(share, Splat(255)) ^ Splat(0x80 ^ output_flip_), Int32s(), columns[i]);
    }
    for (ptrdiff_t row = 0; row < rows; ++row, output += depth) {
#pragma GCC unroll 4
      for (ptrdiff_t i = 0; i < depth; ++i) output[i] = static_cast<uint8_t>(columns[i][row]);
    }
  }

  HWY_INLINE void Long(const uint8_t* input, uint8_t* output, int32_t rows) const {
    uint8_t tops[kGroupRows];
    int64_t sums[kGroupRows];
    portable::Reciprocal scales[kGroupRows];
    alignas(kVectorBytes) uint8_t results[kGroupRows][256];
    for (ptrdiff_t row = 0; row < rows; ++row) tops[row] = Top(input + row * depth_);
    for (ptrdiff_t row = 0; row < rows; ++row) sums[row] = Sum(input + row * depth_, tops[row]);
    for (ptrdiff_t row = 0; row < rows; ++row) scales[row] = portable::ReciprocalOf(sums[row]);
    for (ptrdiff_t row = 0; row < rows; ++row) Tabulate(scales[row], results[row]);
    for (ptrdiff_t row = 0; row < rows; ++row, input += depth_, output += depth_) {
      const ByteLookup lookup(results[row]);
      const ByteVector top = hn::Set(Bytes(), tops[row]);
      ForEachOverlapping(
          [&](ptrdiff_t at) { hn::StoreU(lookup(Load(input + at) - top), Bytes(), output + at); });
    }
  }

 private:
  // After the flip, a byte is its code's distance below 127.
  HWY_INLINE ByteVector Load(const uint8_t* codes) const {
    return hn::LoadU(Bytes(), codes) ^ hn::Set(Bytes(), flip_);
  }

  template <typename Body>
  HWY_INLINE void ForEachOverlapping(const Body& body) const {
    const ptrdiff_t last = depth_ - kVectorBytes;
    for (ptrdiff_t at = 0; at < last; at += kVectorBytes) body(at);
    body(last);
  }

  static HWY_INLINE int32_t ShiftOf(portable::Reciprocal scale) {
    return scale.exponent - portable::kExpSumFractionBits + 31 - 8;
  }
  static HWY_INLINE LaneMultiplier Share(portable::Reciprocal scale) {
    return LaneMultiplier({scale.mantissa, -ShiftOf(scale)});
  }
  HWY_INLINE void StoreCodes(IntVector shares, uint8_t* to, int32_t count) const {
    StoreNarrow(shares - Splat(128), reinterpret_cast<int8_t*>(to), count, output_flip_);
  }

  HWY_INLINE uint8_t Top(const uint8_t* row) const {
    ByteVector least = hn::Set(Bytes(), 255);
    ForEachOverlapping([&](ptrdiff_t at) { least = hn::Min(least, Load(row + at)); });
    // Each word's high byte becomes the least of its four.
    auto words = hn::BitCast(UInt32s(), least);
    for (const int bits : {16, 8}) {
      least = hn::Min(least, hn::BitCast(Bytes(), hn::ShiftLeftSame(words, bits)));
      words = hn::BitCast(UInt32s(), least);
    }
    return hn::GetLane(hn::MinOfLanes(UInt32s(), words)) >> 24;
  }

  // Only AVX-512 looks three bytes up faster than scalar code loads a word.
  HWY_INLINE int64_t Sum(const uint8_t* row, uint8_t top) const {
    if constexpr (kVectorBytes == 64) {
      const hn::ScalableTag<uint64_t> wide;
      const ByteLookup low(table_.term_bytes[0]);
      const ByteLookup middle(table_.term_bytes[1]);
      const ByteLookup high(table_.term_bytes[2]);
      hn::Vec<decltype(wide)> sums[3] = {hn::Zero(wide), hn::Zero(wide), hn::Zero(wide)};
      ForEachVector<kVectorBytes>(
          depth_, [&](ptrdiff_t at, int32_t lanes) __attribute__((always_inline)) {
            const ByteVector distance =
                Load(row + at + lanes - kVectorBytes) - hn::Set(Bytes(), top);
            const auto add = [&](auto& sum, ByteVector bytes) {
              const auto seen = hn::FirstN(Bytes(), kVectorBytes - lanes);
              sum += hn::SumsOf8(lanes == kVectorBytes ? bytes : hn::IfThenZeroElse(seen, bytes));
            };
            add(sums[0], low(distance));
            add(sums[1], middle(distance));
            add(sums[2], high(distance));
          });
      const auto total = sums[0] + hn::ShiftLeft<8>(sums[1]) + hn::ShiftLeft<16>(sums[2]);
      return static_cast<int64_t>(hn::GetLane(hn::SumOfLanes(wide, total)));
    }
    const auto term = [&, terms = table_.terms - top](ptrdiff_t i) {
      return terms[row[i] ^ flip_];
    };
    int64_t sum = 0;
    ptrdiff_t i = 0;
    for (; i + 4 <= depth_; i += 4) sum += term(i) + term(i + 1) + term(i + 2) + term(i + 3);
    for (; i < depth_; ++i) sum += term(i);
    return sum;
  }

  // The exponentials fall, so the rest of the table is the lowest code once they are negligible.
  HWY_INLINE void Tabulate(portable::Reciprocal scale, uint8_t* results) const {
    for (int32_t at = 0; at < 256; at += kVectorBytes) {
      hn::Store(hn::Set(Bytes(), 0x80 ^ output_flip_), Bytes(), results + at);
    }
    const LaneMultiplier share = Share(scale);
    const int64_t negligible = int64_t{1} << (ShiftOf(scale) - 2);
    for (int32_t at = 0; at < 256 && table_.exponentials[at] >= negligible; at += kLanes) {
      StoreCodes(share(hn::LoadU(Int32s(), table_.exponentials + at)), results + at, kLanes);
    }
  }

  const SoftmaxTable& table_;
  int32_t depth_;
  uint8_t flip_;
  uint8_t output_flip_;
};

TWITE_FLATTEN void Int8Softmax(const Items& items) {
  const int32_t depth =
      static_cast<const portable::Int8Softmax<int8_t>*>(items.kernel)->shape.depth;
  const Int8Rows softmax(items, depth);
  if (depth < kLongRow) {
    ForEachGroup<uint8_t, kLanes>(items, depth, [&](auto... group) { softmax.Short(group...); });
  } else {
    ForEachGroup<uint8_t, kGroupRows>(items, depth, [&](auto... group) { softmax.Long(group...); });
  }
}

}  // namespace

template <>
const SoftmaxKernels& CompiledFor<SoftmaxKernels, kTargetIsa>() {
  static constexpr SoftmaxKernels kKernels = {FloatSoftmax, Int8Softmax};
  return kKernels;
}

}  // namespace twite::simd
