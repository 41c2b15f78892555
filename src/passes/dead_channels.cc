#include "passes/dead_channels.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "graph/conv.h"
#include "graph/derived.h"
#include "passes/sum_range.h"

namespace twite::passes {
namespace {

using portable::FloatConv;
using portable::Int8Conv;

using enum graph::ConvOperand;

template <typename Conv>
class LayerView {
 public:
  using Weight = typename Conv::Weight;
  using Bias = typename decltype(Conv::arithmetic)::Bias;

  LayerView(const graph::Graph& graph, const graph::Node& node)
      : conv_(*node.As<Conv>()),
        weights_(graph.Contents<Weight>(node.operands[kWeights])),
        biases_(graph.Contents<Bias>(node.operands[kBias])) {}

  const Conv& conv() const { return conv_; }
  std::span<const Weight> weights() const { return weights_; }
  std::span<const Weight> Filter(size_t channel) const {
    return weights_.subspan(channel * conv_.shape.filter_size(), conv_.shape.filter_size());
  }
  Bias BiasOf(size_t channel) const { return biases_.empty() ? 0 : biases_[channel]; }

 private:
  const Conv& conv_;
  std::span<const Weight> weights_;
  std::span<const Bias> biases_;
};

// Calls `find` unless a package has its answer. A note of `varies` marks a live channel.
template <typename Conv, typename Value, typename Find>
std::vector<std::optional<Value>> Remembered(const graph::Graph& graph, Chain chain,
                                             graph::NoteBounds bounds, const Find& find) {
  const int32_t varies = bounds.max;
  graph::Recipe recipe("dead channels");
  for (const graph::Node* node : chain) {
    const Conv& conv = *node->As<Conv>();
    recipe.Add(conv.arithmetic, graph::IsPadded(conv.shape));
    for (const graph::ConvOperand which : {kWeights, kBias, kScales})
      recipe.Add(graph.Lazy(node->operands[which]));
  }
  const graph::Notes notes = graph::Analyze(recipe, bounds, [&] {
    graph::Notes found;
    for (const std::optional<Value> value : find(graph, chain))
      found.push_back(value ? std::bit_cast<int32_t>(*value) : varies);
    return found;
  });
  std::vector<std::optional<Value>> values(notes.size());
  for (size_t i = 0; i < notes.size(); ++i) {
    if (notes[i] != varies) values[i] = std::bit_cast<Value>(notes[i]);
  }
  return values;
}

template <typename Conv>
size_t ChannelsOf(Chain chain) {
  return chain.back()->As<Conv>()->shape.input_channels;
}

std::vector<std::optional<int32_t>> FindDeadCodes(const graph::Graph& graph, Chain chain) {
  std::vector<std::optional<int32_t>> codes(ChannelsOf<Int8Conv>(chain));
  for (const graph::Node* node : chain.first(chain.size() - 1)) {
    const LayerView<Int8Conv> layer(graph, *node);
    const auto& [shape, arithmetic] = layer.conv();
    const auto multipliers = graph.Contents<portable::Multiplier>(node->operands[kScales]);
    for (size_t channel = 0; channel < codes.size(); ++channel) {
      CodeRange input;
      if (const std::optional<int32_t> code = codes[channel]) {
        const int32_t padding = graph::IsPadded(shape) ? arithmetic.input_zero_point : *code;
        input = {std::min(*code, padding), std::max(*code, padding)};
      }
      codes[channel] = ConstantCode(arithmetic, layer.Filter(channel), layer.BiasOf(channel),
                                    multipliers[channel], input);
    }
  }
  return codes;
}

constexpr float kNegligible = 0x1p-56F;

class DecayTest {
 public:
  explicit DecayTest(std::span<const float> weights) : weights_(weights) {}

  // A live weight seldom passes the first test, so most layers are never read through.
  bool operator()(float weight) {
    if (!(std::abs(weight) < kNegligible)) return false;
    if (weight == 0) return true;
    if (largest_ == 0) {
      for (const float other : weights_) largest_ = std::max(largest_, std::abs(other));
    }
    return std::abs(weight) <= kNegligible * largest_;
  }

 private:
  std::span<const float> weights_;
  float largest_ = 0;
};

// Of each output of the first layer. It is empty if all of them vary.
std::vector<portable::FloatRange> FirstRanges(const LayerView<FloatConv>& layer) {
  const portable::FloatRange clamp = layer.conv().arithmetic.output;
  std::vector<portable::FloatRange> ranges;
  DecayTest decayed(layer.weights());
  for (int32_t channel = 0; channel < layer.conv().shape.output_channels; ++channel) {
    const float bias = layer.BiasOf(channel);
    if (std::ranges::all_of(layer.Filter(channel), [&](float weight) {
          return std::abs(weight) <= kNegligible * std::abs(bias) && decayed(weight);
        })) {
      ranges.resize(layer.conv().shape.output_channels, {-INFINITY, INFINITY});
      ranges[channel] = {clamp.Apply(bias), clamp.Apply(bias)};
    }
  }
  return ranges;
}

bool IsBounded(portable::FloatRange range) {
  return std::isfinite(range.min) && std::isfinite(range.max);
}

portable::FloatRange RangeAfter(const LayerView<FloatConv>& depthwise, size_t channel,
                                portable::FloatRange input) {
  const auto& [shape, arithmetic] = depthwise.conv();
  if (graph::IsPadded(shape)) input = {std::min(input.min, 0.0F), std::max(input.max, 0.0F)};
  portable::FloatRange sum = {depthwise.BiasOf(channel), depthwise.BiasOf(channel)};
  for (const float weight : depthwise.Filter(channel)) {
    sum.min += weight * (weight < 0 ? input.max : input.min);
    sum.max += weight * (weight < 0 ? input.min : input.max);
  }
  return {arithmetic.output.Apply(sum.min), arithmetic.output.Apply(sum.max)};
}

std::vector<std::optional<float>> FindDeadValues(const graph::Graph& graph, Chain chain) {
  std::vector<std::optional<float>> values(ChannelsOf<FloatConv>(chain));
  std::vector<portable::FloatRange> ranges = FirstRanges({graph, *chain.front()});
  if (ranges.empty()) return values;
  for (const graph::Node* node : chain.subspan(1, chain.size() - 2)) {
    const LayerView<FloatConv> layer(graph, *node);
    for (size_t channel = 0; channel < ranges.size(); ++channel) {
      if (IsBounded(ranges[channel])) ranges[channel] = RangeAfter(layer, channel, ranges[channel]);
    }
  }
  // Padding turns a constant into a frame, which is dead too if the last layer has let go of it.
  const std::span<const float> last = LayerView<FloatConv>(graph, *chain.back()).weights();
  DecayTest decayed(last);
  const auto is_unread = [&](size_t channel) {
    for (size_t i = channel; i < last.size(); i += ranges.size()) {
      if (!decayed(last[i])) return false;
    }
    return true;
  };
  for (size_t channel = 0; channel < ranges.size(); ++channel) {
    const portable::FloatRange range = ranges[channel];
    if (!IsBounded(range)) continue;
    constexpr float kOrdinary = 0x1p16F;
    if (range.min == range.max) {
      values[channel] = range.min;
    } else if (std::max(-range.min, range.max) < kOrdinary && is_unread(channel)) {
      values[channel] = 0;
    }
  }
  return values;
}

}  // namespace

std::vector<std::optional<int32_t>> DeadCodes(const graph::Graph& graph, Chain chain) {
  return Remembered<Int8Conv, int32_t>(
      graph, chain, {ChannelsOf<Int8Conv>(chain), INT8_MIN, INT8_MAX + 1}, FindDeadCodes);
}

std::vector<std::optional<float>> DeadValues(const graph::Graph& graph, Chain chain) {
  return Remembered<FloatConv, float>(
      graph, chain, {ChannelsOf<FloatConv>(chain), INT32_MIN, INT32_MAX}, FindDeadValues);
}

}  // namespace twite::passes
