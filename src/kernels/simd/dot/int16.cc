#include "kernels/simd/dot/int16.h"

#include <type_traits>

#include "kernels/simd/dot/requantize.h"
#include "kernels/simd/dot/tile_loop.h"
#include "kernels/simd/math/lanes.h"

namespace twite::simd {
namespace {

using Doubles = hn::ScalableTag<double>;
using DoubleVector = hn::Vec<Doubles>;
using HalfInt32s = hn::Half<Int32s>;

constexpr uint16_t kFlip = hwy::IsSigned<hn::TFromD<Codes>>() ? 0x0080 : 0x8000;

struct WordStep {
  using Sum = IntVector;
  using Operand = IntVector;

  static HWY_INLINE Sum LoadSum(const uint8_t* words) { return Int8Step::LoadSum(words); }
  static HWY_INLINE Operand LoadActivations(const uint8_t* words) { return LoadSum(words); }
#if defined(__x86_64__)
  // x86 multiplies pairs of halves much faster than words, so each weight's high half is cleared.
  static HWY_INLINE Operand LoadWeights(const uint8_t* words) {
    return LoadSum(words) & Splat(0xffff);
  }
  static HWY_INLINE void Accumulate(Sum& sum, Operand activations, Operand weights) {
#if defined(__AVX512VNNI__)
    auto raw = sum.raw;  // As in Int8Step.
    asm("vpdpwssd %2, %1, %0" : "+v"(raw) : "v"(activations.raw), "v"(weights.raw));
    sum.raw = raw;
#else
    sum += IntVector{_mm256_madd_epi16(activations.raw, weights.raw)};
#endif
  }
#else
  static HWY_INLINE Operand LoadWeights(const uint8_t* words) { return LoadSum(words); }
  static HWY_INLINE void Accumulate(Sum& sum, Operand activations, Operand weights) {
    sum = sum + activations * weights;
  }
#endif
};

template <int kHalf>
HWY_INLINE DoubleVector HalfAsDoubles(IntVector words) {
  return hn::PromoteTo(Doubles(), kHalf == 0 ? hn::LowerHalf(HalfInt32s(), words)
                                             : hn::UpperHalf(HalfInt32s(), words));
}

template <bool kSplit, int kHalf>
HWY_INLINE hn::Vec<HalfInt32s> RescaleHalf(IntVector low, IntVector high, const uint8_t* scales,
                                           const uint8_t* offsets) {
  const auto load = [](const uint8_t* pair) {
    return hn::LoadU(Doubles(), reinterpret_cast<const double*>(pair + kHalf * kVectorBytes));
  };
  DoubleVector sum = HalfAsDoubles<kHalf>(low);
  if constexpr (kSplit) sum = hn::MulAdd(HalfAsDoubles<kHalf>(high), hn::Set(Doubles(), 256), sum);
  const DoubleVector scaled = hn::MulAdd(sum, load(scales), load(offsets));
#if defined(__AVX512F__)
  // What is out of range becomes the lowest word, which is right below.
  return {_mm512_cvt_roundpd_epi32(hn::Min(scaled, hn::Set(Doubles(), INT16_MAX)).raw, kDown)};
#else
  return hn::DemoteTo(HalfInt32s(), hn::Floor(scaled));
#endif
}

template <typename StepType>
struct Int16Kernel {
  using Step = StepType;
  static constexpr int kHeaderRows = kInt16HeaderRows;

  template <bool kLanewise, int kRows, int kVectors>
  static HWY_INLINE void Finish(const TileJob& tile_job, ptrdiff_t first,
                                IntVector (&sums)[kRows][kVectors]) {
    constexpr int kPlanes = kLanewise ? 1 : 2;
    static_assert(kRows % kPlanes == 0 || kRows == 1, "a tile holds both bytes of a pixel");
    const auto& job = static_cast<const Int16Job&>(tile_job);
    const LaneRange range({0, job.min, job.max});
    const int32_t last_channels = job.channels - (kVectors - 1) * kLanes;
    TWITE_UNROLL
    for (int row = 0; row + kPlanes <= kRows; row += kPlanes) {
      auto* const pixel =
          reinterpret_cast<int16_t*>(job.output + job.positions[first + row].output);
      TWITE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const uint8_t* const scales = job.block + (kInt16Scales * kVectors + 2 * v) * kVectorBytes;
        const uint8_t* const offsets =
            job.block + (kInt16Offsets * kVectors + 2 * v) * kVectorBytes;
        const IntVector low = sums[row][v];
        const IntVector high = sums[row + kPlanes - 1][v];
        const IntVector codes =
            hn::Combine(Int32s(), RescaleHalf<!kLanewise, 1>(low, high, scales, offsets),
                        RescaleHalf<!kLanewise, 0>(low, high, scales, offsets));
        StoreNarrow(range(codes), pixel + v * kLanes, v + 1 < kVectors ? kLanes : last_channels);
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
  static constexpr Int16Kernels kKernels = {AllTiles<EitherKernel>(), kFlip, Split, Widen};
  return kKernels;
}

}  // namespace twite::simd
