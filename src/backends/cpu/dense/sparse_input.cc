#include "kernels/simd/sparse_input.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "backends/cpu/conv/blocks.h"
#include "backends/cpu/dense/tune_dense.h"
#include "backends/cpu/math/tune_math.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "base/math.h"
#include "graph/conv.h"
#include "graph/derived.h"

namespace twite::cpu {
namespace {

using enum graph::ConvOperand;
using portable::FloatConv;

// A smaller layer stays in the first-level cache.
constexpr size_t kMinWeightBytes = 32 << 10;

// Nothing if a weight is infinite or NaN, whose product with zero is not zero.
std::optional<SharedBytes> Pack(const graph::Graph& graph, const graph::Node& node,
                                const portable::ConvShape& shape, int32_t lanes) {
  const graph::LazyBytes weights = graph.Lazy(node.operands[kWeights]);
  const graph::LazyBytes bias = graph.Lazy(node.operands[kBias]);
  const int32_t units = shape.output_channels;
  const size_t rows = shape.input_channels + size_t{1};
  graph::Notes finite;
  const auto fill = [&](std::byte* out) {
    for (int32_t first = 0; first < units; first += lanes) {
      const Block block = {first, std::min(lanes, units - first)};
      auto* const panel = reinterpret_cast<uint32_t*>(out) + first * rows;
      if (!bias.empty()) std::copy_n(&bias.as<uint32_t>()[first], block.channels, panel);
      PackBlock({weights.data(), units, shape.input_channels}, block, lanes, panel + lanes);
    }
    finite = {std::ranges::all_of(weights.as<float>(), [](float x) { return std::isfinite(x); })};
  };
  SharedBytes packed = graph::Derive(graph::Recipe("sparse input", weights, bias, units, lanes),
                                     RoundUp(units, lanes) * rows * sizeof(float), fill, &finite);
  return finite == graph::Notes{1} ? std::optional(std::move(packed)) : std::nullopt;
}

struct SparseInputProgram {
  enum Operand { kVector, kPacked, kScratch, kResult };

  const simd::SparseInputKernels& kernels;
  FloatConv conv;

  void operator()(void* const* operands, ThreadPool* pool) const {
    const auto* const input = static_cast<const float*>(operands[kVector]);
    auto* const active = static_cast<int32_t*>(operands[kScratch]);
    const int32_t depth = conv.shape.input_channels;
    const int32_t units = conv.shape.output_channels;
    int32_t count = 0;
    for (int32_t i = 0; i < depth; ++i) {
      active[count] = i;
      count += input[i] != 0 ? 1 : 0;
    }
    ParallelFor(pool, DivideRoundingUp(units, kernels.panel_lanes), [&](int32_t panel, int) {
      const int32_t first = panel * kernels.panel_lanes;
      kernels.panel({input, active, count,
                     static_cast<const float*>(operands[kPacked]) + first * (depth + size_t{1}),
                     static_cast<float*>(operands[kResult]) + first, units - first,
                     conv.arithmetic.output});
    });
  }
};

}  // namespace

void TuneSparseInputLayers(graph::Graph& graph, Target target) {
  const auto& kernels = simd::KernelsFor<simd::SparseInputKernels>(target.isa);
  std::vector<bool> rectified(graph.buffers.size());
  for (graph::Node& node : graph.nodes) {
    const auto* conv = graph::ConvWithConstants<FloatConv>(graph, &node);
    if (conv == nullptr) continue;
    rectified[node.operands[kOutput].buffer] = conv->arithmetic.output.min == 0;
    const portable::ConvShape& shape = conv->shape;
    const size_t bytes = node.operands[kWeights].bytes();
    const int64_t units = shape.output_channels;
    if (!rectified[node.operands[kInput].buffer] || !shape.pointwise() || shape.groups != 1 ||
        shape.output_pixels() != 1 || bytes < kMinWeightBytes ||
        4 * RoundUp(units, kernels.panel_lanes) > 5 * units) {
      continue;
    }
    const std::optional<SharedBytes> packed = Pack(graph, node, shape, kernels.panel_lanes);
    if (!packed) continue;
    node.operands = {node.operands[kInput], graph::Reading(graph.AddConstant(*packed)),
                     graph::Writing(graph.AddScratch(shape.input_channels * sizeof(int32_t))),
                     node.operands[kOutput]};
    Replace(node,
            {Format("{} float dense, skipping zeros", simd::Name(target.isa)),
             node.op->multiply_accumulates(),
             StreamingThreads(static_cast<int64_t>(bytes), target) > 1},
            SparseInputProgram{kernels, *conv});
  }
}

}  // namespace twite::cpu
