// Operations on two plain numbers of at least 32 bits. Integers wrap.
#pragma once

#include <math.h>
#include <stdint.h>

#include "kernels/portable/fault.h"
#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

// The same bits in a type whose overflow is defined.
inline uint32_t Wrapping(int32_t value) { return static_cast<uint32_t>(value); }
inline uint64_t Wrapping(int64_t value) { return static_cast<uint64_t>(value); }
template <typename T>
T Wrapping(T value) {
  return value;
}

struct Add {
  template <typename T>
  T operator()(T a, T b) const {
    return static_cast<T>(Wrapping(a) + Wrapping(b));
  }
};

struct Subtract {
  template <typename T>
  T operator()(T a, T b) const {
    return static_cast<T>(Wrapping(a) - Wrapping(b));
  }
};

struct Multiply {
  template <typename T>
  T operator()(T a, T b) const {
    return static_cast<T>(Wrapping(a) * Wrapping(b));
  }
};

struct SquaredDifference {
  template <typename T>
  T operator()(T a, T b) const {
    const T difference = Subtract()(a, b);
    return Multiply()(difference, difference);
  }
};

struct Maximum {
  template <typename T>
  T operator()(T a, T b) const {
    return a > b ? a : b;
  }
};

struct Minimum {
  template <typename T>
  T operator()(T a, T b) const {
    return a < b ? a : b;
  }
};

inline Fault CheckDivisor(int64_t divisor) {
  return {divisor == 0 ? Fault::kDivisionByZero : Fault::kNone, 0, 0};
}

// Integers round toward zero. Dividing the lowest by -1 would trap.
struct Divide {
  static Fault Check(int64_t divisor) { return CheckDivisor(divisor); }

  float operator()(float a, float b) const { return a / b; }
  template <typename T>
  T operator()(T a, T b) const {
    return b == -1 ? Subtract()(T{0}, a) : a / b;
  }
};

// The remainder that has the divisor's sign.
struct FloorModulo {
  static Fault Check(int64_t divisor) { return CheckDivisor(divisor); }

  static float Truncated(float a, float b) { return fmodf(a, b); }
  template <typename T>
  static T Truncated(T a, T b) {
    return b == -1 ? 0 : a % b;
  }

  template <typename T>
  T operator()(T a, T b) const {
    const T remainder = Truncated(a, b);
    return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
  }
};

struct FloorDivide {
  static Fault Check(int64_t divisor) { return CheckDivisor(divisor); }

  float operator()(float a, float b) const {
    return static_cast<float>(floor(static_cast<double>(a) / static_cast<double>(b)));
  }
  template <typename T>
  T operator()(T a, T b) const {
    const bool rounded_up = FloorModulo::Truncated(a, b) != 0 && (a < 0) != (b < 0);
    return Divide()(a, b) - (rounded_up ? 1 : 0);
  }
};

struct Power {
  static Fault Check(int64_t exponent) {
    return {exponent < 0 ? Fault::kValueOutOfDomain : Fault::kNone, SaturateToInt32(exponent), 0};
  }

  float operator()(float base, float exponent) const { return powf(base, exponent); }
  template <typename T>
  T operator()(T base, T exponent) const {
    T result = 1;
    for (; exponent > 0; exponent /= 2, base = Multiply()(base, base)) {
      if (exponent % 2 != 0) result = Multiply()(result, base);
    }
    return result;
  }
};

struct ArcTangent2 {
  float operator()(float y, float x) const { return atan2f(y, x); }
  double operator()(double y, double x) const { return atan2(y, x); }
};

struct Prelu {
  float operator()(float value, float slope) const { return value >= 0 ? value : value * slope; }
};

// A float operation with a fused activation.
template <typename Operation>
struct Clamped {
  FloatRange range;

  float operator()(float a, float b) const { return range.Apply(Operation()(a, b)); }
};

// Any of the six comparisons, by the outcomes for which it holds.
struct Compare {
  bool if_less;
  bool if_equal;
  bool if_greater;
  bool if_unordered;

  template <typename T>
  bool operator()(T a, T b) const {
    return a < b ? if_less : b < a ? if_greater : a == b ? if_equal : if_unordered;
  }
};

struct LogicalAnd {
  bool operator()(uint8_t a, uint8_t b) const { return a != 0 && b != 0; }
};

struct LogicalOr {
  bool operator()(uint8_t a, uint8_t b) const { return a != 0 || b != 0; }
};

struct BitwiseAnd {
  template <typename T>
  T operator()(T a, T b) const {
    return a & b;
  }
};

struct BitwiseXor {
  template <typename T>
  T operator()(T a, T b) const {
    return a ^ b;
  }
};

// The amount is clamped to [0, most].
struct ShiftRight {
  int32_t most;

  template <typename T>
  T operator()(T value, T amount) const {
    return value >> Clamp<T>(amount, 0, most);
  }
};

// An amount outside [0, most] gives zero.
struct ShiftLeft {
  int32_t most;

  template <typename T>
  T operator()(T value, T amount) const {
    return amount < 0 || amount > most ? 0 : static_cast<T>(Wrapping(value) << amount);
  }
};

}  // namespace portable
}  // namespace twite
