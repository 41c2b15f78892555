#include "passes/sum_range.h"

#include <algorithm>

namespace twite::passes {

SumRange RangeOfSum(const portable::Int8Arithmetic& arithmetic, std::span<const int8_t> filter,
                    int32_t bias, CodeRange input) {
  // Compilers vectorise a loop of fixed length.
  constexpr size_t kBlock = 32;
  int64_t positive = 0;
  int64_t all = 0;
  const auto add = [&, zero = static_cast<int16_t>(arithmetic.weight_zero_point)](auto codes) {
    int16_t block_positive = 0;
    int16_t block_all = 0;
    for (const int8_t code : codes) {
      const auto weight = static_cast<int16_t>(code - zero);
      block_positive = static_cast<int16_t>(block_positive + (weight > 0 ? weight : 0));
      block_all = static_cast<int16_t>(block_all + weight);
    }
    positive += block_positive;
    all += block_all;
  };
  for (; filter.size() >= kBlock; filter = filter.subspan(kBlock)) add(filter.first<kBlock>());
  add(filter);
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
