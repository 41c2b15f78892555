// The vector form of each portable operation: a function of float vectors, or of codes in 32-bit
// lanes. Integer results are the same bits. For per-set source files only.
#pragma once

#include "kernels/portable/convert.h"
#include "kernels/portable/functions.h"
#include "kernels/portable/quantized.h"
#include "kernels/simd/math/float_functions.h"

namespace twite::simd {
namespace {

// For an operation that has no parameters, as an expression of `x`, or of `a` and `b`.
#define TWITE_VECTORIZE_UNARY(Operation, expression) \
  HWY_INLINE auto Vectorize(portable::Operation) {   \
    return [](auto x) { return expression; };        \
  }
#define TWITE_VECTORIZE_BINARY(Operation, expression) \
  HWY_INLINE auto Vectorize(portable::Operation) {    \
    return [](auto a, auto b) { return expression; }; \
  }

TWITE_VECTORIZE_BINARY(Add, hn::Add(a, b))
TWITE_VECTORIZE_BINARY(Subtract, hn::Sub(a, b))
TWITE_VECTORIZE_BINARY(Multiply, hn::Mul(a, b))
TWITE_VECTORIZE_BINARY(Divide, hn::Div(a, b))
TWITE_VECTORIZE_BINARY(SquaredDifference, hn::Mul(hn::Sub(a, b), hn::Sub(a, b)))
TWITE_VECTORIZE_BINARY(Maximum, hn::IfThenElse(hn::Gt(a, b), a, b))
TWITE_VECTORIZE_BINARY(Minimum, hn::IfThenElse(hn::Lt(a, b), a, b))
TWITE_VECTORIZE_BINARY(Prelu, hn::IfThenElse(hn::Ge(a, Splat(0.0F)), a, hn::Mul(a, b)))
TWITE_VECTORIZE_UNARY(Negate, hn::Neg(x))
TWITE_VECTORIZE_UNARY(Absolute, hn::Abs(x))
TWITE_VECTORIZE_UNARY(Floor, hn::Floor(x))
TWITE_VECTORIZE_UNARY(Ceiling, hn::Ceil(x))
TWITE_VECTORIZE_UNARY(RoundToEven, hn::Round(x))
TWITE_VECTORIZE_UNARY(SquareRoot, hn::Sqrt(x))
TWITE_VECTORIZE_UNARY(InverseSquareRoot, hn::Div(Splat(1.0F), hn::Sqrt(x)))
TWITE_VECTORIZE_UNARY(Exponential, Exponential(x))
TWITE_VECTORIZE_UNARY(Logarithm, Logarithm(x))
TWITE_VECTORIZE_UNARY(Logistic, Logistic(x))
TWITE_VECTORIZE_UNARY(Swish, Swish(x))
TWITE_VECTORIZE_UNARY(Tanh, Tanh(x))
TWITE_VECTORIZE_UNARY(Elu, Elu(x))
TWITE_VECTORIZE_UNARY(HardSwish, hn::Mul(x, Between(Polynomial(x, 1.0F / 6, 0.5F), 0, 1)))
TWITE_VECTORIZE_UNARY(Gelu, Gelu(x))
TWITE_VECTORIZE_UNARY(TanhGelu, TanhGelu(x))
TWITE_VECTORIZE_UNARY(Identity, x)

#undef TWITE_VECTORIZE_UNARY
#undef TWITE_VECTORIZE_BINARY

HWY_INLINE auto Vectorize(portable::Clip clip) {
  return [range = clip.range](FloatVector x) { return Between(x, range.min, range.max); };
}

template <typename Operation>
HWY_INLINE auto Vectorize(portable::Clamped<Operation> clamped) {
  return [range = clamped.range](FloatVector a, FloatVector b) {
    return Between(Vectorize(Operation())(a, b), range.min, range.max);
  };
}

HWY_INLINE auto Vectorize(portable::Compare compare) {
  return [compare](FloatVector a, FloatVector b) {
    const auto pick = [](auto condition, bool result, IntVector otherwise) {
      return hn::IfThenElse(hn::RebindMask(Int32s(), condition), Splat(result ? 1 : 0), otherwise);
    };
    return pick(a < b, compare.if_less,
                pick(b < a, compare.if_greater,
                     pick(a == b, compare.if_equal, Splat(compare.if_unordered ? 1 : 0))));
  };
}

struct ComplexVector {
  FloatVector real;
  FloatVector imaginary;
};

HWY_INLINE ComplexVector LoadWide(const portable::Complex<float>* from, int32_t count,
                                  uint8_t /*flip*/) {
  const auto* parts = reinterpret_cast<const float*>(from);
  const FloatVector low = LoadSome(Floats(), parts, Fewer(2 * count, kLanes));
  const FloatVector high =
      2 * count > kLanes ? LoadSome(Floats(), parts + kLanes, 2 * count - kLanes) : low;
  return {hn::ConcatEven(Floats(), high, low), hn::ConcatOdd(Floats(), high, low)};
}

// Very large and very small parts are scaled first, so that their squares stay in range.
HWY_INLINE auto Vectorize(portable::Magnitude) {
  return [](ComplexVector z) {
    const FloatVector size = hn::Add(hn::Abs(z.real), hn::Abs(z.imaginary));
    const auto by_size = [&](float if_large, float if_small) {
      return hn::IfThenElse(
          hn::Gt(size, Splat(0x1p40F)), Splat(if_large),
          hn::IfThenElse(hn::Lt(size, Splat(0x1p-40F)), Splat(if_small), Splat(1.0F)));
    };
    const FloatVector x = hn::Mul(z.real, by_size(0x1p-80F, 0x1p80F));
    const FloatVector y = hn::Mul(z.imaginary, by_size(0x1p-80F, 0x1p80F));
    return hn::Mul(hn::Sqrt(hn::MulAdd(x, x, hn::Mul(y, y))), by_size(0x1p80F, 0x1p-80F));
  };
}

// Adding the float just below one half, and truncating, rounds ties away from zero.
HWY_INLINE auto Vectorize(portable::Quantize quantize) {
  const portable::OutputRange range = quantize.output;
  const auto low = static_cast<float>(range.min - range.zero_point);
  const auto high = static_cast<float>(range.max - range.zero_point);
  return [=](FloatVector x) {
    const FloatVector steps = Between(hn::Div(x, Splat(quantize.scale)), low, high);
    const FloatVector nudged = hn::Add(steps, hn::CopySignToAbs(Splat(0x1.fffffep-2F), steps));
    return hn::Add(hn::ConvertTo(Int32s(), hn::IfThenElseZero(hn::Eq(steps, steps), nudged)),
                   Splat(range.zero_point));
  };
}

HWY_INLINE auto Vectorize(portable::Dequantize dequantize) {
  return [=](IntVector code) {
    return hn::Mul(hn::ConvertTo(Floats(), hn::Sub(code, Splat(dequantize.zero_point))),
                   Splat(dequantize.scale));
  };
}

HWY_INLINE auto ToOutput(portable::Multiplier multiplier, portable::OutputRange output) {
  return [rescale = LaneMultiplier(multiplier), range = LaneRange(output)](IntVector x) {
    return range(rescale(x));
  };
}

HWY_INLINE auto Vectorize(portable::Requantize op) {
  return [zero_point = op.zero_point, finish = ToOutput(op.multiplier, op.output)](IntVector code) {
    return finish(hn::Sub(code, Splat(zero_point)));
  };
}

HWY_INLINE auto Vectorize(portable::Alignment op) {
  return [op, rescale = LaneMultiplier(op.multiplier)](IntVector code) {
    return rescale(hn::Sub(code, Splat(op.zero_point)) << Splat(op.headroom));
  };
}

HWY_INLINE auto Vectorize(portable::QuantizedAdd op) {
  return [align_a = Vectorize(op.a), align_b = Vectorize(op.b), adds = op.b_sign > 0,
          finish = ToOutput(op.multiplier, op.output)](IntVector a, IntVector b) {
    const IntVector term = align_b(b);
    return finish(hn::Add(align_a(a), adds ? term : hn::Neg(term)));
  };
}

HWY_INLINE auto Vectorize(portable::QuantizedSquaredDifference op) {
  return [align_a = Vectorize(op.a), align_b = Vectorize(op.b),
          finish = ToOutput(op.multiplier, op.output)](IntVector a, IntVector b) {
    const IntVector difference = hn::Sub(align_a(a), align_b(b));
    return finish(hn::Mul(difference, difference));
  };
}

HWY_INLINE auto Vectorize(portable::QuantizedMultiply op) {
  return [op, finish = ToOutput(op.multiplier, op.output)](IntVector a, IntVector b) {
    return finish(hn::Mul(hn::Sub(a, Splat(op.a_zero_point)), hn::Sub(b, Splat(op.b_zero_point))));
  };
}

HWY_INLINE auto Vectorize(portable::QuantizedPrelu op) {
  const int32_t zero_point = op.negative.a_zero_point;
  return [zero_point, negative = Vectorize(op.negative),
          positive = Vectorize(portable::Requantize{zero_point, op.positive, op.negative.output})](
             IntVector code, IntVector slope) {
    return hn::IfThenElse(hn::Lt(code, Splat(zero_point)), negative(code, slope), positive(code));
  };
}

}  // namespace
}  // namespace twite::simd
