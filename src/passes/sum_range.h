// Interval arithmetic on an int8 convolution's sums.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "kernels/portable/conv.h"

namespace twite::passes {

struct CodeRange {
  int32_t min = INT8_MIN;
  int32_t max = INT8_MAX;
};

struct SumRange {
  int64_t min = 0;
  int64_t max = 0;
};

// What one output channel's sum can be, before it wraps to 32 bits.
SumRange RangeOfSum(const portable::Int8Arithmetic& arithmetic, std::span<const int8_t> filter,
                    int32_t bias, CodeRange input = {});

// The channel's output, if it is the same for every input in the range.
std::optional<int32_t> ConstantCode(const portable::Int8Arithmetic& arithmetic,
                                    std::span<const int8_t> filter, int32_t bias,
                                    portable::Multiplier multiplier, CodeRange input = {});

}  // namespace twite::passes
