// Training with weight decay leaves channels whose output is the same for every input: in some
// published networks, half of them. Interval arithmetic finds those exactly.
#include <algorithm>
#include <optional>

#include "base/math.h"
#include "graph/conv.h"
#include "graph/derived.h"
#include "graph/uses.h"
#include "passes/passes.h"
#include "passes/sum_range.h"

namespace twite::passes {
namespace {

using portable::Int8Conv;

using enum graph::ConvOperand;

std::vector<int32_t> Biases(const graph::Graph& graph, const graph::Node& node) {
  const auto given = graph.Contents<int32_t>(node.operands[kBias]);
  std::vector<int32_t> biases(given.begin(), given.end());
  biases.resize(node.As<Int8Conv>()->shape.output_channels);
  return biases;
}

std::span<const int8_t> Filter(const graph::Graph& graph, const graph::Node& node, size_t channel) {
  const size_t size = node.As<Int8Conv>()->shape.filter_size();
  return graph.Contents<int8_t>(node.operands[kWeights]).subspan(channel * size, size);
}

bool IsPadded(const portable::ConvShape& shape) {
  return graph::IsPadded(shape.rows) || graph::IsPadded(shape.columns);
}

// A dense convolution, any depthwise ones, and another dense one, with nothing else reading between
// them. The channels that pass along it can be renumbered freely.
std::vector<graph::Node*> ChainEndingAt(const graph::Graph& graph, const graph::Uses& uses,
                                        graph::Node& last) {
  const Int8Conv* conv = graph::ConvWithConstants<Int8Conv>(graph, &last);
  if (conv == nullptr || conv->shape.groups != 1) return {};
  const int32_t channels = conv->shape.input_channels;
  for (std::vector<graph::Node*> chain = {&last};;) {
    graph::Node* producer = uses.PrivateProducer(chain.back()->operands[kInput]);
    conv = graph::ConvWithConstants<Int8Conv>(graph, producer);
    if (conv == nullptr || conv->shape.output_channels != channels) return {};
    chain.push_back(producer);
    if (conv->shape.groups == 1) return {chain.rbegin(), chain.rend()};
    if (conv->shape.groups != channels || conv->shape.depth() != 1) return {};
  }
}

// For each channel, the code that reaches the end of the chain if that is always the same.
std::vector<std::optional<int32_t>> FindConstantCodes(const graph::Graph& graph,
                                                      std::span<graph::Node* const> chain) {
  std::vector<std::optional<int32_t>> codes(chain.back()->As<Int8Conv>()->shape.input_channels);
  for (const graph::Node* node : chain.first(chain.size() - 1)) {
    const Int8Conv& conv = *node->As<Int8Conv>();
    const std::vector<int32_t> biases = Biases(graph, *node);
    const auto multipliers = graph.Contents<portable::Multiplier>(node->operands[kScales]);
    for (size_t channel = 0; channel < codes.size(); ++channel) {
      CodeRange input;
      if (const std::optional<int32_t> code = codes[channel]) {
        const int32_t padding = IsPadded(conv.shape) ? conv.arithmetic.input_zero_point : *code;
        input = {std::min(*code, padding), std::max(*code, padding)};
      }
      codes[channel] = ConstantCode(conv.arithmetic, Filter(graph, *node, channel), biases[channel],
                                    multipliers[channel], input);
    }
  }
  return codes;
}

std::vector<std::optional<int32_t>> ConstantCodes(const graph::Graph& graph,
                                                  std::span<graph::Node* const> chain) {
  constexpr int32_t kVaries = INT8_MAX + 1;
  graph::Recipe recipe("constant channels");
  for (const graph::Node* node : chain.first(chain.size() - 1)) {
    const Int8Conv& conv = *node->As<Int8Conv>();
    recipe.Add(conv.arithmetic, IsPadded(conv.shape));
    for (const graph::ConvOperand which : {kWeights, kBias, kScales})
      recipe.Add(graph.Lazy(node->operands[which]));
  }
  const size_t channels = chain.back()->As<Int8Conv>()->shape.input_channels;
  const graph::Notes notes = graph::Analyze(recipe, {channels, INT8_MIN, kVaries}, [&] {
    graph::Notes found;
    for (const std::optional<int32_t> code : FindConstantCodes(graph, chain))
      found.push_back(code.value_or(kVaries));
    return found;
  });
  std::vector<std::optional<int32_t>> codes(channels);
  for (size_t i = 0; i < channels; ++i) {
    if (notes[i] != kVaries) codes[i] = notes[i];
  }
  return codes;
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

void KeepOutputs(graph::Graph& graph, graph::Node& node, const std::vector<int32_t>& kept) {
  Int8Conv conv = *node.As<Int8Conv>();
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

// What the dropped channels added to each sum moves into the bias.
void KeepInputs(graph::Graph& graph, graph::Node& node, const std::vector<int32_t>& kept,
                const std::vector<std::optional<int32_t>>& dropped) {
  Int8Conv conv = *node.As<Int8Conv>();
  const graph::LazyBytes weights = graph.Lazy(node.operands[kWeights]);
  const graph::LazyBytes given = graph.Lazy(node.operands[kBias]);
  std::vector<int32_t> codes;
  codes.reserve(dropped.size());
  for (const std::optional<int32_t> code : dropped)
    codes.push_back(code.value_or(conv.arithmetic.input_zero_point));
  const size_t outputs = conv.shape.output_channels;
  const auto fill = [=, arithmetic = conv.arithmetic](std::byte* out) {
    std::ranges::copy(given.span(), out);
    auto* const biases = reinterpret_cast<uint32_t*>(out);
    const int8_t* row = weights.as<int8_t>().data();
    const size_t taps = weights.size() / outputs / codes.size();
    // Most dead channels are at zero, and add nothing.
    std::vector<std::pair<size_t, int32_t>> terms;
    for (size_t input = 0; input < codes.size(); ++input) {
      const int32_t term = codes[input] - arithmetic.input_zero_point;
      if (term != 0) terms.emplace_back(input, term);
    }
    for (size_t tap = 0; tap < outputs * taps; ++tap, row += codes.size()) {
      uint32_t sum = 0;
      for (const auto& [input, term] : terms)
        sum += term * (row[input] - arithmetic.weight_zero_point);
      biases[tap / taps] += sum;
    }
  };
  const graph::Recipe recipe("dropped inputs", weights, given, codes, conv.arithmetic);
  node.operands[kBias] =
      graph::Reading(graph.AddConstant({DataType::kInt32, {conv.shape.output_channels}},
                                       graph::Defer(recipe, outputs * sizeof(int32_t), fill)));
  Select(graph, node.operands[kWeights], dropped.size(), 1, kept);
  conv.shape.input_channels = static_cast<int32_t>(kept.size());
  node.SetKernel(conv);
}

void Prune(graph::Graph& graph, std::span<graph::Node* const> chain, int32_t granule) {
  const Int8Conv& last = *chain.back()->As<Int8Conv>();
  std::vector<std::optional<int32_t>> dropped = ConstantCodes(graph, chain);
  int32_t needed = 0;
  for (std::optional<int32_t>& code : dropped) {
    // Beside padding, only a zero adds the same to every sum.
    if (IsPadded(last.shape) && code != last.arithmetic.input_zero_point) code.reset();
    needed += code ? 0 : 1;
  }
  int32_t spare = RoundUp(std::max(needed, 1), granule) - needed;
  if (needed + spare >= last.shape.input_channels) return;

  std::vector<int32_t> kept;
  for (int32_t channel = 0; channel < std::ssize(dropped); ++channel) {
    if (dropped[channel] && spare-- > 0) dropped[channel].reset();
    if (!dropped[channel]) kept.push_back(channel);
  }
  for (size_t i = 0; i + 1 < chain.size(); ++i) {
    KeepOutputs(graph, *chain[i], kept);
    chain[i + 1]->operands[kInput] = graph::Reading(chain[i]->operands[kOutput]);
  }
  KeepInputs(graph, *chain.back(), kept, dropped);
}

}  // namespace

void PruneChannels(graph::Graph& graph, int32_t granule) {
  const graph::Uses uses(graph);
  std::vector<std::vector<graph::Node*>> chains;
  for (graph::Node& node : graph.nodes) chains.push_back(ChainEndingAt(graph, uses, node));
  for (const std::vector<graph::Node*>& chain : chains) {
    if (!chain.empty()) Prune(graph, chain, granule);
  }
  RemoveDeadNodes(graph);
}

}  // namespace twite::passes
