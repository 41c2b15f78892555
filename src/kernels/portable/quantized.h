// Operations on the codes of quantised tensors, of 8 or 16 bits.
#pragma once

#include <stdint.h>

#include "kernels/portable/arithmetic.h"
#include "kernels/portable/fault.h"
#include "kernels/portable/fixed_point.h"
#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

// Brings a code to a finer scale, which it shares with the other operand.
struct Alignment {
  int32_t zero_point;
  int32_t headroom;  // In bits.
  Multiplier multiplier;

  int32_t Apply(int32_t code) const {
    return Rescale((code - zero_point) * (1 << headroom), multiplier);
  }
};

// Neither alignment's multiplier is above 1/2.
struct QuantizedAdd {
  Alignment a;
  Alignment b;
  int32_t b_sign;  // -1 subtracts.
  Multiplier multiplier;
  OutputRange output;

  int32_t operator()(int32_t a_code, int32_t b_code) const {
    return output.Apply(Rescale(a.Apply(a_code) + b_sign * b.Apply(b_code), multiplier));
  }
};

// 16-bit codes have no zero points here, so the product fits.
struct QuantizedMultiply {
  int32_t a_zero_point;
  int32_t b_zero_point;
  Multiplier multiplier;
  OutputRange output;

  int32_t operator()(int32_t a, int32_t b) const {
    return output.Apply(Rescale((a - a_zero_point) * (b - b_zero_point), multiplier));
  }
};

// Rescale, where the shift may be below a Multiplier's range. The result is then less than 1/2.
inline int32_t RescaleOrVanish(int32_t value, int32_t mantissa, int32_t shift) {
  return shift < -31 ? 0 : Rescale(value, {mantissa, shift});
}

struct QuantizedDivide {
  int32_t a_zero_point;
  int32_t b_zero_point;
  Multiplier multiplier;
  OutputRange output;

  Fault Check(int32_t b) const { return CheckDivisor(b - b_zero_point); }

  int32_t operator()(int32_t a, int32_t b) const {
    const int32_t sign = b < b_zero_point ? -1 : 1;
    const int32_t dividend = (a - a_zero_point) * sign;
    if (dividend == 0) return output.Apply(0);
    const Reciprocal inverse = ReciprocalOf((b - b_zero_point) * sign);
    const int32_t headroom =
        LeadingZeros(static_cast<uint32_t>(dividend < 0 ? ~dividend * 2 + 1 : dividend * 2));
    const int32_t quotient = HighMultiply(SaturatingShift(dividend, headroom), inverse.mantissa);
    const int32_t shift = multiplier.shift - inverse.exponent - headroom;
    return output.Apply(RescaleOrVanish(quotient, multiplier.mantissa, shift));
  }
};

// The aligned codes differ by at most 2^15.
struct QuantizedSquaredDifference {
  Alignment a;
  Alignment b;
  Multiplier multiplier;
  OutputRange output;

  int32_t operator()(int32_t a_code, int32_t b_code) const {
    const int32_t difference = a.Apply(a_code) - b.Apply(b_code);
    return output.Apply(Rescale(difference * difference, multiplier));
  }
};

struct QuantizedCompare {
  Alignment a;
  Alignment b;
  Compare compare;

  bool operator()(int32_t a_code, int32_t b_code) const {
    return compare(a.Apply(a_code), b.Apply(b_code));
  }
};

struct QuantizedPrelu {
  Multiplier positive;
  QuantizedMultiply negative;

  int32_t operator()(int32_t code, int32_t slope) const {
    const int32_t value = code - negative.a_zero_point;
    return value < 0 ? negative(code, slope) : negative.output.Apply(Rescale(value, positive));
  }
};

struct QuantizedLeakyRelu {
  int32_t zero_point;
  Multiplier positive;
  Multiplier negative;
  int32_t slope_sign;
  OutputRange output;

  int32_t operator()(int32_t code) const {
    const int32_t value = code - zero_point;
    if (value >= 0) return output.Apply(Rescale(value, positive));
    return output.Apply(slope_sign * Max<int32_t>(Rescale(value, negative), -INT32_MAX));
  }
};

// Codes for zero or less give the highest code.
struct QuantizedInverseSquareRoot {
  int32_t zero_point;
  Multiplier multiplier;
  OutputRange output;

  int32_t operator()(int32_t code) const {
    constexpr int32_t kFractionBits = 20;
    if (code <= zero_point) return output.max;
    Multiplier root = InverseSquareRootOf(code - zero_point);
    root.shift += kFractionBits;
    const int32_t shift = multiplier.shift - kFractionBits;
    return output.Apply(RescaleOrVanish(Rescale(int32_t{1}, root), multiplier.mantissa, shift));
  }
};

struct QuantizedAbsolute {
  int32_t zero_point;
  Multiplier multiplier;
  OutputRange output;

  int32_t operator()(int32_t code) const {
    const int32_t value = code - zero_point;
    return output.Apply(Rescale(value < 0 ? -value : value, multiplier));
  }
};

// Rescales a sum of int8 codes, less their zero points, as if each had 19 bits of headroom first.
struct QuantizedTotal {
  Multiplier multiplier;  // Its shift is at most 18.
  OutputRange output;

  int32_t operator()(int32_t sum) const {
    const int64_t high = (int64_t{sum} * multiplier.mantissa + (1 << 11)) >> 12;
    const int32_t exponent = 19 - multiplier.shift;
    const int64_t half = (int64_t{1} << (exponent - 1)) - (high < 0 ? 1 : 0);
    return output.Apply(SaturateToInt32((high + half) >> exponent));
  }
};

}  // namespace portable
}  // namespace twite
