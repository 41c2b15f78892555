#include <algorithm>

#include "backends/cortex_m/dsp_packing.h"
#include "backends/cortex_m/tune.h"
#include "backends/device_op.h"
#include "base/math.h"
#include "kernels/cortex_m/dsp_conv.h"
#include "passes/passes.h"

namespace twite::cortex_m {
namespace {

using enum graph::ConvOperand;
using WideningConv = portable::Conv<portable::IntegerArithmetic<int8_t, int32_t, int16_t>>;

struct Convolution {
  portable::ConvShape shape;
  portable::Int8Arithmetic arithmetic;
  std::vector<Channel> channels;

  DspConvShape device_shape() const {
    return {shape.rows,
            shape.columns,
            shape.input_channels,
            shape.output_channels,
            arithmetic.input_zero_point,
            arithmetic.output};
  }
  bool relu() const { return arithmetic.output.min >= arithmetic.output.zero_point; }

  // Both kernels read an image first and write one fifth.
  graph::DeviceTraits Traits(double per_product, double per_output, double per_call) const {
    const double outputs = static_cast<double>(shape.output_pixels()) * shape.output_channels;
    return {.images = 0b10001,
            .rows = shape.rows,
            .instructions = outputs * (per_product * shape.filter_size() + per_output),
            .call_instructions = per_call};
  }
};

void TuneDepthwise(graph::Graph& graph, graph::Node& node, const Convolution& conv) {
  const int32_t taps = conv.shape.filter_size();
  const std::vector<int8_t> padding(conv.shape.input_channels,
                                    static_cast<int8_t>(conv.arithmetic.input_zero_point));
  const bool padded = graph::IsPadded(conv.shape.rows) || graph::IsPadded(conv.shape.columns);
  node.operands = {
      node.operands[kInput],
      graph::Reading(graph.AddConstant(PackForDepthwise(conv.channels, taps))),
      graph::Reading(padded
                         ? graph.AddConstant(SharedBytes::Copy(std::as_bytes(std::span(padding))))
                         : graph::Value()),
      graph::Writing(graph.AddScratch(sizeof(uint32_t) * (taps + 1))), node.operands[kOutput]};
  const graph::DeviceTraits traits = conv.Traits(1.9, 10, 60);
  node.op = conv.relu() ? graph::MakeDeviceOp(DspDepthwise<kRelu>{conv.device_shape()}, traits)
                        : graph::MakeDeviceOp(DspDepthwise<kSigned>{conv.device_shape()}, traits);
}

void TuneDense(graph::Graph& graph, graph::Node& node, const Convolution& conv) {
  const portable::ConvShape& shape = conv.shape;
  const int32_t runs = shape.columns.dilation > 1 ? shape.columns.taps : 1;
  const int32_t run_bytes = shape.columns.taps / runs * shape.input_channels;
  const int32_t run_steps = DivideRoundingUp(run_bytes, 4);
  const bool wide = node.operands[kOutput].element == DataType::kInt16;
  const bool raw = wide || shape.output_channels % 2 != 0 || !AllShiftRight(conv.channels);

  graph::Value scales;
  if (raw) {
    std::vector<portable::Multiplier> multipliers;
    for (const Channel& channel : conv.channels) multipliers.push_back(channel.multiplier);
    scales = graph.AddConstant(SharedBytes::Copy(std::as_bytes(std::span(multipliers))));
  }
  const size_t pixels = shape.output_pixels() >= kDotPixels ? kDotPixels : 1;
  const size_t pairs_of_words =
      static_cast<size_t>(shape.rows.taps) * runs * run_steps + (raw ? kRawPairs : 0);
  node.operands = {node.operands[kInput],
                   graph::Reading(graph.AddConstant(
                       PackForDot(conv.channels, shape.rows.taps * runs, run_bytes, !raw))),
                   graph::Reading(scales),
                   graph::Writing(graph.AddScratch(2 * sizeof(uint32_t) * pixels * pairs_of_words)),
                   node.operands[kOutput]};

  // A band's last pixels may not make three, and then go one by one at half as much again.
  const double lone_pixel = 0.4 * shape.output_channels * shape.filter_size();
  const graph::DeviceTraits traits = conv.Traits(
      0.85, raw ? 25 : 8, 60 + (shape.columns.output % kDotPixels != 0 ? lone_pixel : 0));
  const auto make = [&]<typename Kernel>() {
    return graph::MakeDeviceOp(Kernel{conv.device_shape(), runs, run_steps}, traits);
  };
  if (wide) {
    node.op = make.operator()<DspConv<kRaw, int16_t>>();
  } else if (raw) {
    node.op = make.operator()<DspConv<kRaw, int8_t>>();
  } else {
    node.op = conv.relu() ? make.operator()<DspConv<kRelu, int8_t>>()
                          : make.operator()<DspConv<kSigned, int8_t>>();
  }
}

template <typename Conv>
void TuneConvolution(graph::Graph& graph, graph::Node& node) {
  const Conv* original = graph::ConvWithConstants<Conv>(graph, &node);
  if (original == nullptr || original->arithmetic.weight_zero_point != 0) return;
  Convolution conv = {original->shape,
                      {original->arithmetic.input_zero_point, 0, original->arithmetic.output}};
  portable::ConvShape& shape = conv.shape;
  if (shape.batch > 1 && shape.pointwise()) {
    shape.rows.input = shape.rows.output = shape.batch * shape.rows.output;
    shape.batch = 1;
  }
  if (shape.batch != 1 || shape.output_pixels() == 0 || shape.filter_size() == 0) return;
  conv.channels = Channels(graph, node, conv.arithmetic);
  if (shape.groups == 1) {
    TuneDense(graph, node, conv);
  } else if (graph::IsDepthwise(shape) && shape.groups % 4 == 0 && AllShiftRight(conv.channels) &&
             std::is_same_v<Conv, portable::Int8Conv>) {
    TuneDepthwise(graph, node, conv);
  }
}

}  // namespace

void TuneForDsp(graph::Graph& graph) {
  passes::PruneChannels(graph, 4);
  for (graph::Node& node : graph.nodes) {
    TuneConvolution<portable::Int8Conv>(graph, node);
    TuneConvolution<WideningConv>(graph, node);
  }
  passes::RemoveDeadNodes(graph);
}

}  // namespace twite::cortex_m
