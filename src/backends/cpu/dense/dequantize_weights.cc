#include "backends/cpu/dense/tune_dense.h"
#include "graph/derived.h"
#include "kernels/portable/hybrid.h"
#include "kernels/portable/matmul.h"

namespace twite::cpu {
namespace {

using portable::WeightOnlyArithmetic;

graph::Operand FloatConstant(graph::Graph& graph, const Shape& shape, graph::LazyBytes bytes) {
  return graph::Reading(graph.AddConstant({DataType::kFloat32, shape}, std::move(bytes)));
}

// Each `run` weights belong to the next channel, and the channels repeat.
graph::Operand Dequantize(graph::Graph& graph, const graph::Value& weights, int32_t zero_point,
                          const graph::Value& scales_and_biases, size_t run) {
  const graph::LazyBytes stored = graph.Lazy(weights);
  const graph::LazyBytes pairs = graph.Lazy(scales_and_biases);
  const auto fill = [=](std::byte* out) {
    const std::span<const int8_t> codes = stored.as<int8_t>();
    const std::span<const float> scales = pairs.as<float>();
    auto* const reals = reinterpret_cast<float*>(out);
    for (size_t first = 0; first < codes.size(); first += run) {
      const float scale = scales[first / run * 2 % scales.size()];
      for (size_t i = first; i < first + run; ++i)
        reals[i] = static_cast<float>(codes[i] - zero_point) * scale;
    }
  };
  return FloatConstant(graph, weights.shape,
                       graph::Defer(graph::Recipe("dequantize", stored, pairs, zero_point, run),
                                    stored.size() * sizeof(float), fill));
}

void DequantizeConv(graph::Graph& graph, graph::Node& node, portable::WeightOnlyConv conv) {
  enum { kInput, kWeights, kBias, kScales };
  std::vector<graph::Operand>& operands = node.operands;
  if (!graph.IsConstant(operands[kWeights]) || !graph.IsConstant(operands[kScales])) return;
  const std::span<const float> pairs = graph.Contents<float>(operands[kScales]);
  AlignedBytes bias(pairs.size_bytes() / 2);
  for (size_t i = 0; i < pairs.size() / 2; ++i) bias.as<float>()[i] = pairs[2 * i + 1];
  operands[kWeights] = Dequantize(graph, operands[kWeights], conv.arithmetic.weight_zero_point,
                                  operands[kScales], conv.shape.filter_size());
  operands[kBias] = FloatConstant(graph, {conv.shape.output_channels}, std::move(bias).Freeze());
  operands[kScales] = {};
  node.SetKernel(portable::FloatConv{conv.shape, {conv.arithmetic.output}});
}

// Its biases are zero.
void DequantizeMatMul(graph::Graph& graph, graph::Node& node,
                      portable::MatMul<WeightOnlyArithmetic> product) {
  enum { kLeft, kRight, kScales };
  std::vector<graph::Operand>& operands = node.operands;
  if (!graph.IsConstant(operands[kRight]) || !graph.IsConstant(operands[kScales])) return;
  operands[kRight] = Dequantize(graph, operands[kRight], product.arithmetic.weight_zero_point,
                                operands[kScales], product.shape.column_stride());
  operands[kScales] = {};
  node.SetKernel(portable::FloatMatMul{product.shape, {product.arithmetic.output}});
}

}  // namespace

void DequantizeWeights(graph::Graph& graph) {
  for (graph::Node& node : graph.nodes) {
    if (const auto* conv = node.As<portable::WeightOnlyConv>()) {
      DequantizeConv(graph, node, *conv);
    } else if (const auto* product = node.As<portable::MatMul<WeightOnlyArithmetic>>()) {
      DequantizeMatMul(graph, node, *product);
    }
  }
}

}  // namespace twite::cpu
