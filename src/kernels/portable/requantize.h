// The one integer rescaling that every target computes, as TFLite Micro's reference kernels do.
#pragma once

#include <stdint.h>

namespace twite {
namespace portable {

template <typename T>
constexpr T Min(T a, T b) {
  return b < a ? b : a;
}

template <typename T>
constexpr T Max(T a, T b) {
  return a < b ? b : a;
}

template <typename T>
constexpr T Clamp(T value, T low, T high) {
  return Min(Max(value, low), high);
}

// The real number mantissa * 2^(shift - 31), with shift in [-31, 31].
struct Multiplier {
  int32_t mantissa;
  int32_t shift;
};

inline int32_t SaturateToInt32(int64_t value) {
  return static_cast<int32_t>(Clamp<int64_t>(value, INT32_MIN, INT32_MAX));
}

// a * b / 2^31, with ties rounded up.
inline int32_t HighMultiply(int32_t a, int32_t b) {
  return SaturateToInt32((static_cast<int64_t>(a) * b + (1 << 30)) >> 31);
}

// value / 2^exponent, with ties rounded away from zero; exponent is in [0, 62].
inline int32_t RoundingShift(int32_t value, int32_t exponent) {
  if (exponent == 0) return value;
  const int64_t half = int64_t{1} << (exponent - 1);
  return static_cast<int32_t>((value + half - (value < 0 ? 1 : 0)) >> exponent);
}

// value * 2^exponent, saturated; exponent is in [0, 31].
inline int32_t SaturatingShift(int32_t value, int32_t exponent) {
  return SaturateToInt32(value * (int64_t{1} << exponent));
}

// value * multiplier, rounded twice. Where the reference's left shift overflows, this saturates.
inline int32_t Rescale(int32_t value, Multiplier multiplier) {
  if (multiplier.shift > 0) {
    return HighMultiply(SaturatingShift(value, multiplier.shift), multiplier.mantissa);
  }
  // RoundingShift of HighMultiply, without the checks that cost a 32-bit processor most: a mantissa
  // is never INT32_MIN, so nothing saturates.
  const auto high = static_cast<int32_t>((int64_t{value} * multiplier.mantissa + (1 << 30)) >> 31);
  if (multiplier.shift == 0) return high;
  const int32_t twice = (high + (high >> 31)) >> (-multiplier.shift - 1);
  return twice - (twice >> 1);
}

// For the 64-bit sums of 16-bit activations: the mantissa is cut to 16 bits and rounded once.
inline int32_t Rescale(int64_t value, Multiplier multiplier) {
  constexpr int64_t kLimit = int64_t{1} << 47;
  const int64_t mantissa = Min<int64_t>((int64_t{multiplier.mantissa} + (1 << 15)) >> 16, 32767);
  const int64_t product = Clamp(value, -kLimit, kLimit) * mantissa;
  const int32_t exponent = 15 - multiplier.shift;
  if (exponent <= 0) return SaturatingShift(SaturateToInt32(product), -exponent);
  return SaturateToInt32((product + (int64_t{1} << (exponent - 1))) >> exponent);
}

// The last step of an integer operator: add the zero point, and clamp to the fused activation.
struct OutputRange {
  int32_t zero_point;
  int32_t min;
  int32_t max;

  int32_t Apply(int32_t value) const {
    return Clamp(value, min - zero_point, max - zero_point) + zero_point;
  }
};

// Its float counterpart.
struct FloatRange {
  float min;
  float max;

  float Apply(float value) const { return Clamp(value, min, max); }
};

}  // namespace portable
}  // namespace twite
