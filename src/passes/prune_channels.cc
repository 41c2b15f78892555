// Training with weight decay leaves channels whose output is the same for every input: in some
// published networks, half of them. This removes those that passes/dead_channels.h finds.
#include <algorithm>
#include <optional>

#include "base/math.h"
#include "graph/conv.h"
#include "graph/derived.h"
#include "graph/uses.h"
#include "passes/dead_channels.h"
#include "passes/passes.h"

namespace twite::passes {
namespace {

using portable::FloatConv;
using portable::Int8Conv;

using enum graph::ConvOperand;

// A dense convolution, any depthwise ones, and another dense one, with nothing else reading between
// them. The channels that pass along it can be renumbered freely.
template <typename Conv>
std::vector<graph::Node*> ChainEndingAt(const graph::Graph& graph, const graph::Uses& uses,
                                        graph::Node& last) {
  const Conv* conv = graph::ConvWithConstants<Conv>(graph, &last);
  if (conv == nullptr || conv->shape.groups != 1) return {};
  const int32_t channels = conv->shape.input_channels;
  for (std::vector<graph::Node*> chain = {&last};;) {
    graph::Node* producer = uses.PrivateProducer(chain.back()->operands[kInput]);
    conv = graph::ConvWithConstants<Conv>(graph, producer);
    if (conv == nullptr || conv->shape.output_channels != channels) return {};
    chain.push_back(producer);
    if (conv->shape.groups == 1) return {chain.rbegin(), chain.rend()};
    if (conv->shape.groups != channels || conv->shape.depth() != 1) return {};
  }
}

// Makes a constant operand hold only the kept slices of its axis of `channels`, which has `inner`
// bytes under each index. No package may supply multipliers, so those are not `deferred`.
void Select(graph::Graph& graph, graph::Operand& operand, size_t channels, size_t inner,
            const std::vector<int32_t>& kept, bool deferred = true) {
  if (!operand.present()) return;
  const graph::LazyBytes all = graph.Lazy(operand);
  const auto fill = [all, channels, inner, kept](std::byte* to) {
    const std::span<const std::byte> bytes = all.span();
    // A byte that is written might be any of the captures, unless those are copied first.
    const std::span<const int32_t> wanted = kept;
    const size_t run = inner;
    const size_t pitch = channels * inner;
    for (const std::byte* from = bytes.data(); from < bytes.data() + bytes.size(); from += pitch) {
      if (run == 1) {
        for (const int32_t channel : wanted) *to++ = from[channel];
      } else if (run == sizeof(float)) {
        for (const int32_t channel : wanted)
          to = std::copy_n(from + channel * sizeof(float), sizeof(float), to);
      } else {
        for (const int32_t channel : wanted) to = std::copy_n(from + channel * run, run, to);
      }
    }
  };
  const size_t size = all.size() / channels * kept.size();
  graph::LazyBytes selected;
  if (deferred) {
    selected = graph::Defer(graph::Recipe("select", all, channels, inner, kept), size, fill);
  } else {
    AlignedBytes bytes(size);
    fill(bytes.data());
    selected = std::move(bytes).Freeze();
  }
  const auto count = static_cast<int32_t>(operand.count() / channels * kept.size());
  operand = graph::Reading(graph.AddConstant({operand.element, {count}}, std::move(selected)));
}

template <typename Conv>
void KeepOutputs(graph::Graph& graph, graph::Node& node, const std::vector<int32_t>& kept) {
  Conv conv = *node.As<Conv>();
  portable::ConvShape& shape = conv.shape;
  for (const graph::ConvOperand which : {kWeights, kBias, kScales}) {
    graph::Operand& operand = node.operands[which];
    Select(graph, operand, shape.output_channels, operand.bytes() / shape.output_channels, kept,
           which != kScales);
  }
  shape.output_channels = static_cast<int32_t>(kept.size());
  if (shape.groups > 1) shape.groups = shape.input_channels = shape.output_channels;
  TensorType output = node.operands[kOutput];
  output.shape = {shape.batch, shape.rows.output, shape.columns.output, shape.output_channels};
  node.operands[kOutput] = graph::Writing(graph.AddTemporary(output));
  node.SetKernel(conv);
}

int32_t ZeroOf(const Int8Conv& conv) { return conv.arithmetic.input_zero_point; }
float ZeroOf(const FloatConv& /*conv*/) { return 0; }

// What the dropped channels added to each sum moves into the bias.
template <typename Conv, typename Value>
void KeepInputs(graph::Graph& graph, graph::Node& node, const std::vector<int32_t>& kept,
                const std::vector<std::optional<Value>>& dropped) {
  using Sum = typename Conv::Sum;
  Conv conv = *node.As<Conv>();
  const graph::LazyBytes weights = graph.Lazy(node.operands[kWeights]);
  const graph::LazyBytes given = graph.Lazy(node.operands[kBias]);
  const size_t inputs = dropped.size();
  const size_t outputs = conv.shape.output_channels;
  graph::Recipe recipe("dropped inputs", weights, given, inputs, conv.arithmetic);
  // Most dead channels are at zero, and add nothing.
  std::vector<std::pair<size_t, typename Conv::Input>> terms;
  for (size_t input = 0; input < inputs; ++input) {
    const Value value = dropped[input].value_or(ZeroOf(conv));
    if (value == ZeroOf(conv)) continue;
    terms.emplace_back(input, value);
    recipe.Add(input, value);
  }
  const auto fill = [=](std::byte* out) {
    std::ranges::copy(given.span(), out);
    const auto* row = weights.as<typename Conv::Weight>().data();
    const size_t taps = conv.shape.filter_size() / inputs;
    for (size_t tap = 0; tap < outputs * taps; ++tap, row += inputs) {
      Sum sum = 0;
      for (const auto& [input, value] : terms) sum += conv.arithmetic.Product(value, row[input]);
      reinterpret_cast<Sum*>(out)[tap / taps] += sum;
    }
  };
  if (!terms.empty()) {
    const DataType element = std::is_integral_v<Sum> ? DataType::kInt32 : DataType::kFloat32;
    node.operands[kBias] =
        graph::Reading(graph.AddConstant({element, {conv.shape.output_channels}},
                                         graph::Defer(recipe, outputs * sizeof(Sum), fill)));
  }
  Select(graph, node.operands[kWeights], inputs, sizeof(typename Conv::Weight), kept);
  conv.shape.input_channels = static_cast<int32_t>(kept.size());
  node.SetKernel(conv);
}

template <typename Conv, typename Value>
void Prune(graph::Graph& graph, Chain chain, std::vector<std::optional<Value>> dropped,
           int32_t granule) {
  const Conv& last = *chain.back()->As<Conv>();
  int32_t needed = 0;
  for (std::optional<Value>& value : dropped) {
    // Beside padding, only a zero adds the same to every sum.
    if (graph::IsPadded(last.shape) && value != ZeroOf(last)) value.reset();
    needed += value ? 0 : 1;
  }
  int32_t spare = RoundUp(std::max(needed, 1), granule) - needed;
  if (needed + spare >= last.shape.input_channels) return;

  std::vector<int32_t> kept;
  for (int32_t channel = 0; channel < std::ssize(dropped); ++channel) {
    if (dropped[channel] && spare-- > 0) dropped[channel].reset();
    if (!dropped[channel]) kept.push_back(channel);
  }
  for (size_t i = 0; i + 1 < chain.size(); ++i) {
    KeepOutputs<Conv>(graph, *chain[i], kept);
    chain[i + 1]->operands[kInput] = graph::Reading(chain[i]->operands[kOutput]);
  }
  KeepInputs<Conv>(graph, *chain.back(), kept, dropped);
}

}  // namespace

void PruneChannels(graph::Graph& graph, int32_t granule) {
  const graph::Uses uses(graph);
  std::vector<std::vector<graph::Node*>> chains;
  for (graph::Node& node : graph.nodes) {
    chains.push_back(node.As<Int8Conv>() != nullptr ? ChainEndingAt<Int8Conv>(graph, uses, node)
                                                    : ChainEndingAt<FloatConv>(graph, uses, node));
  }
  for (const Chain chain : chains) {
    if (chain.empty()) continue;
    if (chain[0]->As<Int8Conv>() != nullptr) {
      Prune<Int8Conv>(graph, chain, DeadCodes(graph, chain), granule);
    } else if (const portable::ConvShape& shape = chain[0]->As<FloatConv>()->shape;
               shape.rows.output * shape.columns.output > 1) {
      // Looking at a dense layer's weights can take as long as many runs of it.
      Prune<FloatConv>(graph, chain, DeadValues(graph, chain), 2 * granule);
    }
  }
  RemoveDeadNodes(graph);
}

}  // namespace twite::passes
