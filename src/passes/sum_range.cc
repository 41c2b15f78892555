#include "passes/sum_range.h"

#include <algorithm>

namespace twite::passes {

SumRange RangeOfSum(const portable::Int8Arithmetic& arithmetic, std::span<const int8_t> filter,
                    int32_t bias, CodeRange input) {
  int64_t positive = 0;
  int64_t all = 0;
  for (const int8_t code : filter) {
    const int32_t weight = code - arithmetic.weight_zero_point;
    positive += std::max(weight, 0);
    all += weight;
  }
  const int64_t negative = all - positive;
  const int64_t lowest = input.min - arithmetic.input_zero_point;
  const int64_t highest = input.max - arithmetic.input_zero_point;
  return {bias + positive * lowest + negative * highest,
          bias + positive * highest + negative * lowest};
}

std::optional<int32_t> ConstantCode(const portable::Int8Arithmetic& arithmetic,
                                    std::span<const int8_t> filter, int32_t bias,
                                    portable::Multiplier multiplier, CodeRange input) {
  const auto code = [&](int64_t sum) {
    return arithmetic.output.Apply(portable::Rescale(static_cast<int32_t>(sum), multiplier));
  };
  // The first few weights show that most channels vary, so that loading need not read the rest.
  constexpr size_t kFirstFew = 12;
  for (size_t count = kFirstFew;; count *= 8) {
    const SumRange range =
        RangeOfSum(arithmetic, filter.first(std::min(count, filter.size())), bias, input);
    if (range.min < INT32_MIN || range.max > INT32_MAX || code(range.min) != code(range.max)) {
      return std::nullopt;
    }
    if (count >= filter.size()) return code(range.min);
  }
}

}  // namespace twite::passes
