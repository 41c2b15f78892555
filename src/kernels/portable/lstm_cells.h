// The arithmetic of an LSTM, in float and in each fixed-point scheme. A cell has:
//
//   Dot, Join    a recurrent sum, and the gate's input from that and the projected input
//   Open         the logistic function, and Complement for 1 minus it
//   Update       the new memory, from forget * memory + admit * tanh(candidate)
//   Emit         output * tanh(memory)
//   Peep, Normalize, Project   the options, which are compiled only if kExtended
#pragma once

#include <math.h>
#include <stdint.h>

#include "kernels/portable/conv.h"
#include "kernels/portable/fixed_point.h"
#include "kernels/portable/functions.h"
#include "kernels/portable/interpolate.h"
#include "kernels/portable/lstm.h"
#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

// With int8 weights this is the hybrid LSTM. Its state is not quantised, so it is closer to the
// float model than LiteRT's.
template <typename WeightType>
struct RealCell {
  using Gate = float;
  using Weight = WeightType;
  using Bias = float;
  using Hidden = float;
  using Output = float;
  static constexpr bool kExtended = true;

  float scales[kLstmGates];  // Of the weights.
  float projection_scale;
  RecurrentActivation activation;  // In the place of tanh.
  FloatRange memory_range;
  FloatRange projection_range;

  static float Dot(const Weight* weights, const float* values, int32_t count, float /*offset*/) {
    return RealDot(weights, values, count);
  }
  float Join(int32_t gate, float projected, float sum) const {
    return projected + scales[gate] * sum;
  }
  static float Open(float x, const uint16_t* /*table*/) { return Logistic()(x); }
  static float Complement(float gate) { return 1 - gate; }
  float Update(float forget, float memory, float admit, float candidate,
               const uint16_t* /*table*/) const {
    return memory_range.Apply(forget * memory + admit * activation(candidate));
  }
  float Emit(float gate, float memory, const uint16_t* /*table*/) const {
    return gate * activation(memory);
  }

  static float Peep(int32_t /*gate*/, float sum, float weight, float memory) {
    return sum + weight * memory;
  }
  static void Normalize(int32_t /*gate*/, const float* weights, const float* biases, int32_t count,
                        float* sums) {
    float mean = 0;
    for (int32_t i = 0; i < count; ++i) mean += sums[i];
    mean /= static_cast<float>(count);
    float squares = 0;
    for (int32_t i = 0; i < count; ++i) squares += (sums[i] - mean) * (sums[i] - mean);
    const float scale = 1 / sqrtf(squares / static_cast<float>(count) + 1e-8F);
    for (int32_t i = 0; i < count; ++i) sums[i] = (sums[i] - mean) * scale * weights[i] + biases[i];
  }
  float Project(const Weight* weights, const float* hidden, int32_t count, float bias) const {
    return projection_range.Apply(bias + projection_scale * RealDot(weights, hidden, count));
  }
};

// In a fixed-point cell a gate's input has 12 fraction bits, and its output 15. TFLite Micro and
// LiteRT differ in how they get from the one to the other.

// TFLite Micro's, whose LSTM has none of the options.
struct TableCurves {
  static constexpr bool kExtended = false;

  SigmoidInput memory_input;

  static int32_t Logistic(int32_t x, const uint16_t* table) {
    return Int16Logistic{{3, 0}}(x, table);
  }
  static int32_t Tanh(int32_t x, const uint16_t* table) { return Int16Tanh{{3, 0}}(x, table); }
  int32_t TanhOfMemory(int32_t x, const uint16_t* table) const {
    return Int16Tanh{memory_input}(x, table);
  }
};

// LiteRT's.
struct SeriesCurves {
  static constexpr bool kExtended = true;

  int32_t memory_shift;  // Leftwards, and first.
  int32_t memory_integer_bits;

  static int32_t Logistic(int32_t x, const uint16_t* /*table*/) {
    return FixedPointLogistic<16>(x, 3);
  }
  static int32_t Tanh(int32_t x, const uint16_t* /*table*/) { return FixedPointTanh<16>(x, 3); }
  int32_t TanhOfMemory(int32_t x, const uint16_t* /*table*/) const {
    return FixedPointTanh<16>(FixedPoint<16>::Shift(x, memory_shift), memory_integer_bits);
  }
};

inline int16_t SaturateToInt16(int32_t value) {
  return static_cast<int16_t>(Clamp<int32_t>(value, INT16_MIN, INT16_MAX));
}

// Any `term` may be given: the sum saturates without overflow.
inline int16_t AddToInt16(int16_t value, int32_t term) {
  return SaturateToInt16(value + Clamp<int32_t>(term, -(1 << 16), 1 << 16));
}

// Sums wrap, as the hardware's do.
template <typename Sum, typename Value>
Sum IntegerDot(const int8_t* weights, const Value* values, int32_t count, Sum offset) {
  auto sum = static_cast<decltype(Unsigned(offset))>(offset);
  // Unrolled by hand for firmware built with -Os. Four products always fit in 32 bits.
  for (; count >= 4; count -= 4, weights += 4, values += 4) {
    sum += static_cast<decltype(sum)>(weights[0] * values[0] + weights[1] * values[1] +
                                      weights[2] * values[2] + weights[3] * values[3]);
  }
  for (int32_t i = 0; i < count; ++i) sum += static_cast<decltype(sum)>(weights[i] * values[i]);
  return static_cast<Sum>(sum);
}

// The options of a fixed-point cell.
struct CellExtensions {
  Multiplier peepholes[kLstmGates];
  Multiplier norms[kLstmGates];
  int32_t least_variances[kLstmGates];  // What stands in for a variance of 0.
  Multiplier projection;
  OutputRange projection_range;
};

// T is int8_t with 32-bit sums, or int16_t with 64-bit ones.
template <typename T, typename Sum, typename Curves>
struct IntegerCell {
  using Gate = int16_t;
  using Weight = int8_t;
  using Bias = Sum;
  using Hidden = T;
  using Output = T;
  static constexpr bool kExtended = Curves::kExtended;

  Multiplier recurrent[kLstmGates];
  Multiplier kept;      // Of forget * memory.
  Multiplier admitted;  // Of admit * candidate.
  Multiplier emitted;   // Of output * tanh(memory).
  OutputRange memory_range;
  OutputRange hidden_range;
  Curves curves;
  CellExtensions extensions;

  static Sum Dot(const int8_t* weights, const T* values, int32_t count, Sum offset) {
    return IntegerDot(weights, values, count, offset);
  }
  // TFLite Micro saturates the recurrent term on its own too.
  int16_t Join(int32_t gate, int16_t projected, Sum sum) const {
    const int32_t term = Rescale(sum, recurrent[gate]);
    return AddToInt16(projected, kExtended ? term : SaturateToInt16(term));
  }
  static int32_t Open(int32_t x, const uint16_t* table) { return Curves::Logistic(x, table); }
  static int32_t Complement(int32_t gate) { return INT16_MAX - gate; }
  int16_t Update(int32_t forget, int32_t memory, int32_t admit, int32_t candidate,
                 const uint16_t* table) const {
    const int32_t added =
        SaturateToInt16(Rescale(admit * Curves::Tanh(candidate, table), admitted));
    return static_cast<int16_t>(memory_range.Apply(Rescale(forget * memory, kept) + added));
  }
  T Emit(int32_t gate, int32_t memory, const uint16_t* table) const {
    return static_cast<T>(
        hidden_range.Apply(Rescale(gate * curves.TanhOfMemory(memory, table), emitted)));
  }

  int16_t Peep(int32_t gate, int16_t sum, int32_t weight, int32_t memory) const {
    return AddToInt16(sum, Rescale(weight * memory, extensions.peepholes[gate]));
  }
  // The mean has 10 more fraction bits than the sums.
  void Normalize(int32_t gate, const int16_t* weights, const Sum* biases, int32_t count,
                 int16_t* sums) const {
    int64_t total = 0;
    int64_t squares = 0;
    for (int32_t i = 0; i < count; ++i) {
      total += sums[i];
      squares += sums[i] * sums[i];
    }
    const auto mean = static_cast<int32_t>(total * 1024 / count);
    const auto variance =
        static_cast<int32_t>((squares * ((1 << 20) / count) - int64_t{mean} * mean) / (1 << 20));
    const Multiplier scale =
        InverseSquareRootOf(variance < 1 ? extensions.least_variances[gate] : variance);
    for (int32_t i = 0; i < count; ++i) {
      const int64_t value =
          int64_t{Rescale(int32_t{sums[i]} * 1024 - mean, scale)} * weights[i] + biases[i];
      const auto rounded = static_cast<int32_t>((value + (value > 0 ? 512 : -512)) / 1024);
      sums[i] = SaturateToInt16(Rescale(rounded, extensions.norms[gate]));
    }
  }
  T Project(const int8_t* weights, const T* hidden, int32_t count, Sum bias) const {
    const int32_t value = Rescale(IntegerDot(weights, hidden, count, bias), extensions.projection);
    return static_cast<T>(extensions.projection_range.Apply(value));
  }
};

// LiteRT's "8x8 to 8" scheme, which always has coupled gates, layer normalisation and a projection.
// A gate's two terms are each rounded to 8 bits, its functions are computed in float, and the
// memory has 15 fraction bits.
struct NarrowCell {
  using Gate = int16_t;
  using Weight = int8_t;
  using Bias = int32_t;
  using Hidden = int16_t;
  using Output = int8_t;
  static constexpr bool kExtended = true;

  struct Term {
    int32_t zero_point;
    Multiplier to_sum;

    int32_t Part(int32_t value) const {
      const int32_t code = OutputRange{zero_point, INT8_MIN, INT8_MAX}.Apply(value);
      return Rescale(code - zero_point, to_sum);
    }
  };
  struct GateScales {
    Multiplier recurrent;
    Term input_term;
    Term recurrent_term;
    float norm;
  };

  GateScales scales[kInputGate];
  OutputRange memory_range;
  Multiplier projection;
  OutputRange projection_range;

  static int32_t Fraction(float x) { return SaturateToInt16(static_cast<int32_t>(x * 32768)); }
  static float Real(int32_t x, float unit) { return static_cast<float>(x) / unit; }

  static int32_t Dot(const int8_t* weights, const int8_t* values, int32_t count, int32_t offset) {
    return IntegerDot(weights, values, count, offset);
  }
  int16_t Join(int32_t gate, int32_t projected, int32_t sum) const {
    const GateScales& own = scales[gate];
    return SaturateToInt16(SaturateToInt32(int64_t{own.input_term.Part(projected)} +
                                           own.recurrent_term.Part(Rescale(sum, own.recurrent))));
  }
  static int32_t Open(int32_t x, const uint16_t* /*table*/) {
    return Fraction(Logistic()(Real(x, 4096)));
  }
  static int32_t Complement(int32_t gate) { return INT16_MAX - gate; }
  int16_t Update(int32_t forget, int32_t memory, int32_t admit, int32_t candidate,
                 const uint16_t* /*table*/) const {
    const int32_t added = RoundingShift(admit * Fraction(tanhf(Real(candidate, 4096))), 15);
    return static_cast<int16_t>(memory_range.Apply(RoundingShift(forget * memory, 15) + added));
  }
  static int16_t Emit(int32_t gate, int32_t memory, const uint16_t* /*table*/) {
    return static_cast<int16_t>(RoundingShift(gate * Fraction(tanhf(Real(memory, 32768))), 15));
  }

  static int16_t Peep(int32_t /*gate*/, int16_t sum, int16_t /*weight*/, int16_t /*memory*/) {
    return sum;
  }
  void Normalize(int32_t gate, const int16_t* weights, const int32_t* biases, int32_t count,
                 int16_t* sums) const {
    float mean = 0;
    float squares = 0;
    for (int32_t i = 0; i < count; ++i) {
      mean += sums[i];
      squares += static_cast<float>(sums[i] * sums[i]);
    }
    mean /= static_cast<float>(count);
    const float variance = squares / static_cast<float>(count) - mean * mean;
    const float spread = 1 / sqrtf(variance > 0 ? variance : 1e-8F);
    const float scale = scales[gate].norm;
    for (int32_t i = 0; i < count; ++i) {
      const float value =
          (sums[i] - mean) * spread * weights[i] * scale + Real(biases[i], 1024) * scale;
      sums[i] = static_cast<int16_t>(Min(32767.0F, Max(-32768.0F, roundf(value * 4096))));
    }
  }
  int8_t Project(const int8_t* weights, const int16_t* hidden, int32_t count, int64_t bias) const {
    const int32_t value = Rescale(IntegerDot(weights, hidden, count, bias), projection);
    return static_cast<int8_t>(projection_range.Apply(value));
  }
};

using Int8Lstm = Lstm<IntegerCell<int8_t, int32_t, TableCurves>>;
using ExtendedInt8Lstm = Lstm<IntegerCell<int8_t, int32_t, SeriesCurves>>;

}  // namespace portable
}  // namespace twite
