#include "backends/cortex_m/patterns.h"

#include "kernels/portable/elementwise.h"
#include "passes/passes.h"

namespace twite::cortex_m {
namespace {

template <typename Output>
std::optional<Convolution> AsConvolutionTo(const graph::Graph& graph, const graph::Node& node) {
  using Conv = portable::Conv<portable::IntegerArithmetic<int8_t, int32_t, Output>>;
  const Conv* conv = graph::ConvWithConstants<Conv>(graph, &node);
  if (conv == nullptr || conv->arithmetic.weight_zero_point != 0) return std::nullopt;
  portable::ConvShape shape = conv->shape;
  if (shape.batch > 1 && shape.pointwise()) {
    shape.rows.input = shape.rows.output = shape.batch * shape.rows.output;
    shape.batch = 1;
  }
  if (shape.batch != 1 || shape.output_pixels() == 0 || shape.filter_size() == 0)
    return std::nullopt;
  const portable::Int8Arithmetic arithmetic = {conv->arithmetic.input_zero_point, 0,
                                               conv->arithmetic.output};
  return Convolution{shape,
                     {shape.rows, shape.columns, shape.input_channels, shape.output_channels,
                      arithmetic.input_zero_point, arithmetic.output},
                     Channels(graph, node, arithmetic),
                     sizeof(Output) > 1};
}

// The operands of portable::Lstm that a plain one has.
enum LstmOperand {
  kProjected,
  kRecurrentWeights,
  kOffsets,
  kTable,
  kState = 9,
  kMemory,
  kSequence = 13
};

}  // namespace

graph::DeviceTraits Convolution::Traits(double per_product, double per_output, int32_t tile_pixels,
                                        double lone_pixel) const {
  const double outputs = static_cast<double>(shape.output_pixels()) * shape.output_channels;
  return {.images = 0b10001,
          .rows = shape.rows,
          .instructions = outputs * (per_product * shape.filter_size() + per_output),
          .call_instructions = shape.groups > 1 ? 90 + 4.0 * shape.filter_size() : 70,
          .tile_rows = shape.columns.output % tile_pixels == 0 ? 1 : tile_pixels,
          .leftover_instructions = lone_pixel * (tile_pixels - 1) / 2};
}

void Convolution::RewireAsDepthwise(graph::Graph& graph, graph::Node& node,
                                    SharedBytes weights) const {
  graph::Value padding;
  if (graph::IsPadded(shape.rows) || graph::IsPadded(shape.columns)) {
    const std::vector<int8_t> pixel(shape.input_channels,
                                    static_cast<int8_t>(device_shape.input_zero_point));
    padding = graph.AddConstant(SharedBytes::Copy(std::as_bytes(std::span(pixel))));
  }
  node.operands = {
      node.operands[graph::kInput], graph::Reading(graph.AddConstant(std::move(weights))),
      graph::Reading(padding),
      graph::Writing(graph.AddScratch(2 * sizeof(uint32_t) * (shape.filter_size() + 1))),
      node.operands[graph::kOutput]};
}

std::optional<Convolution> AsConvolution(const graph::Graph& graph, const graph::Node& node) {
  std::optional<Convolution> conv = AsConvolutionTo<int8_t>(graph, node);
  return conv ? conv : AsConvolutionTo<int16_t>(graph, node);
}

std::optional<Recurrence> AsRecurrence(const graph::Graph& graph, const graph::Node& node) {
  const auto* lstm = node.As<portable::Lstm<PlainCell>>();
  if (lstm == nullptr) return std::nullopt;
  const portable::RecurrentShape& shape = lstm->shape;
  const graph::Value& offset_values = node.operands[kOffsets];
  if (shape.batch != 1 || shape.backward != 0 || shape.diagonal != 0 ||
      shape.outputs != shape.units || lstm->gates != portable::kLstmGates ||
      !graph.IsConstant(node.operands[kRecurrentWeights]) ||
      (offset_values.present() && !graph.IsConstant(offset_values))) {
    return std::nullopt;
  }
  Recurrence recurrence = {shape, lstm->cell};
  const auto weights = graph.Contents<int8_t>(node.operands[kRecurrentWeights]);
  const auto offsets = graph.Contents<int32_t>(offset_values);
  for (size_t row = 0; row < static_cast<size_t>(shape.units) * portable::kLstmGates; ++row) {
    recurrence.channels.push_back(
        {weights.subspan(row * shape.units, shape.units), offsets.empty() ? 0 : offsets[row]});
  }
  return recurrence;
}

graph::DeviceTraits Recurrence::Rewire(graph::Graph& graph, graph::Node& node, SharedBytes weights,
                                       size_t scratch_bytes, double per_product,
                                       double per_unit) const {
  const std::vector<graph::Operand> old = std::move(node.operands);
  node.operands = {old[kProjected], graph::Reading(graph.AddConstant(std::move(weights))),
                   old[kTable],     old[kState],
                   old[kMemory],    graph::Writing(graph.AddScratch(scratch_bytes)),
                   old[kSequence]};
  const double units = static_cast<double>(shape.steps()) * shape.units;
  return {.images = 0b1000001,
          .rows = shape.rows,
          .ordered = true,
          .instructions = units * (per_product * static_cast<double>(channels.size()) + per_unit)};
}

std::optional<AddShape> AsAddition(graph::Node& node) {
  const auto* binary = node.As<portable::Binary<portable::QuantizedAdd, int8_t>>();
  if (binary == nullptr || binary->shape.rank != 1) return std::nullopt;
  const auto [count, a_stride, b_stride] = binary->shape.loops[0];
  const portable::QuantizedAdd& add = binary->operation;
  const auto halves = [](const portable::Alignment& side) {
    return side.multiplier.mantissa == 1 << 30 && side.multiplier.shift == 0;
  };
  const bool swapped = !halves(add.a);
  const portable::Alignment& larger = swapped ? add.b : add.a;
  const portable::Alignment& smaller = swapped ? add.a : add.b;
  if (a_stride != 1 || b_stride != 1 || add.b_sign != 1 || !halves(larger) ||
      larger.headroom != kAddHeadroom || !(halves(smaller) || ShiftsRight(smaller.multiplier)) ||
      !ShiftsRight(add.multiplier)) {
    return std::nullopt;
  }
  if (swapped) std::swap(node.operands[0], node.operands[1]);
  return AddShape{count,          larger.zero_point, smaller.zero_point, smaller.multiplier,
                  add.multiplier, add.output};
}

graph::DeviceTraits AdditionTraits(const AddShape& add, double per_element) {
  return {.images = 0b111,
          .in_place = true,
          .instructions = per_element * add.count,
          .call_instructions = 50};
}

void TuneNodes(graph::Graph& graph, const Extension& extension) {
  passes::PruneChannels(graph, 4);
  for (graph::Node& node : graph.nodes) {
    if (const auto conv = AsConvolution(graph, node)) {
      extension.convolution(graph, node, *conv);
    } else if (auto lstm = AsRecurrence(graph, node)) {
      extension.recurrence(graph, node, *std::move(lstm));
    } else if (const auto add = AsAddition(node)) {
      extension.addition(node, *add);
    } else if (extension.other != nullptr) {
      extension.other(node);
    }
  }
}

}  // namespace twite::cortex_m
