#include "ops/math/tables.h"

#include <algorithm>
#include <cmath>

#include "kernels/portable/convert.h"

namespace twite::ops {

// Each sample is moved by half of the error that interpolation makes midway to the next. All of it
// is in float, in the reference's order.
std::vector<int16_t> SampleFunction(const std::function<float(float)>& function, Int16Codes input,
                                    Int16Codes output) {
  constexpr int kSteps = portable::SampledFunction::kEntries - 1;
  const auto real = [](Int16Codes codes, int32_t code) {
    return codes.scale * static_cast<float>(code - codes.zero_point);
  };
  const float first = real(input, INT16_MIN);
  const float last = real(input, INT16_MAX);
  const float step = (last - first) / kSteps;
  const float to_codes = 65536 / (real(output, INT16_MAX) - real(output, INT16_MIN));
  const auto entry = [](float code) {
    return static_cast<int16_t>(
        std::clamp(portable::Truncate<int32_t>()(code), INT16_MIN, INT16_MAX));
  };

  std::vector<int16_t> table;
  for (int i = 0; i < kSteps; ++i) {
    const float x = first + static_cast<float>(i) * step;
    const float sample = std::round(function(x) * to_codes);
    const float next = function(first + static_cast<float>(i + 1) * step) * to_codes;
    const float error =
        std::round((sample + next) / 2) - std::round(function(x + step / 2) * to_codes);
    table.push_back(entry(std::isfinite(error) ? sample - std::round(error / 2) : sample));
  }
  table.push_back(entry(std::round(function(last) * to_codes)));
  return table;
}

// Samples are moved in the same way, and the last is the limit.
std::vector<uint16_t> SigmoidTable() {
  const auto sigmoid = [](double index) { return 65536 / (1 + std::exp(-index / 24)); };
  std::vector<uint16_t> table(portable::kSigmoidEntries, UINT16_MAX);
  for (int i = 0; i + 1 < portable::kSigmoidEntries; ++i) {
    const double error = (sigmoid(i) + sigmoid(i + 1)) / 2 - sigmoid(i + 0.5);
    table[i] = static_cast<uint16_t>(std::lround(sigmoid(i) - error / 2));
  }
  return table;
}

portable::SigmoidInput SigmoidInputFor(float scale) {
  double multiplier = static_cast<double>(scale) * 4096 * 3;
  int32_t shift = 0;
  for (; multiplier <= INT16_MAX / 2.0 && shift < 31; ++shift) multiplier *= 2;
  return {static_cast<int32_t>(std::min<double>(multiplier, INT16_MAX)), shift};
}

}  // namespace twite::ops
