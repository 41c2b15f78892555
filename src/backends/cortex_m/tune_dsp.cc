#include <algorithm>

#include "backends/cortex_m/dsp_packing.h"
#include "backends/cortex_m/patterns.h"
#include "backends/cortex_m/tune.h"
#include "base/math.h"
#include "kernels/cortex_m/dsp_conv.h"
#include "kernels/cortex_m/dsp_layers.h"
#include "passes/passes.h"

namespace twite::cortex_m {
namespace {

using enum graph::ConvOperand;

constexpr size_t kStepBytes = 2 * sizeof(uint32_t);

void TuneDepthwise(graph::Graph& graph, graph::Node& node, const Convolution& conv) {
  conv.RewireAsDepthwise(graph, node, PackForDepthwise(conv.channels, conv.shape.filter_size()));
  const graph::DeviceTraits traits = conv.Traits(1.9, 10);
  node.op = conv.relu() ? graph::MakeDeviceOp(DspDepthwise<kRelu>{conv.device_shape}, traits)
                        : graph::MakeDeviceOp(DspDepthwise<kSigned>{conv.device_shape}, traits);
}

// A long vector that meets few channels is not worth widening into twice its size of RAM.
bool IsNarrowDense(const Convolution& conv) {
  const portable::ConvShape& shape = conv.shape;
  return shape.pointwise() && shape.output_pixels() == 1 && shape.input_channels > 256 &&
         shape.input_channels >= 4 * shape.output_channels;
}

template <int32_t kFinish, typename Output>
void InstallDense(graph::Graph& graph, graph::Node& node, const Convolution& conv) {
  constexpr bool kRescalesAfter = kFinish == kGeneral;
  const portable::ConvShape& shape = conv.shape;
  const int32_t runs = shape.columns.dilation > 1 ? shape.columns.taps : 1;
  const int32_t run_bytes = shape.columns.taps / runs * shape.input_channels;
  const int32_t run_steps = DivideRoundingUp(run_bytes, 4);
  const size_t pixels = shape.output_pixels() >= kDotPixels ? kDotPixels : 1;
  const size_t steps =
      IsNarrowDense(conv) ? 0 : static_cast<size_t>(shape.rows.taps) * runs * run_steps;
  const size_t scratch = kStepBytes * pixels * (steps + (kRescalesAfter ? kRawPairs : 0));

  graph::Value scales;
  if (kRescalesAfter) {
    std::vector<portable::Multiplier> multipliers;
    multipliers.reserve(conv.channels.size());
    for (const Channel& channel : conv.channels) multipliers.push_back(channel.multiplier);
    scales = graph.AddConstant(SharedBytes::Copy(std::as_bytes(std::span(multipliers))));
  }
  node.operands = {node.operands[kInput],
                   graph::Reading(graph.AddConstant(PackForDot(
                       conv.channels, shape.rows.taps * runs, run_bytes, !kRescalesAfter))),
                   graph::Reading(scales),
                   graph::Writing(scratch > 0 ? graph.AddScratch(scratch) : graph::Value()),
                   node.operands[kOutput]};

  const double lone_pixel = 0.4 * shape.output_channels * shape.filter_size();
  const graph::DeviceTraits traits =
      conv.Traits(0.85, kRescalesAfter ? 25 : 8, kDotPixels, lone_pixel);
  node.op = IsNarrowDense(conv)
                ? graph::MakeDeviceOp(DspNarrowDense<kFinish, Output>{conv.device_shape}, traits)
                : graph::MakeDeviceOp(DspConv<kFinish, Output>{conv.device_shape, runs, run_steps},
                                      traits);
}

void TuneConvolution(graph::Graph& graph, graph::Node& node, const Convolution& conv) {
  const bool rescales_in_assembly = !conv.wide && AllShiftRight(conv.channels);
  if (conv.shape.groups != 1) {
    if (graph::IsDepthwise(conv.shape) && conv.shape.groups % 4 == 0 && rescales_in_assembly)
      TuneDepthwise(graph, node, conv);
  } else if (conv.wide) {
    InstallDense<kGeneral, int16_t>(graph, node, conv);
  } else if (!rescales_in_assembly || conv.shape.output_channels % 2 != 0) {
    InstallDense<kGeneral, int8_t>(graph, node, conv);
  } else if (conv.relu()) {
    InstallDense<kRelu, int8_t>(graph, node, conv);
  } else {
    InstallDense<kSigned, int8_t>(graph, node, conv);
  }
}

void TuneLstm(graph::Graph& graph, graph::Node& node, Recurrence&& lstm) {
  const int32_t units = lstm.shape.units;
  const size_t scratch =
      kStepBytes * DivideRoundingUp(units, 4) + sizeof(int32_t) * lstm.channels.size();
  node.op = graph::MakeDeviceOp(
      DspLstm{lstm.shape, lstm.cell},
      lstm.Rewire(graph, node, PackForDot(lstm.channels, 1, units, false), scratch, 1.3, 250));
}

void TuneAddition(graph::Node& node, const AddShape& add) {
  node.op = graph::MakeDeviceOp(DspAdd{add}, AdditionTraits(add, 17));
}

}  // namespace

void TuneForDsp(graph::Graph& graph) {
  TuneNodes(graph, {TuneConvolution, TuneLstm, TuneAddition});
  passes::RemoveDeadNodes(graph);
}

}  // namespace twite::cortex_m
