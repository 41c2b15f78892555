// The inner loops for the DSP extension of Cortex-M4, M7 and M33. Each needs all 14 registers, so
// they are whole functions in assembly. A loop is unrolled, and entered part way to suit its
// length.
//
// Rescaling takes a mantissa M of at least 2^30, stored as 2M - 2^32, and a right shift r of at
// least 1, stored as r - 1. SMMLAR then gives the first rounding, and SSAT's shift the second.
#pragma once

#include <stdint.h>

#include "kernels/cortex_m/shapes.h"

namespace twite {
namespace cortex_m {

constexpr int32_t kDotPixels = 3;
constexpr int32_t kCodes = 0;  // In the place of a number of pixels: one, not widened.
constexpr int32_t kDotUnroll = 8;
constexpr int32_t kDepthwiseUnroll = 5;

// Weights come two channels at a time: two biases; for each step, four weights of the one and of
// the other; and unless kGeneral, two mantissas and a word with the two shifts in its halves.
// For each step, `columns` has each pixel's four inputs as 16 bits, in the order 0, 2, 1, 3.
struct DotJob {
  int8_t* output;  // With kGeneral, sums as [pair of channels][pixel][2].
  int32_t output_pitch;
  int32_t rounding;  // Twice the zero point, plus 1.
  int8_t* output_end;
  const void* columns;
  int32_t
      skipped_steps;  // Of the unrolled loop, the first time round. The first step is outside it.
  const void* columns_end;
};

// Weights come four channels at a time: four biases; for each pair of taps, a word for each channel
// with its two weights as 16 bits; four mantissas; and a word with the four shifts.
struct DepthwiseJob {
  int8_t* output;  // Less `offset`.
  int32_t rounding;
  int32_t end_offset;
  const int8_t* const* taps;  // An even number of pixels; `offset` is added to each.
  int32_t skipped_pairs;
  const int8_t* const* taps_end;
};

#if defined(__ARM_FEATURE_DSP)

// clang-format off
#define TWITE_DSP_RESCALE(sum, mantissa, shift, rounding)      \
  "smmlar " sum ", " sum ", " mantissa ", " sum "\n"           \
  ".if %c[finish] == 1\n"                                      \
  "add " sum ", " sum ", " sum ", asr #31\n"                   \
  ".endif\n"                                                   \
  "asr " sum ", " sum ", " shift "\n"                          \
  "add " sum ", " sum ", " rounding "\n"                       \
  "ssat " sum ", #8, " sum ", asr #1\n"

#define TWITE_DSP_PIXEL(first, second, first_from, second_from, at) \
  ".if %c[pixels] == 0\n"                                           \
  "ldr lr, [r1], #4\n"                                              \
  "sxtb16 r12, lr\n"                                                \
  "sxtb16 lr, lr, ror #8\n"                                         \
  ".else\n"                                                         \
  "ldrd r12, lr, " at "\n"                                          \
  ".endif\n"                                                        \
  "smlad " first ", r8, r12, " first_from "\n"                      \
  "smlad " second ", r10, r12, " second_from "\n"                   \
  "smlad " first ", r9, lr, " first "\n"                            \
  "smlad " second ", r11, lr, " second "\n"

// The pixels' sums are r2 and r3, r4 and r5, r6 and r7. The first step starts all from r2 and r3.
#define TWITE_DSP_STEP(r4, r5, r6, r7)                  \
  "ldrd r8, r10, [r0], #8\n"                            \
  "sxtb16 r9, r8, ror #8\n"                             \
  "sxtb16 r8, r8\n"                                     \
  "sxtb16 r11, r10, ror #8\n"                           \
  "sxtb16 r10, r10\n"                                   \
  ".if %c[pixels] == 3\n"                               \
  TWITE_DSP_PIXEL("r6", "r7", r6, r7, "[r1, #16]")      \
  TWITE_DSP_PIXEL("r4", "r5", r4, r5, "[r1, #8]")       \
  ".endif\n"                                            \
  TWITE_DSP_PIXEL("r2", "r3", "r2", "r3", "[r1], #8 * %c[pixels]")

#define TWITE_DSP_CHANNEL(first, second, third, mantissa) \
  ".if %c[pixels] == 3\n"                                 \
  TWITE_DSP_RESCALE(third, mantissa, "r10", "r12")        \
  "strb " third ", [r1, r11, lsl #1]\n"                   \
  TWITE_DSP_RESCALE(second, mantissa, "r10", "r12")       \
  "strb " second ", [r1, r11]\n"                          \
  ".endif\n"                                              \
  TWITE_DSP_RESCALE(first, mantissa, "r10", "r12")        \
  "strb " first ", [r1], #1\n"

// Computes pairs of channels for 1 or 3 pixels until the output's end. Returns the next weights.
template <int32_t kPixels, int32_t kFinish>
__attribute__((naked, noinline)) const uint32_t* Dot(const uint32_t* /*weights*/, const DotJob* /*job*/) {
  asm volatile(
      "push {r4-r11, lr}\n"
      "ldm r1, {r1-r7}\n"
      "mov r8, %[step_bytes]\n"
      "adr r9, 2f\n"
      "mla r6, r6, r8, r9\n"
      "orr r6, r6, #1\n"
      "push {r1-r7}\n"
      "1:\n"
      "ldrd r2, r3, [r0], #8\n"
      "ldr r1, [sp, #16]\n"
      TWITE_DSP_STEP("r2", "r3", "r2", "r3")
      "ldr pc, [sp, #20]\n"
      ".balign 4\n"
      "2:\n"
      ".rept %c[unroll]\n"
      TWITE_DSP_STEP("r4", "r5", "r6", "r7")
      ".endr\n"
      "ldr r8, [sp, #24]\n"
      "cmp r1, r8\n"
      "bne 2b\n"
      "ldm sp, {r1, r11, r12, lr}\n"
      ".if %c[finish] != 2\n"
      "ldm r0!, {r8-r10}\n"
      TWITE_DSP_CHANNEL("r2", "r4", "r6", "r8")
      "lsr r10, r10, #16\n"
      TWITE_DSP_CHANNEL("r3", "r5", "r7", "r9")
      ".elseif %c[pixels] == 3\n"
      "stm r1!, {r2-r7}\n"
      ".else\n"
      "stm r1!, {r2, r3}\n"
      ".endif\n"
      "str r1, [sp]\n"
      "cmp r1, lr\n"
      "bne 1b\n"
      "add sp, #28\n"
      "pop {r4-r11, pc}\n"
      :
      : [pixels] "i"(kPixels), [finish] "i"(kFinish), [unroll] "i"(kDotUnroll),
        [step_bytes] "i"(kPixels == kCodes ? 48 : 20 + 20 * kPixels));
}

// Computes one pixel's channels from `offset` up to the job's end.
template <int32_t kFinish>
__attribute__((naked, noinline)) void DepthwiseDot(const uint32_t* /*weights*/,
                                                   const DepthwiseJob* /*job*/, int32_t /*offset*/) {
  asm volatile(
      "push {r4-r11, lr}\n"
      "mov r10, r2\n"
      "ldm r1, {r1-r6}\n"
      "movs r8, #56\n"  // The bytes of a pair.
      "adr r9, 2f\n"
      "mla r5, r5, r8, r9\n"
      "orr r5, r5, #1\n"
      "push {r1-r6}\n"
      "1:\n"
      "ldm r0!, {r2-r5}\n"
      "ldr r1, [sp, #12]\n"
      "ldr pc, [sp, #16]\n"
      ".balign 4\n"
      "2:\n"
      ".rept %c[unroll]\n"
      "ldrd r11, r12, [r1], #8\n"
      "ldr r11, [r11, r10]\n"
      "ldr r12, [r12, r10]\n"
      "ldm r0!, {r6-r9}\n"
      "pkhbt lr, r11, r12, lsl #16\n"
      "pkhtb r12, r12, r11, asr #16\n"
      "sxtb16 r11, lr\n"
      "smlad r2, r11, r6, r2\n"
      "sxtb16 r11, lr, ror #8\n"
      "smlad r3, r11, r7, r3\n"
      "sxtb16 r11, r12\n"
      "smlad r4, r11, r8, r4\n"
      "sxtb16 r11, r12, ror #8\n"
      "smlad r5, r11, r9, r5\n"
      ".endr\n"
      "ldr r6, [sp, #20]\n"
      "cmp r1, r6\n"
      "bne 2b\n"
      "ldm r0!, {r6-r9, r11}\n"
      "ldm sp, {r1, r12, lr}\n"
      "add r1, r10\n"
      TWITE_DSP_RESCALE("r2", "r6", "r11", "r12")
      "strb r2, [r1]\n"
      "lsr r11, r11, #8\n"
      TWITE_DSP_RESCALE("r3", "r7", "r11", "r12")
      "strb r3, [r1, #1]\n"
      "lsr r11, r11, #8\n"
      TWITE_DSP_RESCALE("r4", "r8", "r11", "r12")
      "strb r4, [r1, #2]\n"
      "lsr r11, r11, #8\n"
      TWITE_DSP_RESCALE("r5", "r9", "r11", "r12")
      "strb r5, [r1, #3]\n"
      "add r10, r10, #4\n"
      "cmp r10, lr\n"
      "bne 1b\n"
      "add sp, #24\n"
      "pop {r4-r11, pc}\n"
      :
      : [finish] "i"(kFinish), [unroll] "i"(kDepthwiseUnroll));
}
// clang-format on

#undef TWITE_DSP_CHANNEL
#undef TWITE_DSP_STEP
#undef TWITE_DSP_PIXEL
#undef TWITE_DSP_RESCALE

#endif

}  // namespace cortex_m
}  // namespace twite
