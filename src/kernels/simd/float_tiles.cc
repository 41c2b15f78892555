#include "kernels/simd/dot/float_finish.h"
#include "kernels/simd/dot/tile_loop.h"

namespace twite::simd {
namespace {

struct FloatKernel {
  using Step = FloatStep;
  static constexpr int kHeaderRows = kFloatHeaderRows;

  template <bool kLanewise, int kVectors>
  static void Run(const TileJob& job) {
    Tiles<FloatKernel, kLanewise, kVectors>(job);
  }

  template <bool kLanewise, int kRows, int kVectors>
  static HWY_INLINE void Finish(const TileJob& job, ptrdiff_t first,
                                FloatVector (&sums)[kRows][kVectors]) {
    FinishFloats(job, first, sums);
  }
};

template <int kCount>
struct SplitStep : FloatStep {
  static HWY_INLINE Operand BroadcastActivation(const uint8_t* word) {
    if constexpr (kCount == kLanes) {
      return LoadSum(word);
    } else if constexpr (kCount == 4) {
      return hn::LoadDup128(Floats(), reinterpret_cast<const float*>(word));
    } else {
      double pair = 0;
      std::memcpy(&pair, word, sizeof(pair));
      return hn::BitCast(Floats(), hn::Set(hn::ScalableTag<double>(), pair));
    }
  }
};

template <int kCount>
constexpr int kWays<SplitStep<kCount>> = kCount;

// Adds neighbouring lanes until each channel has one, and finishes those.
template <int kCount, int kRows, int kVectors>
HWY_INLINE void Gather(const TileJob& job, ptrdiff_t first, FloatVector (&sums)[kRows][kVectors]) {
  if constexpr (kCount == 1) {
    FinishFloats(job, first, sums);
  } else {
    FloatVector halved[kRows][(kVectors + 1) / 2];
    TWITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      TWITE_UNROLL
      for (int v = 0; v < kVectors; v += 2) {
        const FloatVector low = sums[row][v];
        const FloatVector high = sums[row][HWY_MIN(v + 1, kVectors - 1)];
        halved[row][v / 2] =
            hn::Add(hn::ConcatEven(Floats(), high, low), hn::ConcatOdd(Floats(), high, low));
      }
    }
    Gather<kCount / 2>(job, first, halved);
  }
}

template <int kCount>
struct SplitKernel {
  using Step = SplitStep<kCount>;
  static constexpr int kHeaderRows = kFloatHeaderRows;

  template <bool kLanewise, int kVectors>
  static void Run(const TileJob& job) {
    Tiles<SplitKernel, false, kVectors>(job);
  }

  template <bool kLanewise, int kRows, int kVectors>
  static HWY_INLINE void Finish(const TileJob& job, ptrdiff_t first,
                                FloatVector (&sums)[kRows][kVectors]) {
    Gather<kCount>(job, first, sums);
  }
};

// On Arm, spreading a pair costs more than it saves.
constexpr int kFewestWays = kLanes == 4 ? 4 : 2;

// Wider blocks than these would do as well with fewer ways.
template <int kCount, int kVectors>
constexpr SplitTiles Split() {
  return {kCount, AllTiles<SplitKernel<kCount>, HWY_MIN(kVectors, kRegisters / 8)>()};
}

}  // namespace

template <>
const FloatKernels& CompiledFor<FloatKernels, kTargetIsa>() {
  static constexpr FloatKernels kKernels = {
      AllTiles<FloatKernel>(), {Split<kFewestWays, 3>(), Split<4, 3>(), Split<kLanes, 2>()}};
  return kKernels;
}

}  // namespace twite::simd
