// Each function follows its namesake in kernels/portable/fixed_point.h step by step.
#include "kernels/simd/series_curves.h"

#include "kernels/simd/target.h"

namespace twite::simd {
namespace {

using Tag = hn::ScalableTag<int16_t>;
using Vector = hn::Vec<Tag>;

constexpr int32_t kCount = hn::MaxLanes(Tag());

HWY_INLINE Vector All(int32_t value) { return hn::Set(Tag(), static_cast<int16_t>(value)); }
HWY_INLINE Vector Times(Vector a, Vector b) { return hn::MulFixedPoint15(a, b); }
HWY_INLINE Vector Doubled(Vector x) { return hn::SaturatedAdd(x, x); }

template <int kBits>
HWY_INLINE Vector RoundingShift(Vector x) {
  return hn::ShiftRight<kBits>(x + All(1 << (kBits - 1)) + hn::BroadcastSignBit(x));
}

HWY_INLINE Vector ExpNearZero(Vector x) {
  const Vector at_centre = All(28918);
  const Vector d = x + All(1 << 12);
  const Vector d2 = Times(d, d);
  const Vector d3_and_d4 = Times(d2, d) + RoundingShift<2>(Times(d2, d2));
  const Vector higher_terms = RoundingShift<1>(Times(d3_and_d4, All(10923)) + d2);
  return hn::SaturatedAdd(at_centre, Times(at_centre, d + higher_terms));
}

// Of -|x|, which is not 0.
HWY_INLINE Vector ExpOfNegative(Vector x, int32_t integer_bits) {
  constexpr int32_t kFactors[] = {25520, 19875, 12055, 4435, 600, 11, 0};
  const int32_t quarter_bit = 13 - integer_bits;
  const Vector negative = hn::Min(x, hn::Neg(x));
  const Vector fraction = (negative & All((1 << quarter_bit) - 1)) - All(1 << quarter_bit);
  const Vector quarters = hn::ShiftRightSame(fraction - negative, quarter_bit);
  Vector result = ExpNearZero(hn::ShiftLeftSame(fraction, integer_bits));
  TWITE_UNROLL
  for (int bit = 0; bit < 7; ++bit) {
    result = hn::IfThenElse(hn::TestBit(quarters, All(1 << bit)), Times(result, All(kFactors[bit])),
                            result);
  }
  return hn::IfThenElseZero(quarters < All(128), result);
}

HWY_INLINE Vector TwoOverOnePlus(Vector x) {
  const Vector half_sum = hn::ShiftRight<1>(x) + All(1 << 14);
  Vector estimate = All(23130) + Times(half_sum, All(-15420));
  for (int step = 0; step < 3; ++step) {
    estimate =
        estimate + Doubled(Doubled(Times(estimate, All(1 << 13) - Times(half_sum, estimate))));
  }
  return estimate;
}

void Logistic(int16_t* values, int32_t count) {
  for (int32_t i = 0; i < count; i += kCount) {
    const Vector x = hn::LoadU(Tag(), values + i);
    const Vector upper = Doubled(TwoOverOnePlus(ExpOfNegative(x, 3)));
    const Vector result = hn::IfThenElse(x > All(0), upper, All(INT16_MAX) - upper);
    hn::StoreU(hn::IfThenElse(x == All(0), All(1 << 14), result), Tag(), values + i);
  }
}

void Tanh(int16_t* values, int32_t count, int32_t shift, int32_t integer_bits) {
  for (int32_t i = 0; i < count; i += kCount) {
    Vector x = hn::LoadU(Tag(), values + i);
    for (int32_t bit = 0; bit < shift; ++bit) x = Doubled(x);
    const Vector magnitude =
        Doubled(Doubled(TwoOverOnePlus(ExpOfNegative(x, integer_bits + 1)) - All(1 << 13)));
    const Vector result = hn::IfThenElse(x > All(0), magnitude, hn::Neg(magnitude));
    hn::StoreU(hn::IfThenZeroElse(x == All(0), result), Tag(), values + i);
  }
}

}  // namespace

template <>
const SeriesCurveKernels& CompiledFor<SeriesCurveKernels, kTargetIsa>() {
  static constexpr SeriesCurveKernels kKernels = {Logistic, Tanh};
  return kKernels;
}

}  // namespace twite::simd
