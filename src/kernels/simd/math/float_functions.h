// Functions of a vector of floats, for per-set source files only. Each is within a few units in the
// last place, and takes infinities and NaN as <math.h> does. The polynomials are minimax fits.
#pragma once

#include "kernels/simd/math/lanes.h"

namespace twite::simd {
namespace {

// Unlike Highway's Max and Min, these keep a NaN in `x` on every target.
#if defined(__aarch64__)
HWY_INLINE FloatVector AtLeast(FloatVector x, FloatVector low) {
  return FloatVector(vmaxq_f32(x.raw, low.raw));
}
HWY_INLINE FloatVector AtMost(FloatVector x, FloatVector high) {
  return FloatVector(vminq_f32(x.raw, high.raw));
}
#else
HWY_INLINE FloatVector AtLeast(FloatVector x, FloatVector low) { return hn::Max(low, x); }
HWY_INLINE FloatVector AtMost(FloatVector x, FloatVector high) { return hn::Min(high, x); }
#endif

HWY_INLINE FloatVector Between(FloatVector x, float low, float high) {
  return AtMost(AtLeast(x, Splat(low)), Splat(high));
}

// The highest power's coefficient comes first.
template <typename... Rest>
HWY_INLINE FloatVector Polynomial(FloatVector x, float first, Rest... rest) {
  FloatVector sum = Splat(first);
  ((sum = hn::MulAdd(sum, x, Splat(rest))), ...);
  return sum;
}

// ln 2 in two parts, of which the first has few enough bits for its multiples to be exact.
inline constexpr float kLn2High = 0.693359375F;
inline constexpr float kLn2Low = -2.12194440e-4F;

// e^x as 2^n (1 + excess), for |x| below 170.
class SplitExponential {
 public:
  HWY_INLINE explicit SplitExponential(FloatVector x)
      : shifted_(hn::MulAdd(x, Splat(1.44269504F), Splat(kRounder))) {
    const FloatVector r =
        hn::NegMulAdd(n(), Splat(kLn2Low), hn::NegMulAdd(n(), Splat(kLn2High), x));
    const FloatVector curve =
        Polynomial(r, 0.00138825073F, 0.00836659595F, 0.0416672006F, 0.166665435F, 0.49999997F);
    excess_ = hn::MulAdd(curve, hn::Mul(r, r), r);
  }

  HWY_INLINE FloatVector Value() const {
#if defined(__AVX512F__)
    return {_mm512_scalef_ps(hn::Add(excess_, Splat(1.0F)).raw, n().raw)};
#else
    // In two halves, as 2^n alone may be out of range.
    const IntVector half = hn::ShiftRight<1>(exponent());
    const FloatVector power = WholePower(half);
    return hn::Mul(hn::MulAdd(excess_, power, power), WholePower(hn::Sub(exponent(), half)));
#endif
  }

  // e^x + addend, for |x| below 87. With -1 it loses no precision near zero.
  HWY_INLINE FloatVector Plus(float addend) const {
    const FloatVector power = WholePower(exponent());
    return hn::MulAdd(excess_, power, hn::Add(power, Splat(addend)));
  }

 private:
  static constexpr float kRounder = 0x1.8p23F;  // Floats of this size are whole numbers.

  static HWY_INLINE FloatVector WholePower(IntVector n) {
    return hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::Add(n, Splat(127))));
  }
  HWY_INLINE FloatVector n() const { return hn::Sub(shifted_, Splat(kRounder)); }
  HWY_INLINE IntVector exponent() const {
    return hn::Sub(hn::BitCast(Int32s(), shifted_), hn::BitCast(Int32s(), Splat(kRounder)));
  }

  FloatVector shifted_;
  FloatVector excess_;
};

HWY_INLINE FloatVector Exponential(FloatVector x) {
  return SplitExponential(Between(x, -104, 89)).Value();
}

inline constexpr float kLog2OfE = 1.44269504F;

// Twice as fast as Exponential. As e^(x / kLog2OfE) it also has the error of rounding x, which
// grows with x; so it is for functions in which a very small or large exponential hardly counts.
HWY_INLINE FloatVector PowerOfTwo(FloatVector x) {
  const auto curve = [](FloatVector fraction) {
    return Polynomial(fraction, 0.00186714452F, 0.00901699972F, 0.055799935F, 0.240164444F,
                      0.693151312F, 1.0F);
  };
#if defined(__AVX512F__)
  const FloatVector fraction = {_mm512_reduce_ps(x.raw, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)};
  return {_mm512_scalef_ps(curve(fraction).raw, x.raw)};
#else
  // The two ends have the exponents of zero and infinity.
  const FloatVector bounded = Between(x, -127, 128);
  const FloatVector whole = hn::Floor(bounded);
  const IntVector exponent = hn::BitCast(Int32s(), whole + Splat(0x1p23F + 127));
  return curve(bounded - whole) * hn::BitCast(Floats(), hn::ShiftLeft<23>(exponent));
#endif
}

HWY_INLINE FloatVector Logistic(FloatVector x) {
  return hn::Div(Splat(1.0F), hn::Add(Exponential(hn::Neg(x)), Splat(1.0F)));
}

// x times the logistic function of y / kLog2OfE, given -y.
HWY_INLINE FloatVector Gated(FloatVector x, FloatVector minus_y) {
  return x / (PowerOfTwo(minus_y) + Splat(1.0F));
}

HWY_INLINE FloatVector Swish(FloatVector x) { return Gated(x, x * Splat(-kLog2OfE)); }

HWY_INLINE FloatVector Tanh(FloatVector x) {
  const FloatVector magnitude = AtMost(hn::Abs(x), Splat(10.0F));
  const FloatVector grown = SplitExponential(hn::Add(magnitude, magnitude)).Plus(-1);
  return hn::CopySign(hn::Div(grown, hn::Add(grown, Splat(2.0F))), x);
}

HWY_INLINE FloatVector Elu(FloatVector x) {
  return hn::IfThenElse(hn::Lt(x, Splat(0.0F)), SplitExponential(Between(x, -20, 0)).Plus(-1), x);
}

// The polynomial is the binary logarithm of the normal distribution's tail. The error is below 2e-7
// of 1 or of x, whichever is larger.
HWY_INLINE FloatVector Gelu(FloatVector x) {
  const FloatVector t = AtMost(hn::Abs(x), Splat(6.0F));
  const FloatVector log_tail =
      Polynomial(t, 2.50445563e-05F, -0.000699236951F, 0.00785398815F, -0.0530705301F,
                 -0.459013955F, -1.1511289F, -0.999999572F);
  return hn::NegMulAdd(t, PowerOfTwo(log_tail), AtLeast(x, Splat(0.0F)));
}

// (1 + tanh u) / 2 is the logistic function of 2u.
HWY_INLINE FloatVector TanhGelu(FloatVector x) {
  constexpr float kSlope = -2 * 0.79788456F * kLog2OfE;
  return Gated(x, x * Polynomial(x * x, kSlope * 0.044715F, kSlope));
}

// x is 2^n (1 + r), with 1 + r between the roots of 1/2 and 2. Denormals count as zero.
HWY_INLINE FloatVector Logarithm(FloatVector x) {
  const IntVector bits = hn::BitCast(Int32s(), x);
  const IntVector exponent =
      hn::ShiftRight<23>(hn::Sub(bits, hn::BitCast(Int32s(), Splat(0.70710678F))));
  const FloatVector n = hn::ConvertTo(Floats(), exponent);
  const FloatVector r =
      hn::Sub(hn::BitCast(Floats(), hn::Sub(bits, hn::ShiftLeft<23>(exponent))), Splat(1.0F));
  const FloatVector curve = Polynomial(r, 0.0873671696F, -0.143096194F, 0.149182633F, -0.165702641F,
                                       0.199620247F, -0.250017643F, 0.333339512F, -0.499999911F);
  FloatVector result = hn::MulAdd(
      n, Splat(kLn2High), hn::MulAdd(n, Splat(kLn2Low), hn::MulAdd(curve, hn::Mul(r, r), r)));
  result = hn::IfThenElse(hn::Lt(x, hn::Inf(Floats())), result, x);
  result = hn::IfThenElse(hn::Lt(x, Splat(0.0F)), hn::NaN(Floats()), result);
  return hn::IfThenElse(hn::Lt(hn::Abs(x), Splat(0x1p-126F)), hn::Neg(hn::Inf(Floats())), result);
}

}  // namespace
}  // namespace twite::simd
