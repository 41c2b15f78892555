// CONV_2D and DEPTHWISE_CONV_2D.
#include "graph/movement.h"
#include "ops/dense/dot_product.h"
#include "ops/dense/weights.h"
#include "ops/registry.h"
#include "ops/window.h"

namespace twite::ops {
namespace {

// `filter` is [output channel, row, column, input channel of the group].
template <typename Options>
void LowerImageConvolution(const Context& context, const Value& input, const Value& filter,
                           DataType absent_bias) {
  const auto options = context.options<Options>();
  const int32_t depth = filter.dim(3);
  Require(depth > 0 && input.dim(3) > 0 && input.dim(3) % depth == 0,
          "the filter expects {} input channels, but the input {} has {}", depth, input.shape,
          input.dim(3));
  const int32_t groups = input.dim(3) / depth;
  Require(filter.dim(0) % groups == 0,
          "the filter's {} output channels cannot be shared among the input's {} groups of {}",
          filter.dim(0), groups, depth);

  const portable::ConvShape shape = {
      .batch = input.dim(0),
      .rows =
          SlideWindow(input.dim(1), {filter.dim(1), options.stride_h, options.dilation_h_factor},
                      options.padding),
      .columns =
          SlideWindow(input.dim(2), {filter.dim(2), options.stride_w, options.dilation_w_factor},
                      options.padding),
      .input_channels = input.dim(3),
      .output_channels = filter.dim(0),
      .groups = groups};
  const Value output = context.NewOutput(
      0, {shape.batch, shape.rows.output, shape.columns.output, shape.output_channels});
  LowerDotProduct(context.builder(), {.shape = shape,
                                      .input = input,
                                      .weights = filter,
                                      .bias = Bias(context, 2),
                                      .output = output,
                                      .activation = options.fused_activation_function,
                                      .absent_bias = absent_bias});
}

void LowerConv(const Context& context) {
  const Value input = context.Input(0, "input", 4);
  LowerImageConvolution<tflite::Conv2DOptions>(
      context, input, Weights(context, 1, input, 4, 0),
      context.options<tflite::Conv2DOptions>().quantized_bias_type);
}

// The depth multiplier in the options is often wrong or zero; the shapes decide.
void LowerDepthwiseConv(const Context& context) {
  const Value input = context.Input(0, "input", 4);
  const Value filter = Weights(context, 1, input, 4, 3);
  Require(filter.dim(0) == 1, "the filter is {}; its first dimension must be 1", filter.shape);
  LowerImageConvolution<tflite::DepthwiseConv2DOptions>(
      context, input, graph::Transpose(context.builder(), filter, {3, 1, 2, 0}), kInt64);
}

}  // namespace

Definitions ConvolutionOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::CONV_2D, LowerConv, {kFloat32, kInt8, kUInt8, kInt16}},
      {Builtin::DEPTHWISE_CONV_2D, LowerDepthwiseConv, {kFloat32, kInt8, kUInt8, kInt16}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
