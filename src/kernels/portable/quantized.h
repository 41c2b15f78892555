// Operations on the codes of quantised tensors, of 8 or 16 bits.
#pragma once

#include <stdint.h>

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

}  // namespace portable
}  // namespace twite
