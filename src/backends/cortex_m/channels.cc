#include "backends/cortex_m/channels.h"

#include <algorithm>
#include <numeric>

#include "passes/sum_range.h"

namespace twite::cortex_m {

std::vector<Channel> Channels(const graph::Graph& graph, const graph::Node& node,
                              const portable::Int8Arithmetic& arithmetic) {
  const auto weights = graph.Contents<int8_t>(node.operands[graph::kWeights]);
  const auto biases = graph.Contents<int32_t>(node.operands[graph::kBias]);
  const auto multipliers = graph.Contents<portable::Multiplier>(node.operands[graph::kScales]);
  const size_t size = weights.size() / multipliers.size();
  std::vector<Channel> channels(multipliers.size());
  for (size_t i = 0; i < channels.size(); ++i) {
    const auto filter = weights.subspan(i * size, size);
    const int32_t bias = biases.empty() ? 0 : biases[i];
    if (const auto code = passes::ConstantCode(arithmetic, filter, bias, multipliers[i])) {
      channels[i].bias = 4 * (*code - arithmetic.output.zero_point);
      continue;
    }
    const int64_t sum = std::accumulate(filter.begin(), filter.end(), int64_t{0});
    channels[i] = {filter, static_cast<int32_t>(bias - sum * arithmetic.input_zero_point),
                   multipliers[i]};
  }
  return channels;
}

bool ShiftsRight(portable::Multiplier multiplier) {
  return multiplier.shift < 0 && multiplier.mantissa >= 1 << 30;
}

bool AllShiftRight(std::span<const Channel> channels) {
  return std::ranges::all_of(channels, ShiftsRight, &Channel::multiplier);
}

}  // namespace twite::cortex_m
