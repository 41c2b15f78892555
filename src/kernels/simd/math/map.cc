#include "kernels/simd/math/map.h"

#include "kernels/scales.h"
#include "kernels/simd/dot/requantize.h"
#include "kernels/simd/math/byte_lookup.h"
#include "kernels/simd/math/vectorize.h"

namespace twite::simd {
namespace {

template <typename Kernel>
struct Mapper;

template <typename Operation, typename Input, typename Output>
struct Mapper<portable::Unary<Operation, Input, Output>> {
  TWITE_FLATTEN static void Run(const MapSettings& given, const void* a, const void* /*b*/,
                                void* output, int32_t count) {
    const MapSettings settings = given;
    const auto function = Vectorize(*static_cast<const Operation*>(settings.operation));
    const auto* from = static_cast<const Input*>(a);
    auto* to = static_cast<Output*>(output);
    if constexpr (hwy::IsSame<Output, int8_t>()) {
      for (; count >= kVectorBytes;
           count -= kVectorBytes, from += kVectorBytes, to += kVectorBytes) {
        StoreBytes(to, kVectorBytes, settings.output_flip, [&](int v) TWITE_INLINE_LAMBDA {
          return function(LoadWide(from + v * kLanes, kLanes, settings.a_flip));
        });
      }
    }
    ForEachVector<kLanes>(count, [&](ptrdiff_t at, int32_t lanes) {
      StoreNarrow(function(LoadWide(from + at, lanes, settings.a_flip)), to + at, lanes,
                  settings.output_flip);
    });
  }
};

template <typename Operation, typename T, typename Output>
struct Mapper<portable::Binary<Operation, T, Output>> {
  TWITE_FLATTEN HWY_NOINLINE static void Run(const MapSettings& given, const void* a, const void* b,
                                             void* output, int32_t count) {
    const MapSettings settings = given;
    const auto function = Vectorize(*static_cast<const Operation*>(settings.operation));
    ForEachVector<kLanes>(count, [&](ptrdiff_t at, int32_t lanes) {
      const auto x =
          LoadWide(static_cast<const T*>(a) + at * settings.a_stride, lanes, settings.a_flip);
      const auto y =
          LoadWide(static_cast<const T*>(b) + at * settings.b_stride, lanes, settings.b_flip);
      StoreNarrow(function(x, y), static_cast<Output*>(output) + at, lanes, settings.output_flip);
    });
  }
};

// Saturates to uint8, in the order that undoes two rounds of interleaving.
HWY_INLINE ByteVector PackUnsigned(const IntVector (&words)[4]) {
  const auto low = hn::ReorderDemote2To(Int16s(), words[0], words[1]);
  const auto high = hn::ReorderDemote2To(Int16s(), words[2], words[3]);
#if defined(__AVX512F__)
  return {_mm512_packus_epi16(low.raw, high.raw)};
#elif defined(__x86_64__)
  return {_mm256_packus_epi16(low.raw, high.raw)};
#else
  return ByteVector(vqmovun_high_s16(vqmovun_s16(low.raw), high.raw));
#endif
}

// Each 32-bit lane holds a pair of codes. A weight has 22 bits, so it takes two multiplications of
// 16: its high part by the pair times 128, and its low 7 bits by the pair.
class LinearForm {
 public:
  HWY_INLINE explicit LinearForm(const LinearAdd& add)
      : high_(Pair(add.a_weight >> 7, add.b_weight >> 7)),
        low_(Pair(add.a_weight & 127, add.b_weight & 127)),
        bias_(Splat(add.bias)) {}

  HWY_INLINE IntVector operator()(ByteVector widened_pairs) const {
    const auto pairs = hn::BitCast(Int16s(), widened_pairs);
#if defined(__AVX512VNNI__)
    return {_mm512_dpwssd_epi32(_mm512_dpwssd_epi32(bias_.raw, pairs.raw, low_.raw),
                                hn::ShiftLeft<7>(pairs).raw, high_.raw)};
#else
    IntVector other = Splat(0);
    IntVector sum = hn::ReorderWidenMulAccumulate(Int32s(), pairs, low_, Splat(0), other);
    sum = hn::ReorderWidenMulAccumulate(Int32s(), hn::ShiftLeft<7>(pairs), high_, sum, other);
    return hn::Add(hn::RearrangeToOddPlusEven(sum, other), bias_);
#endif
  }

 private:
  static HWY_INLINE hn::Vec<Int16s> Pair(int32_t first, int32_t second) {
    return hn::BitCast(Int16s(), Splat((first & 0xFFFF) | second * 0x10000));
  }

  hn::Vec<Int16s> high_;
  hn::Vec<Int16s> low_;
  IntVector bias_;
};

HWY_INLINE hn::Mask<Int32s> AndHasAnyOf(hn::Mask<Int32s> so_far, IntVector x, IntVector bits) {
#if defined(__AVX512F__)
  return {_mm512_mask_test_epi32_mask(so_far.raw, x.raw, bits.raw)};
#else
  return hn::AndNot(hn::Eq(hn::And(x, bits), Splat(0)), so_far);
#endif
}

TWITE_FLATTEN void AddLinearly(const MapSettings& given, const void* a_data, const void* b_data,
                               void* output_data, int32_t count) {
  const auto& add = *static_cast<const LinearAdd*>(given.operation);
  const auto byte = [](int32_t value) { return hn::Set(Bytes(), static_cast<uint8_t>(value)); };
  MapSettings exact = given;
  exact.operation = &add.exact;
  const LinearForm form(add);
  const ptrdiff_t a_stride = given.a_stride;
  const ptrdiff_t b_stride = given.b_stride;
  const ByteVector a_flip = byte(given.a_flip ^ 0x80);
  const ByteVector b_flip = byte(given.b_flip ^ 0x80);
  const ByteVector output_flip = byte(given.output_flip ^ 0x80);
  const ByteVector min = byte(add.exact.output.min + 128);
  const ByteVector max = byte(add.exact.output.max + 128);
  const IntVector sure_bits = Splat(add.sure_bits);
  const IntVector fraction_bits = Splat(add.fraction_bits);

  // Returns false, and stores nothing, if some lane is too near a threshold.
  const auto attempt = [&](ptrdiff_t at, int32_t lanes) {
    const auto* a = static_cast<const uint8_t*>(a_data) + at * a_stride;
    const auto* b = static_cast<const uint8_t*>(b_data) + at * b_stride;
    const ByteVector x = hn::Xor(LoadSome(Bytes(), a, lanes), a_flip);
    const ByteVector y = hn::Xor(LoadSome(Bytes(), b, lanes), b_flip);
    const ByteVector halves[] = {hn::InterleaveLower(Bytes(), x, y),
                                 hn::InterleaveUpper(Bytes(), x, y)};
    IntVector words[4];
    auto sure = hn::FirstN(Int32s(), kLanes);
    TWITE_UNROLL
    for (int i = 0; i < 4; ++i) {
      const IntVector sum = form(i % 2 == 0 ? hn::InterleaveLower(Bytes(), halves[i / 2], byte(0))
                                            : hn::InterleaveUpper(Bytes(), halves[i / 2], byte(0)));
      sure = AndHasAnyOf(sure, sum, sure_bits);
      words[i] = sum >> fraction_bits;
    }
    if (HWY_UNLIKELY(!hn::AllTrue(Int32s(), sure))) return false;
    StoreSome(hn::Xor(hn::Clamp(PackUnsigned(words), min, max), output_flip), Bytes(),
              static_cast<uint8_t*>(output_data) + at, lanes);
    return true;
  };
  // The inner loop holds no call, so that its constants stay in registers.
  for (ptrdiff_t at = 0; at < count; at += kVectorBytes) {
    while (at <= count - kVectorBytes && attempt(at, kVectorBytes)) at += kVectorBytes;
    const int32_t lanes = Fewer(static_cast<int32_t>(count - at), kVectorBytes);
    if (lanes == 0 || (lanes < kVectorBytes && attempt(at, lanes))) break;
    Mapper<portable::Binary<portable::QuantizedAdd, int8_t>>::Run(
        exact, static_cast<const uint8_t*>(a_data) + at * a_stride,
        static_cast<const uint8_t*>(b_data) + at * b_stride,
        static_cast<uint8_t*>(output_data) + at, lanes);
  }
}

TileScale ToTileScale(portable::Multiplier multiplier) {
  TileScale scale = {};
  (kRescalesInFloat ? WriteFloatScales : WriteIntegerScales)(&multiplier, 1, scale.header);
  return scale;
}

HWY_INLINE Rescaler RescalerOf(const TileScale& scale, int32_t zero_point) {
  const IntVector rows[] = {Splat(scale.header[1]), Splat(scale.header[2]), Splat(scale.header[3])};
  return {reinterpret_cast<const uint8_t*>(rows), kVectorBytes, zero_point};
}

using ShortVector = hn::Vec<Int16s>;

// Interleaves the halves of words.
template <int kHalf>
HWY_INLINE IntVector Words(ShortVector low, ShortVector high) {
  return hn::BitCast(Int32s(), kHalf == 0 ? hn::InterleaveLower(Int16s(), low, high)
                                          : hn::InterleaveUpper(Int16s(), low, high));
}

struct MapCall {
  MapSettings settings;
  const void* a;
  const void* b;
  void* output;
  int32_t count;
};

// The loop of an operation that is `finish` of a product of two 16-bit numbers, as a uint8 code.
// `prepare` makes those from the two codes less their zero points.
template <typename Prepare, typename Finish>
HWY_INLINE void MapProducts(const MapCall call, const int32_t (&zero_points)[2],
                            portable::OutputRange range, const Prepare& prepare,
                            const Finish& finish) {
  const auto byte = [](int32_t value) { return hn::Set(Bytes(), static_cast<uint8_t>(value)); };
  const auto centred = [&](ByteVector codes, int half, int32_t zero_point) {
    const ByteVector wide = half == 0 ? hn::InterleaveLower(Bytes(), codes, byte(0))
                                      : hn::InterleaveUpper(Bytes(), codes, byte(0));
    return hn::BitCast(Int16s(), wide) - hn::Set(Int16s(), static_cast<int16_t>(zero_point + 128));
  };
  const MapSettings& settings = call.settings;
  ForEachVector<kVectorBytes>(call.count, [&](ptrdiff_t at, int32_t lanes) {
    const auto load = [&](const void* data, ptrdiff_t stride, uint8_t flip) {
      return LoadSome(Bytes(), static_cast<const uint8_t*>(data) + at * stride, lanes) ^
             byte(flip ^ 0x80);
    };
    const ByteVector a_codes = load(call.a, settings.a_stride, settings.a_flip);
    const ByteVector b_codes = load(call.b, settings.b_stride, settings.b_flip);
    IntVector words[4];
    TWITE_UNROLL
    for (int half = 0; half < 2; ++half) {
      ShortVector x = centred(a_codes, half, zero_points[0]);
      ShortVector y = centred(b_codes, half, zero_points[1]);
      prepare(x, y);
      words[2 * half] = finish(Words<0>(x * y, hn::MulHigh(x, y)));
      words[2 * half + 1] = finish(Words<1>(x * y, hn::MulHigh(x, y)));
    }
    const ByteVector codes =
        hn::Clamp(PackUnsigned(words), byte(range.min + 128), byte(range.max + 128));
    StoreSome(codes ^ byte(settings.output_flip ^ 0x80), Bytes(),
              static_cast<uint8_t*>(call.output) + at, lanes);
  });
}

TWITE_FLATTEN HWY_NOINLINE void MultiplyBytes(const MapCall& call) {
  const auto& product = *static_cast<const ByteProduct*>(call.settings.operation);
  const portable::QuantizedMultiply op = product.exact;
  const Rescaler rescaler = RescalerOf(product.scale, op.output.zero_point + 128);
  MapProducts(
      call, {op.a_zero_point, op.b_zero_point}, op.output, [](ShortVector&, ShortVector&) {},
      [&](IntVector x) { return rescaler.Apply<false>(x); });
}

// portable::Alignment, whose multiplier is a half for the operand with the larger scale.
HWY_INLINE auto Aligner(const portable::Alignment& alignment, const TileScale& scale) {
  const bool halves = alignment.multiplier.mantissa == 1 << 30 && alignment.multiplier.shift == 0;
  return [halves, rescaler = RescalerOf(scale, 0)](ShortVector x) {
    if (halves) return hn::ShiftLeft<6>(x);
    const ShortVector fine = hn::ShiftLeft<7>(x);
    const ShortVector sign = hn::ShiftRight<15>(x);
    return hn::ReorderDemote2To(Int16s(), rescaler.Apply<false>(Words<0>(fine, sign)),
                                rescaler.Apply<false>(Words<1>(fine, sign)));
  };
}

TWITE_FLATTEN HWY_NOINLINE void SquareBytes(const MapCall& call) {
  const auto& square = *static_cast<const ByteSquare*>(call.settings.operation);
  const portable::QuantizedSquaredDifference op = square.exact;
  const auto align_a = Aligner(op.a, square.a_scale);
  const auto align_b = Aligner(op.b, square.b_scale);
  const LaneMultiplier rescale(op.multiplier);
  MapProducts(
      call, {op.a.zero_point, op.b.zero_point}, op.output,
      [&](ShortVector& x, ShortVector& y) { x = y = align_a(x) - align_b(y); },
      [&](IntVector x) { return rescale(x) + Splat(op.output.zero_point + 128); });
}

template <auto kKernel>
void Rescaling(const MapSettings& settings, const void* a, const void* b, void* output,
               int32_t count) {
  WithRescaling<kKernel>(MapCall{settings, a, b, output, count});
}

struct ExclusiveOr {
  HWY_INLINE explicit ExclusiveOr(const uint8_t* byte) : mask(hn::Set(Bytes(), *byte)) {}
  HWY_INLINE ByteVector operator()(ByteVector x) const { return hn::Xor(x, mask); }

  ByteVector mask;
};

template <typename Function>
TWITE_FLATTEN void MapBytes(const MapSettings& settings, const void* input, const void* /*b*/,
                            void* output, int32_t count) {
  const Function function(static_cast<const uint8_t*>(settings.operation));
  ForEachVector<kVectorBytes>(count, [&](ptrdiff_t at, int32_t lanes) {
    StoreSome(function(LoadSome(Bytes(), static_cast<const uint8_t*>(input) + at, lanes)), Bytes(),
              static_cast<uint8_t*>(output) + at, lanes);
  });
}

template <typename Word>
TWITE_FLATTEN void Select(portable::Select<Word> select, void* const* operands) {
  const hn::ScalableTag<Word> words;
  const hn::Rebind<uint8_t, decltype(words)> booleans;
  ForEachVector<kVectorBytes / sizeof(Word)>(select.runs, [&](ptrdiff_t at, int32_t lanes) {
    const auto load = [&](int operand, int32_t stride) {
      const auto* values = static_cast<const Word*>(operands[operand]);
      return stride == 0 ? hn::Set(words, *values) : LoadSome(words, values + at, lanes);
    };
    const auto bytes = LoadSome(booleans, static_cast<const uint8_t*>(operands[0]) + at, lanes);
    auto condition = hn::Zero(words);
    if constexpr (sizeof(Word) == 1) {
      condition = bytes;
    } else {
      condition = hn::PromoteTo(words, bytes);
    }
    StoreSome(hn::IfThenElse(condition == hn::Zero(words), load(2, select.other_stride),
                             load(1, select.chosen_stride)),
              words, static_cast<Word*>(operands[3]) + at, lanes);
  });
}

// Whole vectors are stored, and the next row overwrites what spills over.
TWITE_FLATTEN void RepeatRow(const void* input, int32_t width, int32_t rows, void* output) {
  const auto* row = static_cast<const uint8_t*>(input);
  auto* to = static_cast<uint8_t*>(output);
  const int32_t whole = width & -kVectorBytes;
  const ByteVector rest =
      whole < width ? LoadSome(Bytes(), row + whole, width - whole) : hn::Zero(Bytes());
  for (int32_t i = 0; i < rows; ++i, to += width) {
    for (int32_t at = 0; at < whole; at += kVectorBytes) {
      hn::StoreU(hn::LoadU(Bytes(), row + at), Bytes(), to + at);
    }
    if (whole < width) hn::StoreU(rest, Bytes(), to + whole);
  }
}

template <typename Word>
void RepeatElements(const void* input, int32_t width, int32_t rows, void* output) {
  const hn::ScalableTag<Word> words;
  constexpr int32_t kWidth = kVectorBytes / sizeof(Word);
  auto* to = static_cast<Word*>(output);
  for (int32_t i = 0; i < rows; ++i, to += width) {
    Word word = 0;
    std::memcpy(&word, static_cast<const Word*>(input) + i, sizeof(word));
    for (int32_t at = 0; at < width; at += kWidth) hn::StoreU(hn::Set(words, word), words, to + at);
  }
}

template <typename... Kernels>
constexpr MapKernels MakeKernels(KernelList<Kernels...> /*list*/) {
  return {.vectorized = {Mapper<Kernels>::Run...},
          .linear_add = AddLinearly,
          .byte_product = Rescaling<MultiplyBytes>,
          .byte_square = Rescaling<SquareBytes>,
          .table = MapBytes<ByteLookup>,
          .permuting_table = MapBytes<PermutingLookup>,
          .exclusive_or = MapBytes<ExclusiveOr>,
          .select_bytes = Select<uint8_t>,
          .select_words = Select<uint32_t>,
          .tile_scale = ToTileScale,
          .repeat_row = RepeatRow,
          .repeat_elements = {RepeatElements<uint8_t>, RepeatElements<uint16_t>,
                              RepeatElements<uint32_t>}};
}

}  // namespace

template <>
const MapKernels& CompiledFor<MapKernels, kTargetIsa>() {
  static constexpr MapKernels kKernels = MakeKernels(VectorizedKernels());
  return kKernels;
}

}  // namespace twite::simd
