// The LSTM and addition, for the DSP extension.
#pragma once

#include <stdint.h>

#include "kernels/cortex_m/dsp_conv.h"

namespace twite {
namespace cortex_m {

// One sequence, forward in time. The weights are packed for a kGeneral Dot, with the state's zero
// point in their biases. `scratch` holds the widened state and then the sums, as [gate, unit].
struct DspLstm {
  portable::RecurrentShape shape;
  PlainCell cell;

  void Run(const int16_t* projected, const uint32_t* weights, const uint16_t* table, int8_t* state,
           int16_t* memory, uint32_t* scratch, int8_t* output) const;
};

struct DspAdd {
  AddShape shape;

  void Run(const int8_t* a, const int8_t* b, int8_t* sum) const;
};

#if defined(__ARM_FEATURE_DSP)

inline void DspLstm::Run(const int16_t* projected, const uint32_t* weights, const uint16_t* table,
                         int8_t* state, int16_t* memory, uint32_t* scratch, int8_t* output) const {
  using portable::kLstmGates;
  const int32_t units = shape.units;
  const int32_t steps = (units + 3) / 4;
  auto* const sums = reinterpret_cast<int32_t*>(scratch + 2 * steps);
  const DotJob job = {reinterpret_cast<int8_t*>(sums),
                      0,
                      0,
                      reinterpret_cast<int8_t*>(sums + kLstmGates * units),
                      scratch,
                      Skipped(steps - 1, kDotUnroll),
                      scratch + 2 * steps};
  for (int32_t turn = shape.steps(); turn > 0; --turn, projected += kLstmGates * units) {
    WidenRun(state, steps, 2, scratch);
    Dot<1, kGeneral>(weights, &job);
    // Gate by gate, so that each loop has one multiplier and one curve in registers.
    for (int32_t gate = 0; gate < kLstmGates; ++gate) {
      for (int32_t i = gate * units; i < (gate + 1) * units; ++i) {
        const int32_t joined = cell.Join(gate, projected[i], sums[i]);
        sums[i] = gate == portable::kCandidateGate ? joined : PlainCell::Open(joined, table);
      }
    }
    for (int32_t unit = 0; unit < units; ++unit) {
      const int32_t* const own = sums + unit;
      memory[unit] = cell.Update(own[portable::kForgetGate * units], memory[unit],
                                 own[portable::kInputGate * units],
                                 own[portable::kCandidateGate * units], table);
      *output++ = state[unit] = cell.Emit(own[portable::kOutputGate * units], memory[unit], table);
    }
  }
}

// portable::HighMultiply, given twice the mantissa.
inline int32_t HighMultiplyByDoubled(int32_t value, uint32_t doubled) {
  int32_t high;
  asm("smmlar %0, %1, %2, %1" : "=r"(high) : "r"(value), "r"(doubled));
  return high;
}

inline void DspAdd::Run(const int8_t* a, const int8_t* b, int8_t* sum) const {
  // A multiplier of 1/2 is as good as twice the codes at a shift of 1, where no tie can arise.
  const bool b_halves = shape.b_multiplier.shift == 0;
  const uint32_t b_mantissa = 2 * static_cast<uint32_t>(shape.b_multiplier.mantissa);
  const int32_t b_shift = b_halves ? 0 : -shape.b_multiplier.shift - 1;
  const int32_t b_unit = 1 << (kAddHeadroom + (b_halves ? 1 : 0));
  const int32_t b_offset = -shape.b_zero_point * b_unit;
  const int32_t a_offset = 1 - shape.a_zero_point * (1 << kAddHeadroom);
  const uint32_t mantissa = 2 * static_cast<uint32_t>(shape.multiplier.mantissa);
  const int32_t shift = -shape.multiplier.shift - 1;
  const int32_t rounding = 2 * shape.output.zero_point + 1;
  int8_t* const start = sum;
  for (int8_t* const end = sum + shape.count; sum != end; ++sum) {
    const int32_t b_high = HighMultiplyByDoubled(*b++ * b_unit + b_offset, b_mantissa);
    const int32_t twice =
        ((b_high + (b_high >> 31)) >> b_shift) + a_offset + *a++ * (1 << kAddHeadroom);
    const int32_t high = HighMultiplyByDoubled(twice >> 1, mantissa);
    int32_t code;
    asm("ssat %0, #8, %1, asr #1" : "=r"(code) : "r"(((high + (high >> 31)) >> shift) + rounding));
    *sum = static_cast<int8_t>(code);
  }
  ClampCodes(shape.output, start, sum);
}

#endif

}  // namespace cortex_m
}  // namespace twite
