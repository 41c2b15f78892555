// Interval arithmetic on an int8 convolution's sums.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/portable/conv.h"

namespace twite::passes {

struct SumRange {
  int64_t min = 0;
  int64_t max = 0;
};

// What one output channel's sum can be, over all inputs, before it wraps to 32 bits.
SumRange RangeOfSum(const portable::Int8Arithmetic& arithmetic, std::span<const int8_t> filter,
                    int32_t bias);

}  // namespace twite::passes
