// portable::FixedPointLogistic and FixedPointTanh in 16 bits, in place. They round `count` up to
// whole vectors.
#pragma once

#include <cstdint>

namespace twite::simd {

struct SeriesCurveKernels {
  // The input has 3 integer bits.
  void (*logistic)(int16_t* values, int32_t count);
  // The input has `integer_bits` after a saturating left shift.
  void (*tanh)(int16_t* values, int32_t count, int32_t shift, int32_t integer_bits);
};

}  // namespace twite::simd
