// FULLY_CONNECTED.
#include "graph/movement.h"
#include "ops/dense/dot_product.h"
#include "ops/dense/hybrid.h"
#include "ops/dense/weights.h"
#include "ops/math/elementwise.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

// Shuffled weights are int8 codes in a uint8 tensor, in tiles of 4 units by 16 inputs.
Value Unshuffle(const Context& context) {
  Value weights = context.RawInput(1);
  const int32_t units = weights.dim(0);
  const int32_t depth = weights.dim(1);
  Require(
      weights.element == kUInt8 && weights.zero_point() == 128 && units % 4 == 0 && depth % 16 == 0,
      "shuffled weights must be uint8 tiles of 4 by 16 with zero point 128, but they are {}",
      weights);
  weights.element = kInt8;
  weights.quantization.zero_points.assign(weights.quantization.scales.size(), 0);
  const Value tiles = weights.View({units / 4, depth / 16, 4, 16});
  return graph::Transpose(context.builder(), tiles, {0, 2, 1, 3}).View({units, depth});
}

void LowerFullyConnected(const Context& context) {
  const auto options = context.options<tflite::FullyConnectedOptions>();
  const Value input = context.Input(0);
  Value weights = Weights(context, 1, input, 2, 0);
  // Their second output is the reference kernel's workspace, which nothing reads.
  if (options.weights_format != tflite::WeightsFormat::kDefault) weights = Unshuffle(context);
  const int32_t units = weights.dim(0);
  const int32_t depth = weights.dim(1);

  Shape shape = input.shape;
  if (options.keep_num_dims || depth == 0) {
    Require(input.rank() > 0 && input.dim(-1) == depth,
            "the weights expect a last dimension of {}, but the input is {}", depth, input.shape);
    shape.pop_back();
  } else {
    Require(input.count() % depth == 0, "the weights expect rows of {} values, but the input is {}",
            depth, input.shape);
    shape = {static_cast<int32_t>(input.count() / depth)};
  }
  const auto rows = static_cast<int32_t>(ElementCount(shape));
  if (!options.keep_num_dims) shape = {rows};
  shape.push_back(units);

  const DotProduct dot = {.shape = DenseShape(rows, depth, units),
                          .input = input,
                          .weights = weights,
                          .bias = Bias(context, 2),
                          .output = context.NewOutput(0, shape),
                          .activation = options.fused_activation_function,
                          .absent_bias = options.quantized_bias_type};
  if (const auto& blockwise = context.file_input(1).blockwise) {
    if (blockwise->zero_points >= 0) Unsupported("the weights' blocks have zero points");
    const Value scales = Cast(context.builder(), context.Tensor(blockwise->scales), kFloat32);
    LowerBlockwiseDense(context.builder(), dot, scales, blockwise->block_size);
  } else {
    LowerDotProduct(context.builder(), dot);
  }
  // Of the reference's dense kernels only the hybrid one applies a fused tanh.
  if (dot.activation == tflite::Activation::kTanh && input.element == kFloat32 &&
      context.file_input(1).quantized()) {
    context.SetOutput(0, Apply(context.builder(), UnaryOp::kTanh, dot.output));
  }
}

}  // namespace

Definitions FullyConnectedOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::FULLY_CONNECTED, LowerFullyConnected, {kFloat32, kInt8, kUInt8, kInt16}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
