// The multiply-accumulate step of each instruction set. Highway has no portable form of the int8
// one. For per-set source files only.
#pragma once

#include "kernels/simd/target.h"

#include <cstdint>
#include <cstring>

namespace twite::simd {
namespace {

using Int32s = hn::ScalableTag<int32_t>;
using Floats = hn::ScalableTag<float>;
using Bytes = hn::ScalableTag<uint8_t>;
using IntVector = hn::Vec<Int32s>;
using FloatVector = hn::Vec<Floats>;
using ByteVector = hn::Vec<Bytes>;

inline constexpr int kLanes = hn::MaxLanes(Int32s());
inline constexpr int kVectorBytes = 4 * kLanes;
#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr int kRegisters = 32;
#else
inline constexpr int kRegisters = 16;
#endif

// Both steps work on 4-byte words: one float, or four 8-bit values. Each lane of a sum gains the
// dot product of a word of activations and a word of weights.

#if defined(__aarch64__)
// Arm multiplies by one lane, so a word is loaded without the broadcast, which would take a turn of
// a multiplier's pipe.
struct FirstLane {
  HWY_INLINE explicit FirstLane(const uint8_t* word) {
    asm("ldr %s0, %1" : "=w"(raw) : "m"(*reinterpret_cast<const uint8_t(*)[4]>(word)));
  }
  int8x16_t raw;
};
#endif

struct FloatStep {
  using Sum = FloatVector;
  using Operand = FloatVector;

  static HWY_INLINE Sum LoadSum(const uint8_t* words) {
    return hn::LoadU(Floats(), reinterpret_cast<const float*>(words));
  }
  static HWY_INLINE Operand LoadWeights(const uint8_t* words) { return LoadSum(words); }
  static HWY_INLINE Operand LoadActivations(const uint8_t* words) { return LoadSum(words); }
#if defined(__aarch64__)
  static HWY_INLINE FirstLane BroadcastActivation(const uint8_t* word) { return FirstLane(word); }
  static HWY_INLINE void Accumulate(Sum& sum, FirstLane activation, Operand weights) {
    sum.raw = vfmaq_laneq_f32(sum.raw, weights.raw, vreinterpretq_f32_s8(activation.raw), 0);
  }
#else
  static HWY_INLINE Operand BroadcastActivation(const uint8_t* word) {
    return hn::Set(Floats(), *reinterpret_cast<const float*>(word));
  }
#endif
  static HWY_INLINE void Accumulate(Sum& sum, Operand activations, Operand weights) {
    sum = hn::MulAdd(activations, weights, sum);
  }
};

// Weights are signed. Activations are unsigned on x86 and signed on Arm.
struct Int8Step {
  using Sum = IntVector;

  static HWY_INLINE Sum LoadSum(const uint8_t* words) {
    return hn::BitCast(Int32s(), hn::LoadU(Bytes(), words));
  }
  static HWY_INLINE Sum BroadcastWord(const uint8_t* word) {
    int32_t value = 0;
    std::memcpy(&value, word, sizeof(value));
    return hn::Set(Int32s(), value);
  }

#if defined(__AVX512VNNI__) || defined(__AVXVNNI__) || defined(__aarch64__)
  using Operand = IntVector;

  static HWY_INLINE Operand Weights(IntVector words) { return words; }
  static HWY_INLINE Operand Activations(IntVector words) { return words; }

  static HWY_INLINE void Accumulate(Sum& sum, Operand activations, Operand weights) {
    // With the x86 intrinsics GCC 12 copies the sum around each instruction, and loses a third.
    // With a member as the operand it keeps an array of sums in memory.
#if defined(__AVX512VNNI__)
    auto raw = sum.raw;
    asm("vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(activations.raw), "v"(weights.raw));
    sum.raw = raw;
#elif defined(__AVXVNNI__)
    auto raw = sum.raw;
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(raw) : "x"(activations.raw), "x"(weights.raw));
    sum.raw = raw;
#elif defined(__ARM_FEATURE_DOTPROD)
    sum.raw = vdotq_s32(sum.raw, vreinterpretq_s8_s32(activations.raw),
                        vreinterpretq_s8_s32(weights.raw));
#else
    const int8x16_t a = vreinterpretq_s8_s32(activations.raw);
    const int8x16_t w = vreinterpretq_s8_s32(weights.raw);
    const int32x4_t low = vpaddlq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(w)));
    const int32x4_t high = vpaddlq_s16(vmull_high_s8(a, w));
    sum.raw = vaddq_s32(sum.raw, vpaddq_s32(low, high));
#endif
  }

#else
  // AVX2's byte multiply saturates, so both operands are widened to 16 bits.
  struct Operand {
    __m256i even;
    __m256i odd;
  };

  static HWY_INLINE Operand Activations(IntVector words) {
    return {_mm256_and_si256(words.raw, _mm256_set1_epi16(0xff)), _mm256_srli_epi16(words.raw, 8)};
  }
  static HWY_INLINE Operand Weights(IntVector words) {
    return {_mm256_srai_epi16(_mm256_slli_epi16(words.raw, 8), 8), _mm256_srai_epi16(words.raw, 8)};
  }
  static HWY_INLINE void Accumulate(Sum& sum, const Operand& activations, const Operand& weights) {
    const __m256i products = _mm256_add_epi32(_mm256_madd_epi16(activations.even, weights.even),
                                              _mm256_madd_epi16(activations.odd, weights.odd));
    auto raw = sum.raw;
    asm("vpaddd %1, %0, %0" : "+x"(raw) : "x"(products));
    sum.raw = raw;
  }

  // The even bytes of the weights, or the odd ones. Starting a byte early, in the block's header if
  // need be, puts the even ones where one shift widens them.
  static HWY_INLINE IntVector LoadHalf(const uint8_t* words, int half) {
    return {_mm256_srai_epi16(LoadSum(words + half - 1).raw, 8)};
  }
  // Volatile keeps the compiler from starting more products than it has registers for.
  static HWY_INLINE void AccumulateHalf(Sum& sum, IntVector activations, IntVector weights) {
    auto raw = sum.raw;
    __m256i products;
    asm volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
                 : "+x"(raw), "=&x"(products)
                 : "x"(activations.raw), "xm"(weights.raw));
    sum.raw = raw;
  }
#endif

  static HWY_INLINE Operand LoadWeights(const uint8_t* words) { return Weights(LoadSum(words)); }
  static HWY_INLINE Operand LoadActivations(const uint8_t* words) {
    return Activations(LoadSum(words));
  }
#if defined(__ARM_FEATURE_DOTPROD)
  static HWY_INLINE FirstLane BroadcastActivation(const uint8_t* word) { return FirstLane(word); }
  static HWY_INLINE void Accumulate(Sum& sum, FirstLane activations, Operand weights) {
    sum.raw = vdotq_laneq_s32(sum.raw, vreinterpretq_s8_s32(weights.raw), activations.raw, 0);
  }
#else
  static HWY_INLINE Operand BroadcastActivation(const uint8_t* word) {
    return Activations(BroadcastWord(word));
  }
#endif
};

// See Int8Kernels::widens.
inline constexpr bool kWidensLayers = sizeof(Int8Step::Operand) > kVectorBytes;

#if defined(__x86_64__) && !defined(__AVX512VNNI__) && !defined(__AVXVNNI__)

// For a dense tile whose activations have 16 bits already.
struct StagedStep : Int8Step {};

// A word is two 16-bit values, on both sides.
struct DepthwiseStep {
  using Sum = IntVector;
  using Operand = IntVector;

  static HWY_INLINE Sum LoadSum(const uint8_t* words) { return Int8Step::LoadSum(words); }
  static HWY_INLINE Operand LoadWeights(const uint8_t* words) { return LoadSum(words); }
  static HWY_INLINE Operand LoadActivations(const uint8_t* words) { return LoadSum(words); }
  static HWY_INLINE void Accumulate(Sum& sum, Operand activations, Operand weights) {
    Int8Step::AccumulateHalf(sum, weights, activations);
  }
};

#else

using StagedStep = Int8Step;
using DepthwiseStep = Int8Step;

#endif

}  // namespace
}  // namespace twite::simd
