// Operations that change a number's type. Each is defined for every input: out-of-range floats
// saturate, and NaN counts as zero.
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

template <typename To, typename From>
To BitCast(From value) {
  static_assert(sizeof(To) == sizeof(From), "the sizes must match");
  To result;
  memcpy(&result, &value, sizeof(result));
  return result;
}

// Leaves the conversion to the kernel: to a float type, or between integers, which wraps.
struct Identity {
  template <typename T>
  T operator()(T value) const {
    return value;
  }
};

struct IsNonZero {
  template <typename T>
  bool operator()(T value) const {
    return value != 0;
  }
};

// From a float type to int32_t or int64_t, toward zero.
template <typename Integer>
struct Truncate {
  template <typename Real>
  Integer operator()(Real value) const {
    constexpr uint64_t kLimit = uint64_t{1} << (8 * sizeof(Integer) - 1);
    constexpr Integer kHighest = static_cast<Integer>(kLimit - 1);
    if (value >= static_cast<Real>(kLimit)) return kHighest;
    if (value > -static_cast<Real>(kLimit)) return static_cast<Integer>(value);
    return value < 0 ? -kHighest - 1 : 0;
  }
};

// It has no branch, so that a compiler can vectorise it, and meets no denormal float.
struct FromFloat16 {
  float operator()(uint16_t half) const {
    constexpr int32_t kRebias = (127 - 15) << 23;
    const int32_t magnitude = (half & 0x7FFF) << 13;
    const int32_t is_special = -static_cast<int32_t>(magnitude >= 31 << 23);
    const int32_t is_small = -static_cast<int32_t>(magnitude < 1 << 23);
    const int32_t normal = magnitude + kRebias + (is_special & kRebias);
    const int32_t small = BitCast<int32_t>(static_cast<float>(half & 0x3FF) * (1.0F / (1 << 24)));
    const auto bits = static_cast<uint32_t>((small & is_small) | (normal & ~is_small));
    return BitCast<float>(bits | (half & 0x8000U) << 16);
  }
};

// Rounds off the low `count` bits, with ties to even.
inline uint32_t DropBits(uint32_t bits, int32_t count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

struct ToFloat16 {
  uint32_t operator()(float value) const {
    const uint32_t sign = BitCast<uint32_t>(value) >> 16 & 0x8000;
    const uint32_t magnitude = BitCast<uint32_t>(value) & 0x7FFFFFFF;
    const auto exponent = static_cast<int32_t>(magnitude >> 23) - 127;
    if (magnitude > 0x7F800000) return sign | 0x7E00;
    if (exponent > 15) return sign | 0x7C00;
    if (exponent >= -14) return sign | DropBits(magnitude - ((127U - 15) << 23), 13);
    if (exponent < -25) return sign;
    return sign | DropBits((magnitude & 0x7FFFFF) | 0x800000, -1 - exponent);
  }
};

struct FromBFloat16 {
  float operator()(uint16_t bits) const { return BitCast<float>(uint32_t{bits} << 16); }
};

struct ToBFloat16 {
  uint32_t operator()(float value) const {
    const uint32_t bits = BitCast<uint32_t>(value);
    return (bits & 0x7FFFFFFF) > 0x7F800000 ? bits >> 16 | 0x40 : DropBits(bits, 16);
  }
};

// Divides, as multiplying by the reciprocal would round some values the other way.
struct Quantize {
  float scale;
  OutputRange output;

  int32_t operator()(float value) const {
    return output.Apply(Truncate<int32_t>()(roundf(value / scale)));
  }
};

struct Dequantize {
  float scale;
  int32_t zero_point;

  float operator()(int32_t code) const { return static_cast<float>(code - zero_point) * scale; }
};

// The input's code minus its zero point must fit in 32 bits.
struct Requantize {
  int32_t zero_point;
  Multiplier multiplier;
  OutputRange output;

  int32_t operator()(int32_t code) const {
    return output.Apply(Rescale(code - zero_point, multiplier));
  }
};

}  // namespace portable
}  // namespace twite
