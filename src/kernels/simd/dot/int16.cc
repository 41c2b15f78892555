#include "kernels/simd/dot/int16.h"

#include <type_traits>

#include "kernels/simd/dot/multiply_pairs.h"
#include "kernels/simd/dot/requantize.h"
#include "kernels/simd/dot/tile_loop.h"
#include "kernels/simd/math/lanes.h"

namespace twite::simd {
namespace {

using Doubles = hn::ScalableTag<double>;
using DoubleVector = hn::Vec<Doubles>;
using HalfInt32s = hn::Half<Int32s>;

constexpr uint16_t kFlip = hwy::IsSigned<hn::TFromD<Codes>>() ? 0x0080 : 0x8000;

// x86 multiplies pairs of halves much faster than words.
#if defined(__x86_64__)
struct WordStep : PairStep {
#else
struct WordStep {
  using Sum = IntVector;
  using Operand = IntVector;

  static HWY_INLINE Sum LoadSum(const uint8_t* words) { return Int8Step::LoadSum(words); }
  static HWY_INLINE Operand LoadWeights(const uint8_t* words) { return LoadSum(words); }
  static HWY_INLINE Operand BroadcastActivation(const uint8_t* word) {
    return Int8Step::BroadcastWord(word);
  }
  static HWY_INLINE void Accumulate(Sum& sum, Operand activations, Operand weights) {
    sum.raw = vmlaq_s32(sum.raw, activations.raw, weights.raw);
  }
#endif
  static HWY_INLINE Operand LoadActivations(const uint8_t* words) { return LoadSum(words); }
};

// floor(sum * mantissa / 2^16), for a mantissa of 15 bits.
HWY_INLINE IntVector MultiplyFraction(IntVector sum, IntVector mantissa) {
#if defined(__x86_64__)
  IntVector product = hn::BitCast(
      Int32s(), hn::MulHigh(hn::BitCast(UInt16s(), sum), hn::BitCast(UInt16s(), mantissa)));
  WordStep::Accumulate(product, sum, hn::ShiftLeft<16>(mantissa));
  return product;
#else
  return IntVector(vqdmulhq_s32(sum.raw, hn::ShiftLeft<15>(mantissa).raw));
#endif
}

template <int kHalf>
HWY_INLINE DoubleVector HalfAsDoubles(IntVector words) {
  return hn::PromoteTo(Doubles(), kHalf == 0 ? hn::LowerHalf(HalfInt32s(), words)
                                             : hn::UpperHalf(HalfInt32s(), words));
}

template <int kHalf>
HWY_INLINE hn::Vec<HalfInt32s> RescaleHalf(IntVector low, IntVector high, const uint8_t* scales,
                                           const uint8_t* offsets) {
  const auto load = [](const uint8_t* pair) {
    return hn::LoadU(Doubles(), reinterpret_cast<const double*>(pair + kHalf * kVectorBytes));
  };
  const DoubleVector sum =
      hn::MulAdd(HalfAsDoubles<kHalf>(high), hn::Set(Doubles(), 256), HalfAsDoubles<kHalf>(low));
  const DoubleVector scaled = hn::MulAdd(sum, load(scales), load(offsets));
#if defined(__AVX512F__)
  // What is out of range becomes the lowest word, which is right below.
  return {_mm512_cvt_roundpd_epi32(hn::Min(scaled, hn::Set(Doubles(), INT16_MAX)).raw, kDown)};
#else
  return hn::DemoteTo(HalfInt32s(), hn::Floor(scaled));
#endif
}

// The two slower rescalings, of a tile that is in memory.
HWY_NOINLINE void FinishSlowly(const Int16Job& job, ptrdiff_t first, const IntVector* sums,
                               int rows, int planes) {
  const int vectors = (job.channels + kLanes - 1) / kLanes;
  const LaneRange range({0, job.min, job.max});
  for (int v = 0; v < vectors; ++v) {
    const auto header = [&](int which, int width) {
      return job.block + (which * vectors + width * v) * kVectorBytes;
    };
    for (int row = 0; row + planes <= rows; row += planes) {
      const IntVector low = sums[row * vectors + v];
      const IntVector high = planes == 2 ? sums[(row + 1) * vectors + v] : Splat(0);
      const uint8_t* const scales = header(kInt16Scales, 2);
      const uint8_t* const offsets = header(kInt16Offsets, 2);
      const IntVector codes =
          job.rescaling == Int16Rescaling::kInDoubles
              ? hn::Combine(Int32s(), RescaleHalf<1>(low, high, scales, offsets),
                            RescaleHalf<0>(low, high, scales, offsets))
              : RescaleLanes(low + hn::ShiftLeft<8>(high),
                             WordStep::LoadSum(header(kInt16Scales, 1)),
                             WordStep::LoadSum(header(kInt16Shifts, 1)));
      auto* const pixel =
          reinterpret_cast<int16_t*>(job.output + job.positions[first + row].output);
      StoreNarrow(range(codes), pixel + v * kLanes, Fewer(job.channels - v * kLanes, kLanes));
    }
  }
}

template <typename StepType>
struct Int16Kernel {
  using Step = StepType;
  static constexpr int kHeaderRows = kInt16HeaderRows;
  static constexpr int kPlanes = hwy::IsSame<Step, Int8Step>() ? 2 : 1;

  template <bool kLanewise, int kRows, int kVectors>
  static HWY_INLINE void Finish(const TileJob& tile_job, ptrdiff_t first,
                                IntVector (&sums)[kRows][kVectors]) {
    static_assert(kRows % kPlanes == 0 || kRows == 1, "a tile holds both bytes of a pixel");
    const auto& job = static_cast<const Int16Job&>(tile_job);
    if (HWY_LIKELY(job.rescaling == Int16Rescaling::kInWords)) {
      RescaleInWords(job.block, sums);
      Store(job, job.positions + first, sums);
      return;
    }
    IntVector copy[kRows * kVectors];
    TWITE_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) copy[i] = sums[i / kVectors][i % kVectors];
    FinishSlowly(job, first, copy, kRows, kPlanes);
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void RescaleInWords(const uint8_t* block, IntVector (&sums)[kRows][kVectors]) {
    TWITE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const auto header = [&](int which) {
        return WordStep::LoadSum(block + (which * kVectors + v) * kVectorBytes);
      };
      TWITE_UNROLL
      for (int row = 0; row + kPlanes <= kRows; row += kPlanes) {
        IntVector& sum = sums[row][v];
        if constexpr (kPlanes == 2) sum += hn::ShiftLeft<8>(sums[row + 1][v]);
        sum = (MultiplyFraction(sum, header(kInt16Scales)) + header(kInt16Offsets)) >>
              header(kInt16Shifts);
      }
    }
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void Store(const Int16Job& job, const Position* positions,
                               IntVector (&codes)[kRows][kVectors]) {
    const auto min = hn::Set(Int16s(), job.min);
    const auto max = hn::Set(Int16s(), job.max);
    uint8_t* const output = job.output;
    const int32_t channels = job.channels;
    TWITE_UNROLL
    for (int row = 0; row + kPlanes <= kRows; row += kPlanes) {
      auto* const pixel = reinterpret_cast<int16_t*>(output + positions[row].output);
      TWITE_UNROLL
      for (int v = 0; v < kVectors; v += 2) {
        const auto pair = hn::Clamp(
            NarrowPair(codes[row][v], codes[row][HWY_MIN(v + 1, kVectors - 1)]), min, max);
        if (v + 1 == kVectors) {
          const hn::Half<Int16s> half;
          StoreSome(hn::LowerHalf(half, pair), half, pixel + v * kLanes, channels - v * kLanes);
        } else {
          StoreSome(pair, Int16s(), pixel + v * kLanes,
                    v + 2 < kVectors ? 2 * kLanes : channels - v * kLanes);
        }
      }
    }
  }
};

struct EitherKernel {
  using Step = Int8Step;

  template <bool kLanewise, int kVectors>
  static void Run(const TileJob& job) {
    Tiles<Int16Kernel<std::conditional_t<kLanewise, WordStep, Int8Step>>, kLanewise, kVectors>(job);
  }
};

template <int kVectors>
constexpr TileFunction PairTiles() {
  if constexpr (TraitsOf(kTargetIsa).x86 && kVectors <= kRegisters / 8) {
    return Tiles<Int16Kernel<WordStep>, false, kVectors>;
  }
  return nullptr;
}

void Split(const int16_t* input, int32_t count, uint8_t* low, uint8_t* high) {
  const hn::Rebind<uint8_t, Int16s> bytes;
  ForEachVector<2 * kLanes>(count, [&](ptrdiff_t first, int32_t some) {
    const auto codes =
        hn::BitCast(UInt16s(), LoadSome(Int16s(), input + first, some)) ^ hn::Set(UInt16s(), kFlip);
    hn::StoreU(hn::TruncateTo(bytes, codes), bytes, low + first);
    hn::StoreU(hn::TruncateTo(bytes, hn::ShiftRight<8>(codes)), bytes, high + first);
  });
}

void Widen(const int16_t* input, int32_t count, int32_t* words) {
  ForEachVector<kLanes>(count, [&](ptrdiff_t first, int32_t some) {
    hn::StoreU(LoadWide(input + first, some), Int32s(), words + first);
  });
}

}  // namespace

template <>
const Int16Kernels& CompiledFor<Int16Kernels, kTargetIsa>() {
  static constexpr Int16Kernels kKernels = {
      AllTiles<EitherKernel>(),
      {PairTiles<1>(), PairTiles<2>(), PairTiles<3>(), PairTiles<4>()},
      kFlip,
      Split,
      Widen};
  return kKernels;
}

}  // namespace twite::simd
