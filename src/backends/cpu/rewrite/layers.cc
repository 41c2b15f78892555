#include <algorithm>
#include <cmath>

#include "backends/cpu/dense/hybrid.h"
#include "backends/cpu/dense/staged_bands.h"
#include "backends/cpu/rewrite/arithmetic.h"
#include "backends/cpu/rewrite/sweep.h"
#include "graph/conv.h"
#include "graph/derived.h"
#include "kernels/portable/hybrid.h"

namespace twite::cpu {
namespace {

using graph::Node;
using portable::FloatConv;
using portable::HybridConv;
using portable::Int8Conv;
using enum graph::ConvOperand;

// A convolution of any of the three kinds that the tiles run. They agree in their first operands.
struct Layer {
  Node* node = nullptr;
  Node* quantizer = nullptr;  // Before a hybrid one.
  portable::ConvShape shape = {};
  std::optional<portable::FloatRange> range;  // Unless it is int8.

  const graph::Operand& input() const { return (quantizer ? quantizer : node)->operands[kInput]; }
  graph::Operand& output() const { return node->operands.back(); }

  // Stores `shape` and `range`.
  void Update() const {
    if (const auto* int8 = node->As<Int8Conv>()) {
      node->SetKernel(Int8Conv{shape, int8->arithmetic});
    } else if (range && quantizer != nullptr) {
      node->SetKernel(HybridConv{shape, *range});
    } else if (range) {
      node->SetKernel(FloatConv{shape, {*range}});
    }
  }
};

// It has no node if `node` is not one with constant weights.
Layer AsLayer(const Sweep& sweep, Node* node) {
  if (!sweep.Visible(node)) return {};
  const graph::Graph& graph = sweep.graph();
  if (const auto* conv = graph::ConvWithConstants<FloatConv>(graph, node)) {
    return {node, nullptr, conv->shape, conv->arithmetic.output};
  }
  if (const auto* conv = graph::ConvWithConstants<Int8Conv>(graph, node)) {
    return {node, nullptr, conv->shape};
  }
  const auto* conv = graph::ConvWithConstants<HybridConv>(graph, node);
  Node* quantizer = conv ? sweep.PrivateProducer(node->operands[hybrid::kCodes]) : nullptr;
  return quantizer != nullptr ? Layer{node, quantizer, conv->shape, conv->range} : Layer();
}

// The float layer that makes `value` for it alone, and does not clamp it. The value may be a part
// of the layer's result, which starts with a multiple of `period` channels.
Layer OpenLayer(const Sweep& sweep, const graph::Value& value, int64_t period) {
  const graph::Uses::Nodes writers = sweep.uses().writers(value);
  const Layer layer = AsLayer(sweep, writers.size() == 1 ? writers[0] : nullptr);
  const bool open =
      layer.range && IsUnbounded(*layer.range) && sweep.SoleReader(layer.output()) != nullptr &&
      layer.shape.output_channels % period == 0 && value.offset % (period * sizeof(float)) == 0;
  return open ? layer : Layer();
}

// A constant in which each element of `old`, or each zero if that is absent, is combined with one
// of `by`. They are taken in turn, each for `run` elements.
template <typename Operation>
graph::Operand Combined(graph::Graph& graph, const graph::Value& old, const Shape& shape,
                        const graph::Value& by, size_t run = 1) {
  const graph::LazyBytes values = graph.Lazy(old);
  const graph::LazyBytes others = graph.Lazy(by);
  const size_t count = ElementCount(shape);
  const auto fill = [=](std::byte* out) {
    const std::span<const float> a = values.as<float>();
    const std::span<const float> b = others.as<float>();
    for (size_t first = 0; first < count; first += run) {
      const float other = b[first / run % b.size()];
      for (size_t i = first; i < first + run; ++i) {
        reinterpret_cast<float*>(out)[i] = Operation()(a.empty() ? 0 : a[i], other);
      }
    }
  };
  const graph::Recipe recipe(graph::KernelName(typeid(Operation)), values, others, run);
  return graph::Reading(graph.AddConstant({DataType::kFloat32, shape},
                                          graph::Defer(recipe, count * sizeof(float), fill)));
}

// Whether scaling the weights now is worth saving a pass over the output in each run.
bool ShouldScale(const graph::Graph& graph, const Layer& layer, const graph::Value& factors) {
  const auto moderate = [](float x) { return std::abs(x) > 1e-6F && std::abs(x) < 1e6F; };
  return (layer.quantizer != nullptr ||
          layer.shape.filter_size() <= int64_t{8} * layer.shape.output_pixels()) &&
         std::ranges::all_of(graph.Contents<float>(factors), moderate);
}

template <typename Operation>
void Fold(Sweep& sweep, Node& node) {
  constexpr bool kScales = std::is_same_v<Operation, portable::Multiply>;
  const auto* binary = node.As<FloatArithmetic<Operation>>();
  if (binary == nullptr) return;
  graph::Graph& graph = sweep.graph();
  const int own = graph.IsConstant(node.operands[0]) ? 1 : 0;
  const graph::Value value = node.operands[own];
  const graph::Value constant = node.operands[1 - own];
  const portable::BroadcastShape::Loop inner = binary->shape.loops[0];
  const bool by_channel = binary->shape.rank <= 2 && inner.extent == constant.count() &&
                          inner.a_stride == inner.b_stride;
  if (!graph.IsConstant(constant) || value.count() != node.operands[2].count() ||
      !(constant.count() == 1 || by_channel)) {
    return;
  }

  Layer layer = OpenLayer(sweep, value, constant.count());
  // A bias may also come after the sum of two layers, as in a recurrent cell.
  const Node* sum = kScales ? nullptr : sweep.PrivateProducer(value);
  if (AsPlain<portable::Add>(sum) != nullptr && IsUnbounded(binary->operation.range)) {
    for (const graph::Value& term : std::span(sum->operands).first(2)) {
      if (layer.node == nullptr && term.count() == value.count()) {
        layer = OpenLayer(sweep, term, constant.count());
      }
    }
  }
  if (layer.node == nullptr || (kScales && !ShouldScale(graph, layer, constant))) return;

  std::vector<graph::Operand>& operands = layer.node->operands;
  const Shape channels = {layer.shape.output_channels};
  operands[kBias] = Combined<Operation>(graph, operands[kBias], channels, constant);
  if (kScales) {
    graph::Operand& scaled = operands[layer.quantizer ? int{hybrid::kWeightScales} : kWeights];
    scaled = Combined<Operation>(graph, scaled, scaled.shape, constant,
                                 layer.quantizer ? 1 : layer.shape.filter_size());
  }
  layer.range = binary->operation.range;
  layer.Update();
  node = PlainCopy(node, value, node.operands[2]);
  sweep.Changed(*layer.node);
  sweep.Changed(node);
}

bool AreAlike(const graph::Graph& graph, const Layer& a, const Layer& b) {
  const auto same_constant = [&](graph::ConvOperand which) {
    const graph::Value& first = a.node->operands[which];
    const graph::Value& second = b.node->operands[which];
    return AreSame(first, second) ||
           (which != kWeights && std::ranges::equal(graph.Contents<std::byte>(first),
                                                    graph.Contents<std::byte>(second)));
  };
  const auto same_kernel = [&]<typename Conv>(const Conv* conv) {
    const Conv* other = b.node->As<Conv>();
    return conv != nullptr && other != nullptr &&
           std::ranges::equal(std::as_bytes(std::span(conv, 1)),
                              std::as_bytes(std::span(other, 1)));
  };
  return (same_kernel(a.node->As<FloatConv>()) || same_kernel(a.node->As<Int8Conv>()) ||
          same_kernel(a.node->As<HybridConv>())) &&
         same_constant(kWeights) && same_constant(kBias) && same_constant(kScales);
}

// The layers like `first` that read its buffer, in the order of what they read, if that is all
// neighbours.
std::vector<Layer> Turns(Sweep& sweep, const Layer& first) {
  const graph::Uses::Nodes readers = sweep.uses().readers(first.input());
  std::vector<Layer> turns;
  if (readers.size() < 2 || !sweep.Spend(readers.size())) return {};
  for (Node* reader : readers) {
    if (!sweep.Visible(reader)) continue;
    const bool quantizes = reader->As<portable::DynamicQuantize>() != nullptr;
    const Layer turn = AsLayer(sweep, quantizes ? sweep.SoleReader(reader->operands[1]) : reader);
    if (turn.node != nullptr && turn.node >= first.node &&
        sweep.Together(*first.node, *turn.node) && turn.input().buffer == first.input().buffer &&
        AreAlike(sweep.graph(), first, turn)) {
      turns.push_back(turn);
    }
  }
  std::ranges::sort(turns, {}, [](const Layer& turn) { return turn.input().offset; });
  const auto apart = [](const Layer& a, const Layer& b) {
    return a.input().offset + a.input().bytes() != b.input().offset;
  };
  if (std::ranges::adjacent_find(turns, apart) != turns.end()) return {};
  return turns;
}

}  // namespace

void FoldIntoLayer(Sweep& sweep, Node& node) {
  Fold<portable::Add>(sweep, node);
  Fold<portable::Multiply>(sweep, node);
}

void BatchDenseLayers(Sweep& sweep, Node& node) {
  Layer all = AsLayer(sweep, &node);
  if (all.node == nullptr || !all.shape.pointwise() || !sweep.Steady(all.input())) return;
  const std::vector<Layer> turns = Turns(sweep, all);
  const int64_t outputs = std::ssize(turns) * all.output().count();
  if (turns.size() < 2 || outputs > int64_t{1} << 24) return;

  graph::Graph& graph = sweep.graph();
  const auto rows = static_cast<int32_t>(turns.size()) * all.shape.output_pixels();
  const graph::Operand input =
      graph::Reading(turns[0].input().View({rows, all.shape.input_channels}));
  const graph::Value output = graph.AddTemporary(
      {all.output().element, {rows, all.shape.output_channels}, all.output().quantization});
  Node batched = node;
  all.node = &batched;
  all.shape.batch = rows;
  all.shape.rows = all.shape.columns = {1, 1, 1, 1, 1, 0};
  all.Update();
  batched.operands[kInput] = input;
  all.output() = graph::Writing(output);
  if (all.quantizer != nullptr) {
    Node quantizer = {nullptr, {input}, node.origin};
    quantizer.SetKernel(portable::DynamicQuantize{rows, all.shape.input_channels});
    for (const int which : {hybrid::kCodes, hybrid::kInputScales, hybrid::kZeroPoints}) {
      const graph::Value made = graph.AddTemporary(
          {node.operands[which].element, which == hybrid::kCodes ? input.shape : Shape{rows}});
      quantizer.operands.push_back(graph::Writing(made));
      batched.operands[which] = graph::Reading(made);
    }
    sweep.Before(node, std::move(quantizer));
  }
  sweep.Before(node, std::move(batched));
  int64_t done = 0;
  for (const Layer& turn : turns) {
    const graph::Value place = turn.output();
    *turn.node = PlainCopy(*turn.node, output.View(place.shape, done), place);
    sweep.Changed(*turn.node);
    done += place.count();
  }
}

}  // namespace twite::cpu
