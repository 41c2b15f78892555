// Functions of one float.
#include "kernels/portable/functions.h"

#include "base/error.h"
#include "ops/math/emit.h"

namespace twite::ops {
namespace {

template <typename Operation>
Value EmitReal(graph::Builder& builder, const Value& value, const Operation& operation) {
  Require(WorkingType(value.element) == DataType::kFloat32, "the input is {}; it must be a float",
          value.element);
  const Value real = Cast(builder, value, DataType::kFloat32);
  return Cast(builder, EmitUnary<float>(builder, operation, real, real), value.element);
}

// Calls `emit` with the operation's struct.
template <typename Emit>
auto WithOperation(UnaryOp op, const Emit& emit) {
  // clang-format off
  switch (op) {
    case UnaryOp::kNegate: return emit(portable::Negate());
    case UnaryOp::kAbsolute: return emit(portable::Absolute());
    case UnaryOp::kSign: return emit(portable::Sign());
    case UnaryOp::kFloor: return emit(portable::Floor());
    case UnaryOp::kCeiling: return emit(portable::Ceiling());
    case UnaryOp::kRoundToEven: return emit(portable::RoundToEven());
    case UnaryOp::kSquareRoot: return emit(portable::SquareRoot());
    case UnaryOp::kInverseSquareRoot: return emit(portable::InverseSquareRoot());
    case UnaryOp::kExponential: return emit(portable::Exponential());
    case UnaryOp::kLogarithm: return emit(portable::Logarithm());
    case UnaryOp::kSine: return emit(portable::Sine());
    case UnaryOp::kCosine: return emit(portable::Cosine());
    case UnaryOp::kErrorFunction: return emit(portable::ErrorFunction());
    case UnaryOp::kLogistic: return emit(portable::Logistic());
    case UnaryOp::kTanh: return emit(portable::Tanh());
    case UnaryOp::kElu: return emit(portable::Elu());
    case UnaryOp::kHardSwish: return emit(portable::HardSwish());
    case UnaryOp::kGelu: return emit(portable::Gelu());
    case UnaryOp::kTanhGelu: break;
  }
  // clang-format on
  return emit(portable::TanhGelu());
}

}  // namespace

Value Apply(graph::Builder& builder, UnaryOp op, const Value& value) {
  return WithOperation(op, [&](auto operation) { return EmitReal(builder, value, operation); });
}

float Evaluate(UnaryOp op, float value) {
  return WithOperation(op, [value](auto operation) { return operation(value); });
}

Value Clip(graph::Builder& builder, const Value& value, portable::FloatRange range) {
  return EmitReal(builder, value, portable::Clip{range});
}

}  // namespace twite::ops
