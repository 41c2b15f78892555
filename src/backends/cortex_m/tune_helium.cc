#include <algorithm>
#include <array>

#include "backends/cortex_m/patterns.h"
#include "backends/cortex_m/tune.h"
#include "base/math.h"
#include "kernels/cortex_m/helium_conv.h"
#include "kernels/cortex_m/helium_layers.h"

namespace twite::cortex_m {
namespace {

using enum graph::ConvOperand;

// Weights in the layouts of kernels/cortex_m/helium_dot.h. Channels past the last are all zero.
class Packer {
 public:
  explicit Packer(std::span<const Channel> channels) : channels_(channels) {}

  SharedBytes ForDot(size_t depth, int32_t finish) && {
    for (size_t first = 0; first < channels_.size(); first += 4) {
      for (size_t step = 0; step < depth; step += kVectorBytes) {
        for (size_t i = 0; i < size_t{4} * kVectorBytes; ++i) {
          bytes_.push_back(At(first + i / kVectorBytes).weight(step + i % kVectorBytes));
        }
      }
      AddVector(first, 1, Bias);
      if (finish == kGeneral)
        AddVector(first, 1, [](const Channel& c) { return std::max(c.multiplier.shift, 0); });
      AddScales(first, 1);
    }
    return SharedBytes::Copy(std::as_bytes(std::span(bytes_)));
  }

  SharedBytes ForDepthwise(size_t taps) && {
    constexpr std::array<size_t, 4> kOrder = {0, 2, 1, 3};
    for (size_t first = 0; first < channels_.size(); first += kVectorBytes) {
      for (const size_t offset : kOrder) AddVector(first + offset, 4, Bias);
      for (size_t i = 0; i < (taps | 1) * kVectorBytes; ++i) {
        bytes_.push_back(At(first + i % kVectorBytes).weight(i / kVectorBytes));
      }
      for (const size_t offset : kOrder) AddScales(first + offset, 4);
    }
    return SharedBytes::Copy(std::as_bytes(std::span(bytes_)));
  }

 private:
  static int32_t Bias(const Channel& channel) { return channel.bias; }

  Channel At(size_t index) const { return index < channels_.size() ? channels_[index] : Channel(); }

  void AddVector(size_t first, size_t step, int32_t (*field)(const Channel&)) {
    for (size_t lane = 0; lane < 4; ++lane) {
      const int32_t word = field(At(first + lane * step));
      for (int shift = 0; shift < 32; shift += 8)
        bytes_.push_back(static_cast<int8_t>(word >> shift));
    }
  }

  void AddScales(size_t first, size_t step) {
    AddVector(first, step, [](const Channel& c) { return c.multiplier.mantissa; });
    AddVector(first, step, [](const Channel& c) { return std::min(c.multiplier.shift, 0); });
  }

  std::span<const Channel> channels_;
  std::vector<int8_t> bytes_;
};

void TuneDepthwise(graph::Graph& graph, graph::Node& node, const Convolution& conv) {
  const auto overflows = [](const Channel& channel) {
    return std::ranges::count(channel.filter, INT8_MIN) > 0;
  };
  if (conv.wide || conv.shape.filter_size() < 2 || !AllShiftRight(conv.channels) ||
      std::ranges::any_of(conv.channels, overflows))
    return;
  std::vector<Channel> lanes = conv.channels;
  while (kVectorBytes % conv.channels.size() == 0 && lanes.size() < kVectorBytes) {
    lanes.insert(lanes.end(), conv.channels.begin(), conv.channels.end());
  }
  conv.RewireAsDepthwise(graph, node, Packer(lanes).ForDepthwise(conv.shape.filter_size()));
  const graph::DeviceTraits traits = conv.Traits(0.8, 3);
  node.op = conv.relu() ? graph::MakeDeviceOp(HeliumDepthwise<kRelu>{conv.device_shape}, traits)
                        : graph::MakeDeviceOp(HeliumDepthwise<kSigned>{conv.device_shape}, traits);
}

template <int32_t kFinish, typename Output>
void InstallDense(graph::Graph& graph, graph::Node& node, const Convolution& conv) {
  const portable::ConvShape& shape = conv.shape;
  const int32_t window = RoundUp(shape.filter_size(), kVectorBytes);
  size_t scratch = conv.device_shape.pointwise() ? 0 : size_t{2} * window;
  if (shape.output_channels % 4 != 0)
    scratch += 2 * sizeof(Output) * RoundUp(shape.output_channels, 4);
  node.operands = {node.operands[kInput],
                   graph::Reading(graph.AddConstant(Packer(conv.channels).ForDot(window, kFinish))),
                   {},
                   graph::Writing(scratch > 0 ? graph.AddScratch(scratch) : graph::Value()),
                   node.operands[kOutput]};
  const double lone_pixel = shape.output_channels * (1 + 0.03 * window);
  node.op = graph::MakeDeviceOp(HeliumConv<kFinish, Output>{conv.device_shape, window},
                                conv.Traits(0.11, 5, 2, 2 * lone_pixel));
}

void TuneConvolution(graph::Graph& graph, graph::Node& node, const Convolution& conv) {
  if (graph::IsDepthwise(conv.shape)) return TuneDepthwise(graph, node, conv);
  if (conv.shape.groups != 1 || conv.shape.columns.dilation != 1 || conv.shape.rows.dilation != 1)
    return;
  const bool shifts_right = AllShiftRight(conv.channels);
  if (conv.wide) {
    (shifts_right ? InstallDense<kSigned, int16_t> : InstallDense<kGeneral, int16_t>)(graph, node,
                                                                                      conv);
  } else if (shifts_right) {
    (conv.relu() ? InstallDense<kRelu, int8_t> : InstallDense<kSigned, int8_t>)(graph, node, conv);
  } else {
    InstallDense<kGeneral, int8_t>(graph, node, conv);
  }
}

void TuneLstm(graph::Graph& graph, graph::Node& node, Recurrence&& lstm) {
  const PlainCell& cell = lstm.cell;
  if (!ShiftsRight(cell.kept) || !ShiftsRight(cell.admitted) || !ShiftsRight(cell.emitted)) return;
  const size_t units = lstm.shape.units;
  for (size_t row = 0; row < lstm.channels.size(); ++row)
    lstm.channels[row].multiplier = cell.recurrent[row / units];
  const size_t scratch = sizeof(int16_t) * lstm.channels.size() + kVectorBytes;
  node.op = graph::MakeDeviceOp(
      HeliumLstm{lstm.shape, cell},
      lstm.Rewire(graph, node, Packer(lstm.channels).ForDot(units, kGeneral), scratch, 0.14, 70));
}

// Only where 32 bits hold the sum.
template <typename Reducer>
void InstallSum(graph::Node& node, portable::ReduceShape shape, Reducer reducer) {
  if (shape.extent > 1 << 23 || shape.inner < 4) return;
  node.op = graph::MakeDeviceOp(HeliumSum<Reducer>{shape, reducer},
                                {.instructions = static_cast<double>(node.operands[0].count())});
}

void TuneSum(graph::Node& node) {
  if (const auto* sum = node.As<portable::Reduce<portable::QuantizedSum, int8_t>>()) {
    InstallSum(node, sum->shape, sum->reducer);
  } else if (const auto* pool = node.As<portable::Pool<portable::CodeAverage<int32_t>, int8_t>>()) {
    const auto [batch, rows, columns, channels] = pool->shape;
    const auto covers = [](const portable::Window& window) {
      return window.output == 1 && window.taps - window.pad >= window.input;
    };
    if (covers(rows) && covers(columns))
      InstallSum(node, {batch, rows.input * columns.input, channels}, pool->reducer);
  }
}

void TuneAddition(graph::Node& node, const AddShape& add) {
  node.op = graph::MakeDeviceOp(HeliumAdd{add}, AdditionTraits(add, 5));
}

}  // namespace

void TuneForHelium(graph::Graph& graph) {
  TuneNodes(graph, {TuneConvolution, TuneLstm, TuneAddition, TuneSum});
  TuneForDsp(graph);
}

}  // namespace twite::cortex_m
