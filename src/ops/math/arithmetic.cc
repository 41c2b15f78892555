// The operators that do arithmetic on two tensors.
#include <algorithm>

#include "kernels/portable/functions.h"
#include "kernels/portable/quantized.h"
#include "ops/math/emit.h"
#include "ops/quantization.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

using tflite::Activation;

struct Operands {
  Value a;
  Value b;
  TensorType output;
  Activation activation = Activation::kNone;

  void Check() const {
    RequireSameElement(a, b);
    RequireSameElement(a, output);
    RequireCodes(a, "first input");
    RequireCodes(b, "second input");
    RequireCodes(output, "output");
  }

  portable::OutputRange range() const { return IntegerRange(activation, output); }

  // What the two inputs are aligned to, before their headroom.
  double common_scale() const { return 2.0 * std::max(a.scale(), b.scale()); }
  portable::Alignment Align(const Value& input, int32_t headroom) const {
    return {input.zero_point(), headroom, ToMultiplier(input.scale() / common_scale())};
  }

  // From the first input times `factor` to the output.
  portable::Multiplier Scaling(float factor) const {
    return ToMultiplier(static_cast<double>(a.scale()) * factor / output.scale());
  }
  portable::QuantizedMultiply Product() const {
    return {a.zero_point(), b.zero_point(), Scaling(b.scale()), range()};
  }
};

template <typename Options>
Operands OperandsOf(const Context& context) {
  Operands operands = {context.Input(0), context.Input(1), context.OutputType(0, {})};
  if constexpr (!std::is_void_v<Options>) {
    operands.activation = context.options<Options>().fused_activation_function;
  }
  return operands;
}

Value EmitDivide(graph::Builder& builder, const Operands& operands) {
  const auto& [a, b, output, activation] = operands;
  const portable::QuantizedDivide divide = {
      a.zero_point(), b.zero_point(),
      ToMultiplier(a.scale() / (static_cast<double>(b.scale()) * output.scale())),
      operands.range()};
  if (a.element == kInt16) return EmitCheckedBinary<int16_t>(builder, divide, a, b, output);
  if (b.count() == 1 && builder.Fold(b) && builder.Contents<int8_t>(b)[0] != b.zero_point()) {
    const int8_t divisor = builder.Contents<int8_t>(b)[0];
    const auto quotient = [&](int32_t code) { return divide(code, divisor); };
    return EmitTable(builder, quotient, a, output).View(BroadcastShapes(a.shape, b.shape));
  }
  return EmitCheckedBinary<int8_t>(builder, divide, a, b, output);
}

Value EmitOnCodes(graph::Builder& builder, BinaryOp op, const Operands& operands) {
  operands.Check();
  const Value& a = operands.a;
  const Value& b = operands.b;
  const auto emit = [&](const auto& operation) {
    return EmitQuantized(builder, operation, a, b, operands.output);
  };
  const double common = operands.common_scale();
  const double output_scale = operands.output.scale();
  switch (op) {
    case BinaryOp::kAdd:
    case BinaryOp::kSubtract: {
      const int32_t headroom = a.element == kInt16 ? 15 : 20;
      return emit(portable::QuantizedAdd{
          operands.Align(a, headroom), operands.Align(b, headroom), op == BinaryOp::kAdd ? 1 : -1,
          ToMultiplier(common / ((1 << headroom) * output_scale)), operands.range()});
    }
    case BinaryOp::kSquaredDifference: {
      const int32_t headroom = a.element == kInt16 ? 0 : 7;
      return emit(portable::QuantizedSquaredDifference{
          operands.Align(a, headroom), operands.Align(b, headroom),
          ToMultiplier(common * common / ((1 << 2 * headroom) * output_scale)), operands.range()});
    }
    case BinaryOp::kMultiply:
      return emit(operands.Product());
    case BinaryOp::kDivide:
      return EmitDivide(builder, operands);
    // These two take all three tensors to have one quantisation, as the format requires.
    case BinaryOp::kMaximum:
      return emit(portable::Maximum());
    case BinaryOp::kMinimum:
      return emit(portable::Minimum());
    default:
      return Convert(builder,
                     Apply(builder, op, Convert(builder, a, {kFloat32}),
                           Convert(builder, b, {kFloat32}), operands.activation),
                     operands.output);
  }
}

Value Emit(graph::Builder& builder, BinaryOp op, const Operands& operands) {
  const Value& a = operands.a;
  const Value& b = operands.b;
  if (HoldsCodes(a)) return EmitOnCodes(builder, op, operands);
  if (a.element != kComplex64) return Apply(builder, op, a, b, operands.activation);
  RequireSameElement(a, b);
  return EmitBinary<portable::Complex<float>>(builder, portable::ComplexMultiply(), a, b, a);
}

template <BinaryOp kOp, typename Options = void>
void LowerBinary(const Context& context) {
  context.SetOutput(0, Emit(context.builder(), kOp, OperandsOf<Options>(context)));
}

// A square is a common way to spell it, and far cheaper.
void LowerPower(const Context& context) {
  graph::Builder& builder = context.builder();
  const Operands operands = OperandsOf<void>(context);
  const Value& base = operands.a;
  const Value& exponent = operands.b;
  if (base.element == kFloat32 && exponent.element == kFloat32 && exponent.count() == 1 &&
      builder.Fold(exponent)) {
    const float power = builder.Contents<float>(exponent)[0];
    if (power == 2 || power == 3) {
      Value result = Apply(builder, BinaryOp::kMultiply, base, base);
      if (power == 3) result = Apply(builder, BinaryOp::kMultiply, result, base);
      return context.SetOutput(0, result.View(BroadcastShapes(base.shape, exponent.shape)));
    }
  }
  context.SetOutput(0, Emit(builder, BinaryOp::kPower, operands));
}

// These work on the codes of a quantised tensor, as the reference does.
template <BinaryOp kOp>
void LowerOnPlain(const Context& context) {
  context.SetOutput(0, Apply(context.builder(), kOp, context.RawInput(0), context.RawInput(1)));
}

void LowerPrelu(const Context& context) {
  graph::Builder& builder = context.builder();
  Operands operands = OperandsOf<void>(context);
  Value& slopes = operands.b;
  if (operands.a.element == kFloat32) {
    RequireSameElement(operands.a, slopes);
    return context.SetOutput(
        0, EmitBinary<float>(builder, portable::Prelu(), operands.a, slopes, {kFloat32}));
  }
  RequireQuantized(slopes, "slope");
  const Quantization of_slopes = slopes.quantization;
  const bool widen = operands.a.element == kInt16 && slopes.element == kInt8;
  if (widen) {
    slopes = Cast(builder, slopes, kInt16);
    slopes.quantization = {of_slopes.scales, {0}};
  }
  operands.Check();
  slopes.quantization = of_slopes;
  context.SetOutput(
      0, EmitQuantized(builder, portable::QuantizedPrelu{operands.Scaling(1), operands.Product()},
                       operands.a, slopes, operands.output));
}

void LowerArcTangent2(const Context& context) {
  graph::Builder& builder = context.builder();
  const Value y = context.Input(0);
  const Value x = context.Input(1);
  RequireSameElement(y, x);
  const Value angle =
      y.element == kFloat64
          ? EmitBinary<double>(builder, portable::ArcTangent2(), y, x, {kFloat64})
          : EmitBinary<float>(builder, portable::ArcTangent2(), Cast(builder, y, kFloat32),
                              Cast(builder, x, kFloat32), {kFloat32});
  context.SetOutput(0, Cast(builder, angle, y.element));
}

}  // namespace

Value ApplyQuantized(graph::Builder& builder, BinaryOp op, const Value& a, const Value& b,
                     const TensorType& output, Activation activation) {
  Require(HoldsCodes(a), "the input is {}; it must be quantised int8 or int16", a.element);
  return EmitOnCodes(builder, op, {a, b, output, activation});
}

Definitions ArithmeticOperators() {
  using enum BinaryOp;
  constexpr TypeSet kNumbers = {kFloat32, kFloat16, kBFloat16, kInt8,
                                kUInt8,   kInt16,   kInt32,    kInt64};
  constexpr TypeSet kAll = kNumbers | TypeSet{kBool, kUInt16, kUInt32, kUInt64, kFloat64};
  static constexpr Definition kDefinitions[] = {
      {Builtin::ADD, LowerBinary<kAdd, tflite::AddOptions>, kNumbers},
      {Builtin::SUB, LowerBinary<kSubtract, tflite::SubOptions>, kNumbers},
      {Builtin::MUL, LowerBinary<kMultiply, tflite::MulOptions>,
       kNumbers | TypeSet{kUInt32, kComplex64}},
      {Builtin::DIV, LowerBinary<kDivide, tflite::DivOptions>, kNumbers},
      {Builtin::SQUARED_DIFFERENCE, LowerBinary<kSquaredDifference>, kNumbers},
      {Builtin::MAXIMUM, LowerBinary<kMaximum>, kNumbers},
      {Builtin::MINIMUM, LowerBinary<kMinimum>, kNumbers},
      {Builtin::POW, LowerPower, kNumbers},
      {Builtin::FLOOR_DIV, LowerOnPlain<kFloorDivide>, kNumbers},
      {Builtin::FLOOR_MOD, LowerOnPlain<kFloorModulo>, kNumbers},
      {Builtin::PRELU, LowerPrelu, {kFloat32, kInt8, kUInt8, kInt16}},
      {Builtin::ATAN2, LowerArcTangent2, {kFloat32, kFloat16, kBFloat16, kFloat64}},
      {Builtin::STABLEHLO_ADD, LowerOnPlain<kAdd>, kAll},
      {Builtin::STABLEHLO_MULTIPLY, LowerOnPlain<kMultiply>, kAll},
      {Builtin::STABLEHLO_MAXIMUM, LowerOnPlain<kMaximum>, kAll},
      {Builtin::STABLEHLO_MINIMUM, LowerOnPlain<kMinimum>, kAll},
  };
  return kDefinitions;
}

}  // namespace twite::ops
