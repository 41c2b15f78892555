#include "passes/sum_range.h"

#include <algorithm>

namespace twite::passes {

SumRange RangeOfSum(const portable::Int8Arithmetic& arithmetic, std::span<const int8_t> filter,
                    int32_t bias) {
  int64_t positive = 0;
  int64_t all = 0;
  for (const int8_t code : filter) {
    const int32_t weight = code - arithmetic.weight_zero_point;
    positive += std::max(weight, 0);
    all += weight;
  }
  const int64_t negative = all - positive;
  const int64_t lowest = INT8_MIN - arithmetic.input_zero_point;
  const int64_t highest = INT8_MAX - arithmetic.input_zero_point;
  return {bias + positive * lowest + negative * highest,
          bias + positive * highest + negative * lowest};
}

}  // namespace twite::passes
