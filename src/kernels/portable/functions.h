// Operations on one plain number.
#pragma once

#include <math.h>
#include <stdint.h>

#include "kernels/portable/arithmetic.h"
#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

// The ReLU family.
struct Clip {
  FloatRange range;

  float operator()(float x) const { return range.Apply(x); }
};

struct Negate {
  float operator()(float x) const { return -x; }
  template <typename T>
  T operator()(T x) const {
    return Subtract()(T{0}, x);
  }
};

struct Absolute {
  float operator()(float x) const { return fabsf(x); }
  template <typename T>
  T operator()(T x) const {
    return x < 0 ? Negate()(x) : x;
  }
};

struct Sign {
  template <typename T>
  T operator()(T x) const {
    return static_cast<T>(x > 0 ? 1 : x < 0 ? -1 : 0);
  }
};

struct Floor {
  float operator()(float x) const { return floorf(x); }
};

struct Ceiling {
  float operator()(float x) const { return ceilf(x); }
};

struct RoundToEven {
  float operator()(float x) const { return nearbyintf(x); }
};

struct SquareRoot {
  float operator()(float x) const { return sqrtf(x); }
};

struct InverseSquareRoot {
  float operator()(float x) const { return 1 / sqrtf(x); }
};

struct Exponential {
  float operator()(float x) const { return expf(x); }
};

struct Logarithm {
  float operator()(float x) const { return logf(x); }
};

struct Sine {
  float operator()(float x) const { return sinf(x); }
};

struct Cosine {
  float operator()(float x) const { return cosf(x); }
};

struct ErrorFunction {
  float operator()(float x) const { return erff(x); }
};

struct Logistic {
  float operator()(float x) const { return 1 / (1 + expf(-x)); }
};

// Also called SiLU.
struct Swish {
  float operator()(float x) const { return x * Logistic()(x); }
};

struct Tanh {
  float operator()(float x) const { return tanhf(x); }
};

struct Elu {
  float operator()(float x) const { return x < 0 ? expm1f(x) : x; }
};

struct HardSwish {
  float operator()(float x) const { return x * Clamp(x + 3, 0.0F, 6.0F) / 6; }
};

struct Gelu {
  float operator()(float x) const { return 0.5F * x * erfcf(x * -0.70710678F); }
};

struct TanhGelu {
  float operator()(float x) const {
    return 0.5F * x * (1 + tanhf(0.79788456F * (x + 0.044715F * x * x * x)));
  }
};

// Rounds to one of the evenly spaced values from range.min to range.max.
struct FakeQuantize {
  FloatRange range;
  float step;

  float operator()(float x) const {
    return roundf((range.Apply(x) - range.min) * (1 / step)) * step + range.min;
  }
};

template <typename Real>
struct Complex {
  Real real;
  Real imaginary;
};

struct ComplexMultiply {
  Complex<float> operator()(Complex<float> a, Complex<float> b) const {
    return {a.real * b.real - a.imaginary * b.imaginary,
            a.real * b.imaginary + a.imaginary * b.real};
  }
};

struct Magnitude {
  float operator()(Complex<float> z) const { return hypotf(z.real, z.imaginary); }
  double operator()(Complex<double> z) const { return hypot(z.real, z.imaginary); }
};

}  // namespace portable
}  // namespace twite
