// ADD_N and CUMSUM. On int8 the reference starts each sum from code 0 rather than from real zero,
// and so do these.
#include "kernels/portable/quantized.h"
#include "kernels/portable/reduce.h"
#include "ops/math/emit.h"
#include "ops/movement/operands.h"
#include "ops/quantization.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

// Plain numbers as they are, and int8 codes as int32, less their zero point.
Value Terms(graph::Builder& builder, const Value& input) {
  if (input.element != kInt8) return input;
  RequireQuantized(input, "input");
  return Apply(builder, BinaryOp::kSubtract, Cast(builder, input, kInt32),
               Scalar(builder, input.zero_point()));
}

void SetTotal(const Context& context, const Value& input, const Value& sum) {
  if (input.element != kInt8) return context.SetOutput(0, sum);
  graph::Builder& builder = context.builder();
  const TensorType output = context.OutputType(0, {});
  RequireSameElement(input, output);
  RequireQuantized(output, "output");
  // Anything larger saturates too.
  const double ratio = std::min(static_cast<double>(input.scale()) / output.scale(), 0x1p17);
  const portable::QuantizedTotal total = {ToMultiplier(ratio),
                                          IntegerRange(tflite::Activation::kNone, output)};
  const Value from_code_zero =
      Apply(builder, BinaryOp::kSubtract, sum, Scalar(builder, input.zero_point()));
  context.SetOutput(0, EmitUnary<int32_t, int8_t>(builder, total, from_code_zero, output));
}

void LowerAddN(const Context& context) {
  graph::Builder& builder = context.builder();
  const Value first = context.Input(0);
  Value sum = Terms(builder, first);
  for (int i = 1; i < context.input_count(); ++i) {
    const Value next = context.Input(i);
    Require(next.element == first.element && next.shape == first.shape,
            "input {} is {}, but the first is {}", i, next, first);
    Require(next.element != kInt8 || next.quantization == first.quantization,
            "input {} is not quantised as the first is", i);
    sum = Apply(builder, BinaryOp::kAdd, sum, Terms(builder, next));
  }
  SetTotal(context, first, sum);
}

void LowerCumulativeSum(const Context& context) {
  graph::Builder& builder = context.builder();
  const auto options = context.options<tflite::CumsumOptions>();
  const Value input = context.Input(0);
  const int axis = NormalizeAxis(KnownInteger(context, 1, "axis"), input.rank());
  const portable::ReduceShape shape = {Product(input.shape, 0, axis), input.dim(axis),
                                       Product(input.shape, axis + 1, input.rank())};
  const Value terms = Terms(builder, input);
  SetTotal(context, input, WithWorkingType(terms.element, [&]<typename T>(T) {
             Value sums = builder.Temporary({terms.element, terms.shape});
             builder.Call(portable::CumulativeSum<T>{shape, options.exclusive, options.reverse},
                          terms, sums);
             return sums;
           }));
}

}  // namespace

Definitions SumOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::ADD_N, LowerAddN, {kFloat32, kInt8, kInt32, kInt64}},
      {Builtin::CUMSUM, LowerCumulativeSum, {kFloat32, kInt8, kInt32, kInt64}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
