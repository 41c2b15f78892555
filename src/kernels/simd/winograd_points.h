// Winograd's three transforms along one axis, for floats and for integers that wrap. For per-set
// source files only.
//
// The points are 0, a near and a far one with both signs, and infinity. Four points are 0, 1, -1
// and infinity.
#pragma once

#include "kernels/simd/dot/multiply.h"

namespace twite::simd {
namespace {

// On random layers of 64 channels, these give half the rounding error of the usual 1 and 2.
struct RealPoints {
  using Number = float;
  static constexpr float kNear = 0.625F;
  static constexpr float kFar = 1.5F;
  static constexpr float kGain = 1;      // What the three transforms multiply a result by.
  static constexpr float kLateGain = 1;  // The share of that which infinity gets only at the end.
};

// The gain clears the filter's denominators, and the late one keeps it within int16.
struct WholePoints {
  using Number = int;
  static constexpr int kNear = 1;
  static constexpr int kFar = 2;
  static constexpr int kGain = 24;
  static constexpr int kLateGain = 4;
};

// Factors are constants once these are inlined.
HWY_INLINE FloatVector Times(float factor, FloatVector x) {
  return factor == 1 ? x : hn::Mul(hn::Set(Floats(), factor), x);
}
HWY_INLINE FloatVector Times(float factor, FloatVector x, FloatVector plus) {
  return factor == 1 ? hn::Add(plus, x) : hn::MulAdd(hn::Set(Floats(), factor), x, plus);
}

template <typename Vector>
HWY_INLINE Vector Times(int factor, Vector x) {
  if (factor == 1) return x;
  if (factor == 2) return hn::Add(x, x);
  if (factor == 4) return hn::ShiftLeft<2>(x);
  if (factor == 8) return hn::ShiftLeft<3>(x);
  return hn::Mul(hn::Set(hn::DFromV<Vector>(), static_cast<hn::TFromV<Vector>>(factor)), x);
}
template <typename Vector>
HWY_INLINE Vector Times(int factor, Vector x, Vector plus) {
  return factor < 0 ? hn::Sub(plus, Times(-factor, x)) : hn::Add(plus, Times(factor, x));
}

// Multiplies by the polynomials that vanish at all points but one.
template <typename Points, typename Vector>
HWY_INLINE void EvaluatePatch(Vector (&x)[4]) {
  const Vector sum = hn::Add(x[2], x[1]);
  const Vector difference = hn::Sub(x[2], x[1]);
  x[0] = hn::Sub(x[2], x[0]);
  x[3] = hn::Sub(x[3], x[1]);
  x[1] = sum;
  x[2] = difference;
}

template <typename Points, typename Vector>
HWY_INLINE void EvaluatePatch(Vector (&x)[6]) {
  constexpr auto kNear2 = Points::kNear * Points::kNear;
  constexpr auto kFar2 = Points::kFar * Points::kFar;
  const Vector near_even = Times(-kFar2, x[2], x[4]);
  const Vector near_odd = Times(-kFar2, x[1], x[3]);
  const Vector far_even = Times(-kNear2, x[2], x[4]);
  const Vector far_odd = Times(-kNear2, x[1], x[3]);
  x[0] = Times(-kFar2, Times(-kNear2, x[0], x[2]), far_even);
  x[5] = Times(-kFar2, far_odd, Times(-kNear2, x[3], x[5]));
  x[1] = Times(Points::kNear, near_odd, near_even);
  x[2] = Times(-Points::kNear, near_odd, near_even);
  x[3] = Times(Points::kFar, far_odd, far_even);
  x[4] = Times(-Points::kFar, far_odd, far_even);
}

// The filter's value at a point, over the value there of that point's polynomial.
template <typename Points, int kPoints, int kTaps, typename Vector>
HWY_INLINE Vector EvaluateFilter(const Vector (&taps)[kTaps], int index) {
  using Number = typename Points::Number;
  constexpr Number kNear = kPoints == 4 ? 1 : Points::kNear;
  constexpr Number kFar = Points::kFar;
  if (index == kPoints - 1) return Times(Points::kGain / Points::kLateGain, taps[kTaps - 1]);
  if (index == 0) {
    return Times(Points::kGain / (kPoints == 4 ? -1 : kNear * kNear * kFar * kFar), taps[0]);
  }
  const Number point = index <= 2 ? kNear : kFar;
  const Number other = index <= 2 ? kFar : kNear;
  const Number square = point * point;
  Vector even = taps[kTaps - 1];
  Vector odd = taps[kTaps - 2];
  TWITE_UNROLL
  for (int tap = kTaps - 3; tap >= 0; tap -= 2) {
    even = Times(square, even, taps[tap]);
    if (tap > 0) odd = Times(square, odd, taps[tap - 1]);
  }
  const Number divisor = 2 * square * (kPoints == 4 ? 1 : square - other * other);
  return Times(Points::kGain / divisor, Times(index % 2 == 1 ? point : -point, odd, even));
}

// Output i is the sum of the products, each times its point to the power i. The outputs replace the
// first of them.
template <typename Points, int kOutputs, int kPoints, typename Vector>
HWY_INLINE void Interpolate(Vector (&x)[kPoints]) {
  const Vector near[2] = {hn::Add(x[1], x[2]), hn::Sub(x[1], x[2])};
  if constexpr (kPoints == 4) {
    x[0] = hn::Add(x[0], near[0]);
    x[1] = hn::Add(x[3], near[1]);
  } else {
    const Vector far[2] = {hn::Add(x[3], x[4]), hn::Sub(x[3], x[4])};
    x[0] = hn::Add(hn::Add(x[0], near[0]), far[0]);
    auto near_power = Points::kNear;
    auto far_power = Points::kFar;
    TWITE_UNROLL
    for (int i = 1; i < kOutputs; ++i, near_power *= Points::kNear, far_power *= Points::kFar) {
      const Vector part = i == kOutputs - 1
                              ? Times(far_power, far[i % 2], Times(Points::kLateGain, x[5]))
                              : Times(far_power, far[i % 2]);
      x[i] = Times(near_power, near[i % 2], part);
    }
  }
}

}  // namespace
}  // namespace twite::simd
