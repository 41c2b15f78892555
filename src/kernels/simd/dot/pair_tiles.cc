#include "kernels/simd/dot/pair_tiles.h"

#include "kernels/simd/dot/tile_loop.h"

namespace twite::simd {
namespace {

struct PairStep {
  using Sum = IntVector;
  using Operand = IntVector;

  static HWY_INLINE Sum LoadSum(const uint8_t* words) { return Int8Step::LoadSum(words); }

#if defined(__aarch64__)
  // The pairs' first halves, then their second ones.
  static HWY_INLINE Operand LoadWeights(const uint8_t* words) {
    const int16x8_t pairs = vreinterpretq_s16_s32(LoadSum(words).raw);
    return IntVector(vreinterpretq_s32_s16(vuzp1q_s16(pairs, vrev32q_s16(pairs))));
  }
  static HWY_INLINE FirstLane BroadcastActivation(const uint8_t* word) { return FirstLane(word); }
  static HWY_INLINE void Accumulate(Sum& sum, FirstLane activations, Operand weights) {
    asm("smlal %0.4s, %1.4h, %2.h[0]\n\tsmlal2 %0.4s, %1.8h, %2.h[1]"
        : "+w"(sum.raw)
        : "w"(weights.raw), "x"(activations.raw));
  }
#else
  static HWY_INLINE Operand LoadWeights(const uint8_t* words) { return LoadSum(words); }
  static HWY_INLINE Operand BroadcastActivation(const uint8_t* word) {
    return Int8Step::BroadcastWord(word);
  }
  static HWY_INLINE void Accumulate(Sum& sum, Operand activations, Operand weights) {
    auto raw = sum.raw;  // As in Int8Step.
#if defined(__AVX512VNNI__)
    asm("vpdpwssd %2, %1, %0" : "+v"(raw) : "v"(activations.raw), "v"(weights.raw));
#elif defined(__AVXVNNI__)
    asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(raw) : "x"(activations.raw), "x"(weights.raw));
#else
    __m256i products;
    asm volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
                 : "+x"(raw), "=&x"(products)
                 : "x"(activations.raw), "x"(weights.raw));
#endif
    sum.raw = raw;
  }
#endif
};

struct PairKernel {
  using Step = PairStep;
  static constexpr int kHeaderRows = 1;

  template <bool kLanewise, int kVectors>
  static void Run(const TileJob& job) {
    Tiles<PairKernel, false, kVectors>(job);
  }

  template <bool kLanewise, int kRows, int kVectors>
  static HWY_INLINE void Finish(const TileJob& job, ptrdiff_t first,
                                IntVector (&sums)[kRows][kVectors]) {
    uint8_t* const output = job.output;
    TWITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      auto* const to = reinterpret_cast<int32_t*>(output + job.positions[first + row].output);
      TWITE_UNROLL
      for (int v = 0; v < kVectors; ++v) hn::Store(sums[row][v], Int32s(), to + v * kLanes);
    }
  }
};

}  // namespace

template <>
const PairKernels& CompiledFor<PairKernels, kTargetIsa>() {
  static constexpr PairKernels kKernels = {AllTiles<PairKernel>()};
  return kKernels;
}

}  // namespace twite::simd
