// The inner loops for Helium (Cortex-M55), in assembly since GCC 12 compiles the intrinsics poorly.
#pragma once

#include <stdint.h>

#include "kernels/cortex_m/shapes.h"

namespace twite {
namespace cortex_m {

constexpr int32_t kVectorBytes = 16;
constexpr int32_t kHeliumUnroll = 4;

// Weights come four channels at a time: for each step, 16 weights of each channel; then vectors of
// biases, of left shifts if kGeneral, of mantissas and of (negative) right shifts.
struct HeliumDotJob {
  int32_t zero_point;
  const void* output_end;  // Of the first pixel; a multiple of four channels from its start.
  const int8_t* first_input;
  int32_t output_pitch;  // In bytes.
  int32_t min;
  int32_t max;
  const int8_t* second_input;
  int32_t input_bytes;  // Whole steps. What lies past a pixel's end meets weights of zero.
  int32_t
      skipped_steps;  // Of the unrolled loop, the first time round. The first step is outside it.
};

#if defined(__ARM_FEATURE_MVE)

// clang-format off
#define TWITE_HELIUM_CHANNEL(multiply, first, second) \
  "vldrb.8 q2, [r1], #16\n"                           \
  multiply " " first ", q0, q2\n"                     \
  ".if %c[pixels] == 2\n"                             \
  multiply " " second ", q1, q2\n"                    \
  ".endif\n"

// Only the even registers can hold a sum.
#define TWITE_HELIUM_STEP(multiply)            \
  "vldrb.8 q0, [r3], #16\n"                    \
  ".if %c[pixels] == 2\n"                      \
  "vldrb.8 q1, [r11], #16\n"                   \
  ".endif\n"                                   \
  TWITE_HELIUM_CHANNEL(multiply, "r0", "r8")   \
  TWITE_HELIUM_CHANNEL(multiply, "r2", "r10")  \
  TWITE_HELIUM_CHANNEL(multiply, "r4", "r12")  \
  TWITE_HELIUM_CHANNEL(multiply, "r6", "lr")

// An instruction for the first pixel's sums, in q0, and for the second's, in q1.
#define TWITE_HELIUM_BOTH(instruction, operand) \
  instruction " q0, q0, " operand "\n"          \
  ".if %c[pixels] == 2\n"                       \
  instruction " q1, q1, " operand "\n"          \
  ".endif\n"

// The shift rounds ties up; one less rounds a negative tie away from zero.
#define TWITE_HELIUM_LOWER_TIES(values, shifts, spare) \
  ".if %c[finish] == 1\n"                              \
  "vshr.s32 " spare ", " values ", #31\n"              \
  "vadd.i32 " values ", " values ", " spare "\n"       \
  ".elseif %c[finish] == 2\n"                          \
  "vand " spare ", " values ", " shifts "\n"           \
  "vshr.s32 " spare ", " spare ", #31\n"               \
  "vadd.i32 " values ", " values ", " spare "\n"       \
  ".endif\n"

#define TWITE_HELIUM_STORE(operands) \
  ".if %c[size] == 1\n"              \
  "vstrb.32 " operands "\n"          \
  ".else\n"                          \
  "vstrh.32 " operands "\n"          \
  ".endif\n"

// Computes all channels of one or two pixels.
template <int32_t kPixels, int32_t kFinish, typename Output>
__attribute__((naked, noinline)) void HeliumDot(Output* /*output*/, const int8_t* /*weights*/,
                                                const HeliumDotJob* /*job*/) {
  asm volatile(
      "push {r4-r11, lr}\n"
      "vpush {d8-d11}\n"
      "mov r7, r0\n"
      "ldm r2, {r0, r2-r4, r6, r8, r11, r12, lr}\n"
      "push {r0, r2-r4, r11}\n"
      
      "vdup.32 q4, r6\n"
      "vdup.32 q5, r8\n"
      "add r5, r3, r12\n"
      "mov r0, #16 + 20 * %c[pixels]\n"  // The bytes of a step.
      "adr r9, 2f\n"
      "mla r9, lr, r0, r9\n"
      "cmp r12, #16\n"
      "it eq\n"
      "addeq r9, r9, #4\n"  // With one step, past the loop's test too.
      "orr r9, r9, #1\n"
      "1:\n"
      TWITE_HELIUM_STEP("vmladav.s8")
      "bx r9\n"
      ".balign 4\n"
      "2:\n"
      ".rept %c[unroll]\n"
      TWITE_HELIUM_STEP("vmladava.s8")
      ".endr\n"
      "cmp.n r3, r5\n"
      "bne.n 2b\n"
      "push {r0, r2, r4, r6, r8, r10, r12, lr}\n"
      "vpop {d0-d3}\n"
      "ldm sp, {r0, r2-r4, r11}\n"
      "vldrw.32 q2, [r1], #16\n"
      TWITE_HELIUM_BOTH("vadd.i32", "q2")
      ".if %c[finish] == 2\n"
      "vldrw.32 q2, [r1], #16\n"
      TWITE_HELIUM_BOTH("vqshl.s32", "q2")
      ".endif\n"
      "vldrw.32 q2, [r1], #16\n"
      TWITE_HELIUM_BOTH("vqrdmulh.s32", "q2")
      "vldrw.32 q2, [r1], #16\n"
      TWITE_HELIUM_LOWER_TIES("q0", "q2", "q3")
      ".if %c[pixels] == 2\n"
      TWITE_HELIUM_LOWER_TIES("q1", "q2", "q3")
      ".endif\n"
      TWITE_HELIUM_BOTH("vrshl.s32", "q2")
      TWITE_HELIUM_BOTH("vqadd.s32", "r0")
      TWITE_HELIUM_BOTH("vmax.s32", "q4")
      TWITE_HELIUM_BOTH("vmin.s32", "q5")
      ".if %c[pixels] == 2\n"
      "add r6, r7, r4\n"
      TWITE_HELIUM_STORE("q1, [r6]")
      ".endif\n"
      TWITE_HELIUM_STORE("q0, [r7], #4 * %c[size]")
      "cmp r7, r2\n"
      "bne 1b\n"
      "add sp, #20\n"
      "vpop {d8-d11}\n"
      "pop {r4-r11, pc}\n"
      :
      : [pixels] "i"(kPixels), [finish] "i"(kFinish), [size] "i"(sizeof(Output)),
        [unroll] "i"(kHeliumUnroll));
}

#define TWITE_HELIUM_RESCALE(sums)             \
  "vldrw.32 q4, [%[weights]], #16\n"           \
  "vqrdmulh.s32 " sums ", " sums ", q4\n"      \
  "vldrw.32 q4, [%[weights]], #16\n"           \
  TWITE_HELIUM_LOWER_TIES(sums, "q4", "q5")    \
  "vrshl.s32 " sums ", " sums ", q4\n"

// Adds the 16-bit products in q6 and q4 to the sums.
#define TWITE_HELIUM_WIDEN \
  "vmovlb.s16 q5, q6\n" \
  "vadd.i32 q0, q0, q5\n" \
  "vmovlt.s16 q5, q6\n" \
  "vadd.i32 q1, q1, q5\n" \
  "vmovlb.s16 q5, q4\n" \
  "vadd.i32 q2, q2, q5\n" \
  "vmovlt.s16 q5, q4\n" \
  "vadd.i32 q3, q3, q5\n"

// Computes `count` outputs of a depthwise convolution, from `offset` in each tap. After each 16 it
// goes back `rewind` bytes in the weights.
//
// Weights come 16 channels at a time: four vectors of biases; 16 weights for each tap, of which
// there are 1 + 2 * `pairs`, at least 3; then a vector of mantissas and one of (negative) shifts, four times.
// The vectors are for the channels 4i, 4i + 2, 4i + 1 and 4i + 3, as widening leaves them. Two taps'
// products are added in 16 bits, so no weight may be -128.
template <int32_t kFinish>
inline __attribute__((always_inline)) void HeliumDepthwiseDot(
    const int8_t* weights, const int8_t* const* taps, int32_t pairs, int32_t offset, int32_t count, int32_t rewind,
    const portable::OutputRange& range, int8_t* output) {
  const int8_t* const* tap;
  const int8_t* first;
  const int8_t* second;
  asm volatile(
      "1:\n"
      "vldrw.32 q0, [%[weights]], #16\n"
      "vldrw.32 q1, [%[weights]], #16\n"
      "vldrw.32 q2, [%[weights]], #16\n"
      "vldrw.32 q3, [%[weights]], #16\n"
      "ldr %[first], [%[taps]]\n"
      "add %[tap], %[taps], #4\n"
      "add %[first], %[offset]\n"
      "vldrb.8 q4, [%[first]]\n"
      "vldrb.8 q5, [%[weights]], #16\n"
      "vmullb.s8 q6, q4, q5\n"
      "vmullt.s8 q4, q4, q5\n"
      TWITE_HELIUM_WIDEN
      "dls lr, %[pairs]\n"
      "2:\n"
      "ldrd %[first], %[second], [%[tap]], #8\n"
      "add %[first], %[offset]\n"
      "vldrb.8 q4, [%[first]]\n"
      "add %[second], %[offset]\n"
      "vldrb.8 q5, [%[weights]], #16\n"
      "vmullb.s8 q6, q4, q5\n"
      "vldrb.8 q7, [%[second]]\n"
      "vmullt.s8 q4, q4, q5\n"
      "vldrb.8 q5, [%[weights]], #16\n"
      "vmullb.s8 q7, q7, q5\n"
      "vadd.i16 q6, q6, q7\n"
      "vldrb.8 q7, [%[second]]\n"
      "vmullt.s8 q7, q7, q5\n"
      "vadd.i16 q4, q4, q7\n"
      TWITE_HELIUM_WIDEN
      "le lr, 2b\n"
      TWITE_HELIUM_RESCALE("q0")
      TWITE_HELIUM_RESCALE("q1")
      TWITE_HELIUM_RESCALE("q2")
      TWITE_HELIUM_RESCALE("q3")
      "vqmovnb.s32 q0, q0\n"
      "vqmovnt.s32 q0, q1\n"
      "vqmovnb.s32 q2, q2\n"
      "vqmovnt.s32 q2, q3\n"
      "vqadd.s16 q0, q0, %[zero_point]\n"
      "vqadd.s16 q2, q2, %[zero_point]\n"
      "vqmovnb.s16 q0, q0\n"
      "vqmovnt.s16 q0, q2\n"
      "vctp.8 %[count]\n"
      "vpst\n"
      "vstrbt.8 q0, [%[output]], #16\n"
      "add %[offset], %[offset], #16\n"
      "sub %[weights], %[rewind]\n"
      "subs %[count], %[count], #16\n"
      "bgt 1b\n"
      : [weights] "+r"(weights), [offset] "+r"(offset), [count] "+r"(count), [output] "+r"(output),
        [tap] "=&r"(tap), [first] "=&r"(first), [second] "=&r"(second)
      : [taps] "r"(taps), [pairs] "r"(pairs), [rewind] "r"(rewind),
        [zero_point] "r"(range.zero_point),
        [finish] "i"(kFinish)
      : "q0", "q1", "q2", "q3", "q4", "q5", "q6", "q7", "lr", "cc", "memory");
}
// clang-format on

#undef TWITE_HELIUM_RESCALE
#undef TWITE_HELIUM_WIDEN
#undef TWITE_HELIUM_STORE
#undef TWITE_HELIUM_LOWER_TIES
#undef TWITE_HELIUM_BOTH
#undef TWITE_HELIUM_STEP
#undef TWITE_HELIUM_CHANNEL

#endif

}  // namespace cortex_m
}  // namespace twite
