// Transcendental functions in 32-bit fixed point, giving the same bits as the reference kernels.
// "Qn" is an int32_t with n integer bits and 31 - n fraction bits. HighMultiply of a Qm and a Qn is
// a Q(m + n), and SaturatingShift by k makes a Qn a Q(n - k). In Q0, 1 stands as INT32_MAX.
#pragma once

#include <stdint.h>

#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

// `value` must not be zero.
inline int32_t LeadingZeros(uint32_t value) {
  return __builtin_clzl(value) - 8 * static_cast<int32_t>(sizeof(unsigned long) - sizeof(value));
}

// The steps that depend on the width. The functions that take kBits also work in 16 bits, held in
// an int32_t, as LiteRT's integer LSTM needs; there a Qn has 15 - n fraction bits.
template <int32_t kBits>
struct FixedPoint {
  static constexpr int32_t kOne = static_cast<int32_t>((int64_t{1} << (kBits - 1)) - 1);

  // A constant that is given in 32 bits.
  static int32_t Constant(int32_t value) { return RoundingShift(value, 32 - kBits); }
  static int32_t Saturate(int32_t value) { return Clamp<int32_t>(value, -kOne - 1, kOne); }
  static int32_t Shift(int32_t x, int32_t exponent) {
    return Saturate(SaturatingShift(x, exponent));
  }
  static int32_t Multiply(int32_t a, int32_t b) {
    return kBits == 32 ? HighMultiply(a, b) : Saturate((a * b + (1 << 14)) >> 15);
  }
};

// e^x in Q0, for x in [-1/4, 0) in Q0: four terms of the series around -1/8.
template <int32_t kBits = 32>
int32_t ExpNearZero(int32_t x) {
  using Q = FixedPoint<kBits>;
  const int32_t at_centre = Q::Constant(1895147668);
  const int32_t third = Q::Constant(715827883);
  const int32_t d = x + Q::Constant(1 << 28);
  const int32_t d2 = Q::Multiply(d, d);
  const int32_t d3_and_d4 = Q::Multiply(d2, d) + RoundingShift(Q::Multiply(d2, d2), 2);
  const int32_t higher_terms = RoundingShift(Q::Multiply(d3_and_d4, third) + d2, 1);
  return Q::Saturate(at_centre + Q::Multiply(at_centre, d + higher_terms));
}

// e^x in Q0, for x <= 0. Below -32 it is 0.
template <int32_t kBits = 32>
int32_t ExpOfNegative(int32_t x, int32_t integer_bits) {
  using Q = FixedPoint<kBits>;
  // e^-(1/4), e^-(1/2), ..., e^-16.
  constexpr int32_t kFactors[] = {1672461947, 1302514674, 790015084, 290630308,
                                  39332535,   720401,     242};
  if (x == 0) return Q::kOne;
  const int32_t quarter_bit = kBits - 3 - integer_bits;
  const int32_t fraction = (x & ((1 << quarter_bit) - 1)) - (1 << quarter_bit);
  int32_t result = ExpNearZero<kBits>(Q::Shift(fraction, integer_bits));
  int32_t quarters = (fraction - x) >> quarter_bit;
  for (const int32_t factor : kFactors) {
    if (quarters % 2 != 0) result = Q::Multiply(result, Q::Constant(factor));
    quarters /= 2;
  }
  return quarters == 0 ? result : 0;
}

// 2 / (1 + x) in Q2, for x in [0, 1] in Q0: three Newton steps from 48/17 - 32/17 (1 + x) / 2.
template <int32_t kBits = 32>
int32_t TwoOverOnePlus(int32_t x) {
  using Q = FixedPoint<kBits>;
  const auto half_sum = static_cast<int32_t>((int64_t{x} + Q::kOne + 1) / 2);
  int32_t estimate = Q::Constant(1515870810) + Q::Multiply(half_sum, Q::Constant(-1010580540));
  for (int32_t step = 0; step < 3; ++step) {
    const int32_t error = Q::Constant(1 << 29) - Q::Multiply(half_sum, estimate);
    estimate += Q::Shift(Q::Multiply(estimate, error), 2);
  }
  return estimate;
}

// 1 / (1 + x), both in Q0.
template <int32_t kBits = 32>
int32_t OneOverOnePlus(int32_t x) {
  return FixedPoint<kBits>::Shift(TwoOverOnePlus<kBits>(x), 1);
}

// 1 / value is mantissa / 2^(31 + exponent).
struct Reciprocal {
  int32_t mantissa;
  int32_t exponent;
};

// `value` is a positive integer.
inline Reciprocal ReciprocalOf(int64_t value) {
  int32_t dropped = 0;
  for (; value > int64_t{UINT32_MAX}; value /= 2) ++dropped;
  const auto bits = static_cast<uint32_t>(value);
  const int32_t zeros = LeadingZeros(bits);
  return {OneOverOnePlus(static_cast<int32_t>((bits << zeros) & 0x7FFFFFFF)), 31 - zeros + dropped};
}

// 1 / sqrt(value), by five Newton steps in Q3. Anything below 2 counts as 1.
inline Multiplier InverseSquareRootOf(int32_t value) {
  constexpr int32_t kOne = 1 << 28;
  constexpr int32_t kHalfRootTwo = 1518500250;
  if (value <= 1) return {INT32_MAX, 0};
  int32_t exponent = 11;
  for (; value >= 1 << 29; value /= 4) ++exponent;
  for (; value < 1 << 27; value *= 4) --exponent;
  const int32_t half = RoundingShift(value >> 1, 1);
  int32_t estimate = kOne;
  for (int32_t step = 0; step < 5; ++step) {
    const int32_t cube =
        SaturatingShift(HighMultiply(HighMultiply(estimate, estimate), estimate), 6);
    estimate =
        SaturatingShift(HighMultiply(kOne + kOne / 2, estimate) - HighMultiply(half, cube), 3);
  }
  estimate = HighMultiply(estimate, kHalfRootTwo);
  if (exponent < 0) return {SaturatingShift(estimate, -exponent), 0};
  return {estimate, -exponent};
}

// ln x in Q5, for x >= 1 in Q12. A power of root two is taken out, so that the rest lies near the
// fourth root of 1/2, and a rational function does what remains.
inline int32_t FixedPointLogarithm(int32_t x) {
  constexpr int32_t kLnTwo = 1488522236;
  constexpr int32_t kRootHalf = 1518500250;
  constexpr int32_t kCentre = 1805811301;
  constexpr int32_t kQuarter = 1 << 23;  // In Q6.
  const int32_t zeros = LeadingZeros(static_cast<uint32_t>(x));
  const int32_t other_zeros = LeadingZeros(static_cast<uint32_t>(HighMultiply(x, kRootHalf))) - 1;
  const int32_t rest =
      Min(SaturatingShift(HighMultiply(SaturatingShift(x, zeros - 1), kRootHalf), 1),
          SaturatingShift(x, other_zeros));
  const int32_t twos = Max<int32_t>((12 - zeros) * 4 + 1, (12 - other_zeros) * 4 - 1) * kQuarter;

  const auto mean = static_cast<int32_t>((int64_t{rest} + kCentre + 1) / 2);
  const int32_t d = 2 * (rest - kCentre);
  const int32_t d2 = HighMultiply(d, d);
  const int32_t numerator = HighMultiply(d, rest) + HighMultiply(HighMultiply(d, d2), 117049297);
  const int32_t denominator_less_one =
      HighMultiply(mean, 1057819769 + d + HighMultiply(d2, 127690142)) + HighMultiply(d, 638450708);
  return SaturatingShift(
      HighMultiply(twos, kLnTwo) +
          HighMultiply(RoundingShift(numerator, 6), OneOverOnePlus(denominator_less_one)),
      1);
}

// 1 / (1 + e^-x) in Q0.
template <int32_t kBits = 32>
int32_t FixedPointLogistic(int32_t x, int32_t integer_bits) {
  using Q = FixedPoint<kBits>;
  if (x == 0) return Q::Constant(1 << 30);
  const int32_t upper = OneOverOnePlus<kBits>(ExpOfNegative<kBits>(x < 0 ? x : -x, integer_bits));
  return x > 0 ? upper : Q::kOne - upper;
}

// tanh x in Q0.
template <int32_t kBits = 32>
int32_t FixedPointTanh(int32_t x, int32_t integer_bits) {
  using Q = FixedPoint<kBits>;
  if (x == 0) return 0;
  const int32_t exponential = ExpOfNegative<kBits>(x < 0 ? x : -x, integer_bits + 1);
  const int32_t magnitude = Q::Shift(TwoOverOnePlus<kBits>(exponential) - Q::Constant(1 << 29), 2);
  return x > 0 ? magnitude : -magnitude;
}

}  // namespace portable
}  // namespace twite
