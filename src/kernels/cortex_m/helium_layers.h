// The LSTM, addition and sums, for Helium: the portable arithmetic, four lanes at a time.
#pragma once

#include <stdint.h>

#include "kernels/cortex_m/helium_conv.h"
#include "kernels/portable/reduce.h"

namespace twite {
namespace cortex_m {

// One sequence, forward in time. The weights are packed for a kGeneral HeliumDot, with
// the gates' multipliers. `terms` is scratch for its results, as [gate, unit], and a spare vector.
struct HeliumLstm {
  portable::RecurrentShape shape;
  PlainCell cell;

  void Run(const int16_t* projected, const int8_t* weights, const uint16_t* table, int8_t* state,
           int16_t* memory, int16_t* terms, int8_t* output) const;
};

struct HeliumAdd {
  AddShape shape;

  void Run(const int8_t* a, const int8_t* b, int8_t* sum) const;
};

// Folds a tensor's middle axis with a Reducer that starts from the sum of its codes: the mean or
// the average of a whole image.
template <typename Reducer>
struct HeliumSum {
  portable::ReduceShape shape;
  Reducer reducer;

  void Run(const int8_t* input, int8_t* output) const;
};

#if defined(__ARM_FEATURE_MVE)

template <typename Reducer>
void HeliumSum<Reducer>::Run(const int8_t* input, int8_t* output) const {
  const int32_t inner = shape.inner;
  for (int32_t outer = 0; outer < shape.outer; ++outer, input += shape.extent * inner) {
    for (int32_t first = 0; first < inner; first += 4) {
      int32x4_t sum = vdupq_n_s32(0);
      for (int32_t i = 0; i < shape.extent; ++i)
        sum = vaddq_s32(sum, vldrbq_s32(input + i * inner + first));
      int32_t sums[4];
      vstrwq_s32(sums, sum);
      for (int32_t lane = 0; lane < 4 && first + lane < inner; ++lane) {
        *output++ = static_cast<int8_t>(reducer.Finish(sums[lane], shape.extent));
      }
    }
  }
}

// portable::Rescale, for a multiplier that ShiftsRight.
inline int32x4_t RescaleDown(int32x4_t values, portable::Multiplier multiplier) {
  const int32x4_t high = vqrdmulhq_n_s32(values, multiplier.mantissa);
  return vrshlq_n_s32(vaddq_s32(high, vshrq_n_s32(high, 31)), multiplier.shift);
}

inline int32x4_t Limit(int32x4_t values, int32_t min, int32_t max) {
  return vminq_s32(vmaxq_s32(values, vdupq_n_s32(min)), vdupq_n_s32(max));
}

inline int32x4_t Limit(int32x4_t values, const portable::OutputRange& range) {
  return Limit(vaddq_n_s32(values, range.zero_point), range.min, range.max);
}

// portable::SigmoidAt, of the magnitude of `x`.
template <int32_t kBits>
inline int32x4_t SigmoidOfMagnitude(const uint16_t* table, int32x4_t x, int32_t beyond) {
  constexpr uint32_t kLast = portable::kSigmoidEntries - 1;
  const uint32x4_t position = vreinterpretq_u32_s32(vabsq_s32(x));
  const uint32x4_t index = vshrq_n_u32(position, kBits);
  const mve_pred16_t within = vcmphiq_u32(vdupq_n_u32(kLast), index);
  const uint32x4_t below = vldrhq_gather_shifted_offset_z_u32(table, index, within);
  const uint32x4_t above = vldrhq_gather_shifted_offset_z_u32(table + 1, index, within);
  const uint32x4_t fraction = vandq_u32(position, vdupq_n_u32((1U << kBits) - 1));
  const uint32x4_t value =
      vaddq_u32(vshlq_n_u32(below, kBits), vmulq_u32(fraction, vsubq_u32(above, below)));
  return vpselq_s32(vreinterpretq_s32_u32(value), vdupq_n_s32(beyond), within);
}

// portable::Int16Logistic and Int16Tanh, after their SigmoidInput.
inline int32x4_t VectorLogistic(int32x4_t x, const uint16_t* table) {
  const int32x4_t upper = vrshrq_n_s32(SigmoidOfMagnitude<9>(table, x, 0x7FFF << 10), 10);
  return vsubq_m_s32(upper, vdupq_n_s32(1 << 15), upper, vcmpltq_n_s32(x, 0));
}

inline int32x4_t VectorTanh(int32x4_t x, const uint16_t* table) {
  const int32x4_t magnitude =
      vrshrq_n_s32(vsubq_n_s32(SigmoidOfMagnitude<8>(table, x, 0xFFFF << 8), 1 << 23), 8);
  return vnegq_m_s32(magnitude, magnitude, vcmpltq_n_s32(x, 0));
}

inline void HeliumLstm::Run(const int16_t* projected, const int8_t* weights, const uint16_t* table,
                            int8_t* state, int16_t* memory, int16_t* terms, int8_t* output) const {
  const int32_t units = shape.units;
  const int32_t rows = portable::kLstmGates * units;
  const int32_t steps = (units + kVectorBytes - 1) / kVectorBytes;
  const HeliumDotJob job = {0,
                            terms + rows,
                            state,
                            0,
                            INT16_MIN,
                            INT16_MAX,
                            state,
                            steps * kVectorBytes,
                            Skipped(steps - 1, kHeliumUnroll)};
  const portable::SigmoidInput memory_input = cell.curves.memory_input;
  for (int32_t turn = shape.steps(); turn > 0; --turn, projected += rows, output += units) {
    HeliumDot<1, kGeneral>(terms, weights, &job);
    for (int32_t i = 0; i < rows; i += 8) {
      vstrhq_s16(terms + i, vqaddq_s16(vldrhq_s16(terms + i), vldrhq_s16(projected + i)));
    }
    for (int32_t unit = 0; unit < units; unit += 4) {
      const auto gate = [&](int32_t which) {
        return vmulq_n_s32(vldrhq_s32(terms + which * units + unit), 3);
      };
      const mve_pred16_t real = vctp32q(static_cast<uint32_t>(units - unit));
      const int32x4_t admitted = vmulq_s32(VectorLogistic(gate(portable::kInputGate), table),
                                           VectorTanh(gate(portable::kCandidateGate), table));
      const int32x4_t added = Limit(RescaleDown(admitted, cell.admitted), INT16_MIN, INT16_MAX);
      const int32x4_t kept =
          vmulq_s32(VectorLogistic(gate(portable::kForgetGate), table), vldrhq_s32(memory + unit));
      const int32x4_t updated =
          Limit(vaddq_s32(RescaleDown(kept, cell.kept), added), cell.memory_range);
      vstrhq_p_s32(memory + unit, updated, real);
      const int32x4_t squashed = VectorTanh(
          vrshlq_n_s32(vmulq_n_s32(updated, memory_input.multiplier), -memory_input.shift), table);
      const int32x4_t emitted =
          vmulq_s32(VectorLogistic(gate(portable::kOutputGate), table), squashed);
      const int32x4_t hidden = Limit(RescaleDown(emitted, cell.emitted), cell.hidden_range);
      vstrbq_p_s32(state + unit, hidden, real);
      vstrbq_p_s32(output + unit, hidden, real);
    }
  }
}

inline void HeliumAdd::Run(const int8_t* a, const int8_t* b, int8_t* sum) const {
  const AddShape add = shape;
  // A multiplier of 1/2 is as good as twice the codes at a shift of 1, where no tie can arise.
  const bool b_halves = add.b_multiplier.shift == 0;
  const portable::Multiplier b_multiplier = {add.b_multiplier.mantissa,
                                             b_halves ? -1 : add.b_multiplier.shift};
  const int32_t b_unit = 1 << (kAddHeadroom + (b_halves ? 1 : 0));
  for (int32_t left = add.count; left > 0; left -= 4, a += 4, b += 4, sum += 4) {
    const mve_pred16_t real = vctp32q(static_cast<uint32_t>(left));
    const int32x4_t b_wide =
        vmulq_n_s32(vsubq_n_s32(vldrbq_z_s32(b, real), add.b_zero_point), b_unit);
    const int32x4_t total =
        vmlaq_n_s32(RescaleDown(b_wide, b_multiplier),
                    vsubq_n_s32(vldrbq_z_s32(a, real), add.a_zero_point), 1 << (kAddHeadroom - 1));
    vstrbq_p_s32(sum, Limit(RescaleDown(total, add.multiplier), add.output), real);
  }
}

#endif

}  // namespace cortex_m
}  // namespace twite
