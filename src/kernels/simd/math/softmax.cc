// A row's steps each wait for the last, so every step is done for a group of rows before the next.
#include "kernels/simd/math/softmax.h"

#include "kernels/simd/dot/requantize.h"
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

// portable::HighMultiply and then portable::RoundingShift, for values that are not negative and a
// shift from 2 to 31. Both roundings are then one addition.
class PositiveRescaler {
 public:
  HWY_INLINE PositiveRescaler(int32_t mantissa, int32_t shift)
      : mantissa_(hn::Set(UInt32s(), mantissa)),
        rounding_(hn::Set(Pairs(), (uint64_t{1} << 30) + (uint64_t{1} << (30 + shift)))),
        shift_(hn::Set(UInt32s(), shift - 1)) {}

  HWY_INLINE IntVector operator()(IntVector values) const {
    const auto product = [&](hn::Vec<UInt32s> x) {
      return hn::BitCast(UInt32s(), hn::MulEven(x, mantissa_) + rounding_);
    };
    const auto x = hn::BitCast(UInt32s(), values);
    return hn::BitCast(Int32s(),
                       hn::OddEven(product(hn::DupOdd(x)), hn::DupOdd(product(x))) >> shift_);
  }

 private:
  using Pairs = hn::ScalableTag<uint64_t>;

  hn::Vec<UInt32s> mantissa_;
  hn::Vec<Pairs> rounding_;
  hn::Vec<UInt32s> shift_;
};

// A row of at least this many codes is worth a table of its outputs.
constexpr int32_t kLongRow = 64;

template <typename Lookup>
class Int8Rows {
 public:
  HWY_INLINE Int8Rows(const Items& items, int32_t depth)
      : table_(*static_cast<const SoftmaxTable*>(items.table)),
        depth_(depth),
        flip_(items.input_flip ^ 0x7F),
        output_flip_(items.output_flip) {}

  // Each lane has a row, and each word four of its columns. What lies past a row's end in its last
  // word counts as the lowest code, and is left out of the sum.
  HWY_INLINE void Short(const uint8_t* input, uint8_t* output, int32_t rows) const {
    const ptrdiff_t depth = depth_;
    const ptrdiff_t count = (depth + 3) / 4;
    alignas(kVectorBytes) uint8_t words[kLongRow / 4][kVectorBytes] = {};
    ForEachWord(rows, [&](ptrdiff_t word, ptrdiff_t lane, ptrdiff_t at, auto bytes) {
      Move(words[word] + lane * kWordBytes, input + at, bytes);
    });
    const ByteVector past = hn::BitCast(Bytes(), Splat(depth % 4 == 0 ? 0 : -(1 << depth % 4 * 8)));
    const auto below = [&](ptrdiff_t i) {
      return i + 1 < count ? Load(words[i]) : Load(words[i]) | past;
    };
    ByteVector top = below(0);
    for (ptrdiff_t i = 1; i < count; ++i) top = hn::Min(top, below(i));
    top = Shuffled(LeastInHighByte(top), {3, 3, 3, 3, 7, 7, 7, 7, 11, 11, 11, 11, 15, 15, 15, 15});

    IntVector columns[kLongRow];
    for (ptrdiff_t i = 0; i < count; ++i) Exponentials(below(i) - top, columns + 4 * i);
    const auto halve = [](IntVector twice) { return hn::ShiftRight<1>(twice + Splat(1)); };
    IntVector sum = Splat(0);
    for (ptrdiff_t i = 0; i < depth; ++i) {
      sum += halve(hn::ShiftRight<30 - portable::kExpSumFractionBits>(columns[i]));
    }
    const LaneReciprocal scale(sum);
    const IntVector shift = scale.exponent + Splat(ShiftOf({}) - 1);
    for (ptrdiff_t i = 0; i < count; ++i) {
      const auto share = [&](ptrdiff_t column) {
        return halve(HighProduct(columns[4 * i + column], scale.mantissa) >> shift) +
               Splat(kLowestCode);
      };
      hn::Store(Transposed(AsOutput(PackBlocks(share(0), share(1), share(2), share(3)))), Bytes(),
                words[i]);
    }
    ForEachWord(rows, [&](ptrdiff_t word, ptrdiff_t lane, ptrdiff_t at, auto bytes) {
      Move(output + at, words[word] + lane * kWordBytes, bytes);
    });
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
      const Lookup lookup(results[row]);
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

  // From shares that were saturated in the instruction set's own signedness.
  HWY_INLINE ByteVector AsOutput(ByteVector codes) const {
    return codes ^ hn::Set(Bytes(), (kLowestCode == 0 ? 0x80 : 0) ^ output_flip_);
  }

  // Calls body(word, row, offset, bytes) for each word of each row, in order.
  template <typename Body>
  HWY_INLINE void ForEachWord(ptrdiff_t rows, const Body& body) const {
    for (ptrdiff_t row = 0; row < rows; ++row) {
      ptrdiff_t at = 0;
      for (; depth_ - at >= kWordBytes; at += kWordBytes)
        body(at / kWordBytes, row, row * depth_ + at, kWordBytes);
      if (at < depth_) body(at / kWordBytes, row, row * depth_ + at, depth_ & (kWordBytes - 1));
    }
  }

  // From 1 to 4 bytes.
  static HWY_INLINE void Move(uint8_t* to, const uint8_t* from, int bytes) {
    if (bytes & 4) std::memcpy(to, from, 4);
    if (bytes & 2) std::memcpy(to, from, 2);
    if (bytes & 1) to[bytes - 1] = from[bytes - 1];
  }

  static HWY_INLINE ByteVector Shuffled(ByteVector bytes, const uint8_t (&order)[16]) {
    return hn::TableLookupBytes(bytes, hn::LoadDup128(Bytes(), order));
  }

  // Each 16 bytes, as four rows of four.
  static HWY_INLINE ByteVector Transposed(ByteVector bytes) {
    return Shuffled(bytes, {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15});
  }

  // Writes a vector for each byte of the words.
  HWY_INLINE void Exponentials(ByteVector distances, IntVector* columns) const {
    distances = Transposed(distances);
    ByteVector bytes[4];
    TWITE_UNROLL
    for (int i = 0; i < 4; ++i) bytes[i] = Lookup(table_.exponential_bytes[i])(distances);
    const auto zip = [&](const auto& low, const auto& high, IntVector* two) {
      two[0] = hn::BitCast(Int32s(), hn::ZipLower(UInt32s(), low, high));
      two[1] = hn::BitCast(Int32s(), hn::ZipUpper(UInt32s(), low, high));
    };
    const UInt16s halves;
    zip(hn::ZipLower(halves, bytes[0], bytes[1]), hn::ZipLower(halves, bytes[2], bytes[3]),
        columns);
    zip(hn::ZipUpper(halves, bytes[0], bytes[1]), hn::ZipUpper(halves, bytes[2], bytes[3]),
        columns + 2);
  }

  // Each word's high byte becomes the least of its four.
  static HWY_INLINE ByteVector LeastInHighByte(ByteVector bytes) {
    bytes = hn::Min(bytes, hn::BitCast(Bytes(), hn::ShiftLeft<16>(hn::BitCast(UInt32s(), bytes))));
    return hn::Min(bytes, hn::BitCast(Bytes(), hn::ShiftLeft<8>(hn::BitCast(UInt32s(), bytes))));
  }

  HWY_INLINE uint8_t Top(const uint8_t* row) const {
    ByteVector least = hn::Set(Bytes(), 255);
    ForEachOverlapping([&](ptrdiff_t at) { least = hn::Min(least, Load(row + at)); });
    return hn::GetLane(hn::MinOfLanes(UInt32s(), hn::BitCast(UInt32s(), LeastInHighByte(least)))) >>
           24;
  }

  // Only AVX-512 looks three bytes up faster than scalar code loads a word.
  HWY_INLINE int64_t Sum(const uint8_t* row, uint8_t top) const {
    if constexpr (kVectorBytes == 64) {
      const hn::ScalableTag<uint64_t> wide;
      const Lookup low(table_.term_bytes[0]);
      const Lookup middle(table_.term_bytes[1]);
      const Lookup high(table_.term_bytes[2]);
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
    const int32_t shift = ShiftOf(scale);
    const PositiveRescaler rescale(scale.mantissa, Fewer(shift, 31));
    for (int32_t at = 0; at < 256; at += kVectorBytes) {
      const auto share = [&](int32_t i) {
        return rescale(hn::LoadU(Int32s(), table_.exponentials + at + i * kLanes)) +
               Splat(kLowestCode);
      };
      const bool counts = table_.exponentials[at] >= int64_t{1} << (shift - 2) && shift < 32;
      const ByteVector codes = counts ? Narrow(share(0), share(1), share(2), share(3))
                                      : hn::Set(Bytes(), static_cast<uint8_t>(kLowestCode));
      hn::Store(AsOutput(codes), Bytes(), results + at);
    }
  }

  const SoftmaxTable& table_;
  int32_t depth_;
  uint8_t flip_;
  uint8_t output_flip_;
};

template <typename Lookup>
TWITE_FLATTEN void Int8Softmax(const Items& items) {
  const int32_t depth =
      static_cast<const portable::Int8Softmax<int8_t>*>(items.kernel)->shape.depth;
  const Int8Rows<Lookup> softmax(items, depth);
  if (depth < kLongRow) {
    ForEachGroup<uint8_t, kLanes>(items, depth, [&](auto... group) { softmax.Short(group...); });
  } else {
    ForEachGroup<uint8_t, kGroupRows>(items, depth, [&](auto... group) { softmax.Long(group...); });
  }
}

}  // namespace

template <>
const SoftmaxKernels& CompiledFor<SoftmaxKernels, kTargetIsa>() {
  static constexpr SoftmaxKernels kKernels = {FloatSoftmax, Int8Softmax<ByteLookup>,
                                              Int8Softmax<PermutingLookup>};
  return kKernels;
}

}  // namespace twite::simd
