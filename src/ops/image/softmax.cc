// SOFTMAX and LOG_SOFTMAX, over the last axis.
#include "kernels/portable/softmax.h"

#include <algorithm>
#include <cmath>

#include "ops/math/emit.h"
#include "ops/math/tables.h"
#include "ops/quantization.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

// Differences from a row's largest logit are in Q5.
constexpr int32_t kDifferenceBits = 5;

portable::SoftmaxShape RowsOf(const Value& input) {
  Require(input.rank() > 0, "the input is a scalar; it needs an axis to normalise");
  const int32_t depth = input.dim(-1);
  return {depth == 0 ? 0 : static_cast<int32_t>(input.count() / depth), depth};
}

portable::Multiplier ToDifference(const Value& input, float beta) {
  const double real = static_cast<double>(beta) * input.scale() * (1 << (31 - kDifferenceBits));
  return ToMultiplier(std::min<double>(real, INT32_MAX));
}

// The reference gives up on codes that lie further than this below the largest.
double Radius(portable::Multiplier to_difference) {
  return std::floor(
      std::ldexp((1 << kDifferenceBits) - 1, 31 - kDifferenceBits - to_difference.shift));
}

std::vector<int32_t> Exponentials(portable::Multiplier to_difference) {
  std::vector<int32_t> table(256);
  const double radius = Radius(to_difference);
  for (int32_t below = 0; below < 256 && below <= radius; ++below) {
    table[below] =
        portable::ExpOfNegative(portable::Rescale(-below, to_difference), kDifferenceBits);
  }
  return table;
}

template <typename Output>
Value Int8Softmax(graph::Builder& builder, const Value& input, float beta) {
  constexpr int32_t kCodes = 1 << 8 * sizeof(Output);
  Value output = builder.Temporary(
      {graph::kDataTypeOf<Output>, input.shape, {{1.0F / kCodes}, {-kCodes / 2}}});
  builder.Call(portable::Int8Softmax<Output>{RowsOf(input)}, input,
               builder.Constant(Exponentials(ToDifference(input, beta))), output);
  return output;
}

Value Int16Softmax(graph::Builder& builder, const Value& input, float beta) {
  constexpr Int16Codes kUnit = {2.0F / UINT16_MAX, 0};
  const auto exponential = [](float x) { return std::exp(x); };
  const auto reciprocal = [](float x) { return 1 / (1 + x); };
  const double to_table = static_cast<double>(input.scale()) * beta / (10.0 / UINT16_MAX);
  Value output = builder.Temporary({kInt16, input.shape, {{0x1p-15F}, {0}}});
  builder.Call(
      portable::Int16Softmax{RowsOf(input), ToMultiplier(to_table)}, input,
      builder.Constant(SampleFunction(exponential, {10.0F / UINT16_MAX, INT16_MAX}, kUnit)),
      builder.Constant(SampleFunction(reciprocal, {1.0F / UINT16_MAX, INT16_MIN}, kUnit)), output);
  return output;
}

void LowerSoftmax(const Context& context) {
  graph::Builder& builder = context.builder();
  const Value input = context.Input(0);
  const float beta = context.options<tflite::SoftmaxOptions>().beta;
  if (input.element == kFloat32 || input.element == kFloat16) {
    const Value result = Softmax(builder, Cast(builder, input, kFloat32), beta);
    return context.SetOutput(0, Cast(builder, result, input.element));
  }
  RequireQuantized(input, "input");
  Require(beta >= 0, "beta is {}; with quantised input it must not be negative", beta);
  const TensorType declared = context.OutputType(0, {});
  const Value result = input.element == kInt16      ? Int16Softmax(builder, input, beta)
                       : declared.element == kInt16 ? Int8Softmax<int16_t>(builder, input, beta)
                                                    : Int8Softmax<int8_t>(builder, input, beta);
  context.SetOutput(0, Conformed(builder, result, declared));
}

void LowerLogSoftmax(const Context& context) {
  graph::Builder& builder = context.builder();
  const Value input = context.Input(0);
  const portable::SoftmaxShape rows = RowsOf(input);
  if (input.element == kFloat32) {
    const Value centred = Apply(builder, BinaryOp::kSubtract, input,
                                Reduce(builder, ReduceOp::kMaximum, input, {-1}));
    const Value sum =
        Reduce(builder, ReduceOp::kSum, Apply(builder, UnaryOp::kExponential, centred), {-1});
    return context.SetOutput(
        0, Apply(builder, BinaryOp::kSubtract, centred, Apply(builder, UnaryOp::kLogarithm, sum)));
  }
  RequireQuantized(input, "input");
  const portable::Multiplier to_difference = ToDifference(input, 1);
  const Value result = builder.Temporary({kInt8, input.shape, {{1.0F / 16}, {127}}});
  builder.Call(portable::Int8LogSoftmax{rows, to_difference}, input,
               builder.Constant(Exponentials(to_difference)), result);
  context.SetOutput(0, Conformed(builder, result, context.OutputType(0, {})));
}

}  // namespace

Value Softmax(graph::Builder& builder, const Value& value, float beta) {
  Value output = builder.Temporary({kFloat32, value.shape});
  builder.Call(portable::FloatSoftmax{RowsOf(value), beta}, value, output);
  return output;
}

Definitions SoftmaxOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::SOFTMAX, LowerSoftmax, {kFloat32, kFloat16, kInt8, kUInt8, kInt16}},
      {Builtin::LOG_SOFTMAX, LowerLogSoftmax, {kFloat32, kInt8, kUInt8}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
