// The mathematical functions of one tensor.
#include <cmath>

#include "kernels/portable/convert.h"
#include "kernels/portable/functions.h"
#include "kernels/portable/quantized.h"
#include "ops/math/mapping.h"
#include "ops/quantization.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

// 16-bit codes are interpolated in a table.
template <UnaryOp kOp>
void LowerSampled(const Context& context) {
  Mapping(context).Apply(kOp);
}

// 16-bit codes go through float, as a table would be too coarse.
void ApplyExactly(const Mapping& node, UnaryOp op) {
  if (!node.quantized() || node.is_int8()) return node.Apply(op);
  graph::Builder& builder = node.builder();
  const Value real = Convert(builder, node.input(), {kFloat32});
  node.Set(Convert(builder, Apply(builder, op, real), node.output()));
}

template <UnaryOp kOp>
void LowerExact(const Context& context) {
  ApplyExactly(Mapping(context), kOp);
}

// For the functions that also take plain integers.
template <typename Operation>
void ApplyToNumbers(const Mapping& node, UnaryOp op) {
  const DataType element = node.input().element;
  const DataType working = WorkingType(element);
  if (node.quantized() || working == kFloat32) return ApplyExactly(node, op);
  graph::Builder& builder = node.builder();
  const Value wide = Cast(builder, node.input(), working);
  node.Set(Cast(builder,
                working == kInt32 ? EmitUnary<int32_t>(builder, Operation(), wide, wide)
                                  : EmitUnary<int64_t>(builder, Operation(), wide, wide),
                element));
}

void LowerNegate(const Context& context) {
  ApplyToNumbers<portable::Negate>(Mapping(context), UnaryOp::kNegate);
}

void LowerSign(const Context& context) {
  const Mapping node(context);
  if (node.input().element != kFloat64) return ApplyToNumbers<portable::Sign>(node, UnaryOp::kSign);
  node.Set(EmitUnary<double>(node.builder(), portable::Sign(), node.input(), {kFloat64}));
}

void LowerAbsolute(const Context& context) {
  const Mapping node(context);
  if (!node.quantized()) return ApplyToNumbers<portable::Absolute>(node, UnaryOp::kAbsolute);
  node.Map(
      portable::QuantizedAbsolute{node.input().zero_point(), node.Scaling(), node.whole_range()});
}

void LowerSquare(const Context& context) {
  const Mapping node(context);
  const Value& input = node.input();
  if (node.is_int8()) return node.Sample([](float x) { return x * x; });
  node.Set(node.quantized()
               ? ApplyQuantized(node.builder(), BinaryOp::kMultiply, input, input, node.output())
               : Apply(node.builder(), BinaryOp::kMultiply, input, input));
}

// The reference truncates the result, where all others round it. Negative codes give zero.
void LowerSquareRoot(const Context& context) {
  const Mapping node(context);
  if (!node.quantized()) return node.Apply(UnaryOp::kSquareRoot);
  graph::Builder& builder = node.builder();
  const portable::Dequantize real = {node.input().scale(), node.input().zero_point()};
  const portable::Quantize code = {1, node.whole_range()};
  const float step = node.output().scale();
  if (node.is_int8()) {
    return node.Tabulate([&](int32_t x) { return code(std::floor(std::sqrt(real(x)) / step)); });
  }
  const Value root =
      Apply(builder, UnaryOp::kSquareRoot, Convert(builder, node.input(), {kFloat32}));
  const Value steps = Apply(builder, BinaryOp::kDivide, root, Scalar(builder, step));
  node.Set(EmitUnary<float, int16_t>(builder, code, Apply(builder, UnaryOp::kFloor, steps),
                                     node.output()));
}

// Codes for zero or less give the lowest code.
void LowerLogarithm(const Context& context) {
  const Mapping node(context);
  if (!node.quantized()) return node.Apply(UnaryOp::kLogarithm);
  const portable::OutputRange range = node.whole_range();
  const float lowest = static_cast<float>(range.min - range.zero_point) * node.output().scale();
  node.Sample([lowest](float x) { return x > 0 ? std::log(x) : lowest; });
}

void LowerInverseSquareRoot(const Context& context) {
  const Mapping node(context);
  if (!node.quantized()) return node.Apply(UnaryOp::kInverseSquareRoot);
  const double scaling = 1 / (std::sqrt(double{node.input().scale()}) * node.output().scale());
  node.Map(portable::QuantizedInverseSquareRoot{node.input().zero_point(), ToMultiplier(scaling),
                                                node.whole_range()});
}

}  // namespace

Definitions FunctionOperators() {
  using enum UnaryOp;
  constexpr TypeSet kReals = {kFloat32, kFloat16, kBFloat16, kInt8, kUInt8, kInt16};
  constexpr TypeSet kNumbers = kReals | TypeSet{kInt32, kInt64};
  static constexpr Definition kDefinitions[] = {
      {Builtin::NEG, LowerNegate, kNumbers},
      {Builtin::ABS, LowerAbsolute, kNumbers},
      {Builtin::SIGN, LowerSign, kNumbers | TypeSet{kFloat64}},
      {Builtin::SQUARE, LowerSquare, kNumbers},
      {Builtin::FLOOR, LowerExact<kFloor>, kReals},
      {Builtin::CEIL, LowerExact<kCeiling>, kReals},
      {Builtin::ROUND, LowerExact<kRoundToEven>, kReals},
      {Builtin::SQRT, LowerSquareRoot, kReals},
      {Builtin::RSQRT, LowerInverseSquareRoot, kReals},
      {Builtin::EXP, LowerSampled<kExponential>, kReals},
      {Builtin::LOG, LowerLogarithm, kReals},
      {Builtin::SIN, LowerExact<kSine>, kReals},
      {Builtin::COS, LowerExact<kCosine>, kReals},
  };
  return kDefinitions;
}

}  // namespace twite::ops
