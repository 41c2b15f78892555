// L2_NORMALIZATION and LOCAL_RESPONSE_NORMALIZATION, both over the last axis.
#include "kernels/portable/normalize.h"

#include "ops/math/elementwise.h"
#include "ops/quantization.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

int32_t Rows(const Value& input) {
  Require(input.rank() > 0, "the input is a scalar; it needs an axis to normalise");
  return static_cast<int32_t>(ElementCount({input.shape.begin(), input.shape.end() - 1}));
}

Value FloatL2(graph::Builder& builder, const Value& input) {
  constexpr float kLeastLength = 1e-6F;
  const Value squares = Apply(builder, BinaryOp::kMultiply, input, input);
  const Value length =
      Apply(builder, UnaryOp::kSquareRoot, Reduce(builder, ReduceOp::kSum, squares, {-1}));
  return Apply(builder, BinaryOp::kDivide, input,
               Apply(builder, BinaryOp::kMaximum, length, Scalar(builder, kLeastLength)));
}

void LowerL2Normalization(const Context& context) {
  const Value input = context.Input(0);
  const int32_t rows = Rows(input);
  if (context.options<tflite::L2NormOptions>().fused_activation_function !=
      tflite::Activation::kNone) {
    Unsupported("a fused activation is not implemented");
  }
  if (input.element == kFloat32) return context.SetOutput(0, FloatL2(context.builder(), input));

  RequireQuantized(input, "input");
  const Value output = context.NewOutput(0, input.shape);
  Require(output.element == kInt8, "the output is {}; it must be quantised, like the input",
          context.file_output(0).element);
  context.Call(portable::Int8L2Normalize{rows, input.dim(-1), input.zero_point(),
                                         context.file_input(0).element == kUInt8},
               input, output);
}

void LowerLocalResponseNormalization(const Context& context) {
  const auto [radius, bias, alpha, beta] =
      context.options<tflite::LocalResponseNormalizationOptions>();
  Require(radius >= 0, "the radius is {}; it must not be negative", radius);
  const Value input = context.Input(0);
  const Value output = context.builder().Temporary(input);
  context.Call(
      portable::LocalResponseNormalize{Rows(input), input.dim(-1), radius, bias, alpha, beta},
      input, output);
  context.SetOutput(0, output);
}

}  // namespace

Definitions NormalizationOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::L2_NORMALIZATION, LowerL2Normalization, {kFloat32, kInt8, kUInt8}},
      {Builtin::LOCAL_RESPONSE_NORMALIZATION, LowerLocalResponseNormalization, {kFloat32}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
