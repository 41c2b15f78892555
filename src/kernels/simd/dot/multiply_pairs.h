// The multiply-accumulate step for words that are pairs of int16. For per-set source files only.
#pragma once

#include "kernels/simd/dot/multiply.h"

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

}  // namespace
}  // namespace twite::simd
