#include <algorithm>
#include <cstring>
#include <numeric>

#include "backends/cpu/conv/int8_headers.h"
#include "backends/cpu/recurrent/tune_recurrent.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "base/math.h"
#include "graph/conv.h"
#include "kernels/simd/dot/sequence.h"

namespace twite::cpu {
namespace {

using enum graph::ConvOperand;
using portable::Int8Conv;
using simd::kSequenceVectors;

// A larger layer goes to the tiles, which share it among threads.
constexpr int64_t kMaxMultiplies = 1 << 18;
// With these, every sum is exact in a float.
constexpr int32_t kMaxTaps = 96;
constexpr int32_t kMaxBias = 1 << 22;
constexpr int32_t kMaxShift = 4;

// The window along which the layer slides, if it is one for the kernel.
const portable::Window* SequenceOf(const graph::Graph& graph, const graph::Node& node,
                                   const Int8Conv& conv) {
  const portable::ConvShape& shape = conv.shape;
  const auto is_point = [](const portable::Window& window) {
    return window.input == 1 && portable::ConvShape::IsIdentity(window);
  };
  const portable::Window& window = is_point(shape.rows) ? shape.columns : shape.rows;
  const bool fits =
      graph::IsDepthwise(shape) && (is_point(shape.rows) || is_point(shape.columns)) &&
      shape.batch == 1 && shape.groups >= 16 && !graph::IsPadded(window) &&
      window.taps <= kMaxTaps && window.stride <= window.input && window.dilation <= window.input &&
      conv.MultiplyAccumulates() <= kMaxMultiplies && conv.arithmetic.weight_zero_point == 0 &&
      std::ranges::all_of(graph.Contents<int32_t>(node.operands[kBias]),
                          [](int32_t bias) { return bias > -kMaxBias && bias < kMaxBias; }) &&
      std::ranges::all_of(graph.Contents<portable::Multiplier>(node.operands[kScales]),
                          [](portable::Multiplier scale) { return scale.shift <= kMaxShift; });
  return fits ? &window : nullptr;
}

SharedBytes Pack(const graph::Graph& graph, const graph::Node& node, const Int8Conv& conv,
                 const simd::Int8Kernels& kernels) {
  const auto weights = graph.Contents<int8_t>(node.operands[kWeights]);
  const auto bias = graph.Contents<int32_t>(node.operands[kBias]);
  const auto multipliers = graph.Contents<portable::Multiplier>(node.operands[kScales]);
  const int32_t taps = conv.shape.filter_size();
  const int32_t zero = conv.arithmetic.input_zero_point + (kernels.unsigned_activations ? 128 : 0);
  const int32_t lanes = kernels.tiles.lanes;
  const int32_t width = kSequenceVectors * lanes;
  const size_t rows = simd::kInt8HeaderRows + DivideRoundingUp(taps, 4);
  AlignedBytes packed(RoundUp(conv.shape.groups, width) * rows * simd::kWordBytes);
  for (int32_t first = 0; first < conv.shape.groups; first += width) {
    int32_t* const block = packed.as<int32_t>() + first * rows;
    std::vector<portable::Multiplier> scales(width, kOne);
    for (int32_t lane = 0; lane < width; ++lane) {
      const size_t channel = first + simd::SequenceChannel(lane / lanes, lane % lanes);
      if (channel >= multipliers.size()) continue;
      const auto filter = weights.subspan(channel * taps, taps);
      scales[lane] = multipliers[channel];
      block[lane] = (bias.empty() ? 0 : bias[channel]) -
                    zero * std::accumulate(filter.begin(), filter.end(), 0);
      for (int32_t tap = 0; tap < taps; tap += 4) {
        std::memcpy(&block[(simd::kInt8HeaderRows + tap / 4) * width + lane], &filter[tap],
                    std::min(taps - tap, 4));
      }
    }
    kernels.write_scales(scales.data(), width, block);
  }
  return std::move(packed).Freeze();
}

}  // namespace

void TuneSequenceLayers(graph::Graph& graph, Target target) {
  const auto& kernels = simd::KernelsFor<simd::Int8Kernels>(target.isa);
  for (graph::Node& node : graph.nodes) {
    const auto* conv = graph::ConvWithConstants<Int8Conv>(graph, &node);
    const portable::Window* window = conv != nullptr ? SequenceOf(graph, node, *conv) : nullptr;
    if (window == nullptr) continue;
    const auto is_unsigned = [&](int which) {
      return node.operands[which].element == DataType::kUInt8;
    };
    const int32_t channels = conv->shape.groups;
    const simd::SequenceJob layer = {
        .positions = window->output,
        .channels = channels,
        .taps = window->taps,
        .position_step = window->stride * channels,
        .tap_step = window->dilation * channels,
        .input_flip =
            static_cast<uint8_t>(is_unsigned(kInput) != kernels.unsigned_activations ? 0x80 : 0),
        .int8 = MakeFinish(
            {.arithmetic = conv->arithmetic, .unsigned_output = is_unsigned(kOutput)}, kernels)};
    node.operands = {node.operands[kInput],
                     graph::Reading(graph.AddConstant(Pack(graph, node, *conv, kernels))),
                     node.operands[kOutput]};
    Replace(node,
            {Format("{} int8 sequence depthwise", simd::Name(target.isa)),
             conv->MultiplyAccumulates(), false, true},
            [layer, kernel = simd::KernelsFor<simd::SequenceKernels>(target.isa).depthwise](
                void* const* operands, ThreadPool* /*pool*/) {
              simd::SequenceJob job = layer;
              job.input = static_cast<const uint8_t*>(operands[0]);
              job.blocks = static_cast<const uint8_t*>(operands[1]);
              job.output = static_cast<uint8_t*>(operands[2]);
              kernel(job);
            });
  }
}

}  // namespace twite::cpu
