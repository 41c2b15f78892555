#include "ops/dense/hybrid.h"

#include "graph/movement.h"
#include "kernels/portable/hybrid.h"
#include "ops/dense/weights.h"
#include "ops/quantization.h"

namespace twite::ops {
namespace {

using enum DataType;

// With a smaller filter than this, quantising its input costs about what it saves.
constexpr int32_t kMinQuantizedFilter = 32;
// The dot instructions take four neighbouring codes, which a depthwise filter does not have.
constexpr int32_t kMinQuantizedRun = 8;

struct Quantized {
  Value codes;
  Value scales;
  Value zero_points;
};

Quantized QuantizeRows(graph::Builder& builder, const Value& input, int32_t rows, int32_t length) {
  Quantized result = {builder.Temporary({kInt8, input.shape}),
                      builder.Temporary({kFloat32, {rows}}), builder.Temporary({kInt32, {rows}})};
  builder.Call(portable::DynamicQuantize{rows, length}, input, result.codes, result.scales,
               result.zero_points);
  return result;
}

portable::WeightOnlyArithmetic WeightOnly(const DotProduct& dot) {
  return {WeightZeroPoint(dot.weights), RealRange(dot.activation)};
}

Value ScalesAndBiases(graph::Builder& builder, const DotProduct& dot) {
  const int32_t channels = dot.shape.output_channels;
  const Value scales = builder.Constant(ChannelScales(dot.weights, channels)).View({channels, 1});
  return dot.bias.present() ? graph::Concatenate(builder, {scales, dot.bias.View({channels, 1})}, 1)
                            : graph::Pad(builder, scales, {{0, 0}, {0, 1}});
}

}  // namespace

void LowerHybridConv(graph::Builder& builder, const DotProduct& dot) {
  portable::ConvShape shape = dot.shape;
  const int32_t run = shape.depth() * (shape.groups == 1 ? shape.columns.taps : 1);
  if (shape.filter_size() < kMinQuantizedFilter || run < kMinQuantizedRun ||
      WeightZeroPoint(dot.weights) != 0) {
    builder.Call(portable::WeightOnlyConv{shape, WeightOnly(dot)}, dot.input, dot.weights, Value(),
                 ScalesAndBiases(builder, dot), dot.output);
    return;
  }
  // Where each output reads one pixel, each pixel can have its own scale.
  if (shape.pointwise()) {
    shape.batch = shape.output_pixels();
    shape.rows = shape.columns = {1, 1, 1, 1, 1, 0};
  }
  const Quantized input =
      QuantizeRows(builder, dot.input, shape.batch,
                   shape.rows.input * shape.columns.input * shape.input_channels);
  builder.Call(portable::HybridConv{shape, RealRange(dot.activation)}, input.codes, dot.weights,
               dot.bias, builder.Constant(ChannelScales(dot.weights, shape.output_channels)),
               input.scales, input.zero_points, dot.output);
}

void LowerHybridMatMul(graph::Builder& builder, const portable::MatMulShape& shape,
                       const DotProduct& dot) {
  builder.Call(portable::MatMul<portable::WeightOnlyArithmetic>{shape, WeightOnly(dot)}, dot.input,
               dot.weights, ScalesAndBiases(builder, dot), dot.output);
}

void LowerBlockwiseDense(graph::Builder& builder, const DotProduct& dot, const Value& scales,
                         int32_t block_size) {
  const int32_t rows = dot.shape.output_pixels();
  const int32_t depth = dot.shape.input_channels;
  const int32_t units = dot.shape.output_channels;
  if (dot.input.element != kFloat32 || dot.output.element != kFloat32 ||
      dot.weights.element != kInt8) {
    Unsupported("blockwise scales need float32 activations, and weights of at most 8 bits");
  }
  Require(block_size > 0 && depth % block_size == 0,
          "the weights' rows of {} cannot be cut into blocks of {}", depth, block_size);
  const int32_t blocks = depth / block_size;
  Require(scales.count() == int64_t{units} * blocks,
          "the weights have {} scales; they need {} for each of {} units", scales.count(), blocks,
          units);
  Require(!dot.bias.present() || (dot.bias.element == kFloat32 && dot.bias.count() == units),
          "the bias is {}; it must be float32[{}]", dot.bias, units);
  const Quantized input = QuantizeRows(builder, dot.input, rows, depth);
  builder.Call(portable::BlockwiseDense{rows, units, blocks, block_size, RealRange(dot.activation)},
               input.codes, dot.weights, dot.bias, scales, input.scales, input.zero_points,
               dot.output);
}

}  // namespace twite::ops
