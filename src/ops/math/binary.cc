// Arithmetic on two plain numbers.
#include <cmath>
#include <utility>

#include "base/error.h"
#include "kernels/portable/arithmetic.h"
#include "ops/math/emit.h"
#include "ops/quantization.h"

namespace twite::ops {
namespace {

using tflite::Activation;

// Integer operands are checked first.
template <typename Operation, typename T>
Value EmitChecked(graph::Builder& builder, const Value& a, const Value& b) {
  if constexpr (std::is_floating_point_v<T>) {
    return EmitBinary<T>(builder, Operation(), a, b, {a.element});
  } else {
    return EmitCheckedBinary<T>(builder, Operation(), a, b, {a.element});
  }
}

// Only the four basic operations on floats apply `range`.
template <typename T>
Value Emit(graph::Builder& builder, BinaryOp op, const Value& a, const Value& b,
           portable::FloatRange range) {
  const auto plain = [&](auto operation) {
    return EmitBinary<T>(builder, operation, a, b, {a.element});
  };
  const auto basic = [&]<typename Operation>(Operation operation) {
    if constexpr (std::is_floating_point_v<T>) {
      return plain(portable::Clamped<Operation>{range});
    } else if constexpr (std::is_same_v<Operation, portable::Divide>) {
      return EmitChecked<Operation, T>(builder, a, b);
    } else {
      return plain(operation);
    }
  };
  switch (op) {
    case BinaryOp::kAdd:
      return basic(portable::Add());
    case BinaryOp::kSubtract:
      return basic(portable::Subtract());
    case BinaryOp::kMultiply:
      return basic(portable::Multiply());
    case BinaryOp::kDivide:
      return basic(portable::Divide());
    case BinaryOp::kFloorDivide:
      return EmitChecked<portable::FloorDivide, T>(builder, a, b);
    case BinaryOp::kFloorModulo:
      return EmitChecked<portable::FloorModulo, T>(builder, a, b);
    case BinaryOp::kPower:
      return EmitChecked<portable::Power, T>(builder, a, b);
    case BinaryOp::kSquaredDifference:
      return plain(portable::SquaredDifference());
    case BinaryOp::kMaximum:
      return plain(portable::Maximum());
    case BinaryOp::kMinimum:
      break;
  }
  return plain(portable::Minimum());
}

template <typename T>
Value EmitActivated(graph::Builder& builder, BinaryOp op, const Value& a, const Value& b,
                    Activation activation) {
  const portable::FloatRange range = RealRange(activation);
  Value result = Emit<T>(builder, op, a, b, range);
  if (std::is_floating_point_v<T> && op <= BinaryOp::kDivide) return result;
  for (const auto& [limit, bound] :
       {std::pair(BinaryOp::kMaximum, range.min), std::pair(BinaryOp::kMinimum, range.max)}) {
    if (std::isinf(bound)) continue;
    result = Emit<T>(builder, limit, result, Scalar(builder, static_cast<T>(bound)), range);
  }
  return result;
}

// For the types that only a few StableHLO operators take.
template <typename T>
Value EmitRare(graph::Builder& builder, BinaryOp op, const Value& a, const Value& b) {
  const auto emit = [&](auto operation) {
    return EmitBinary<T>(builder, operation, a, b, {a.element});
  };
  if (op == BinaryOp::kAdd) return emit(portable::Add());
  if (op == BinaryOp::kMultiply) return emit(portable::Multiply());
  if (op == BinaryOp::kMaximum) return emit(portable::Maximum());
  if (op == BinaryOp::kMinimum) return emit(portable::Minimum());
  Unsupported("this operation is not implemented for {}", a.element);
}

}  // namespace

Value Apply(graph::Builder& builder, BinaryOp op, const Value& a, const Value& b,
            Activation activation) {
  RequireSameElement(a, b);
  if (a.element == DataType::kFloat64) return EmitRare<double>(builder, op, a, b);
  if (a.element == DataType::kUInt64) return EmitRare<uint64_t>(builder, op, a, b);
  const DataType working = WorkingType(a.element);
  const Value wide_a = Cast(builder, a, working);
  const Value wide_b = Cast(builder, b, working);
  const Value result = WithWorkingType(working, [&]<typename T>(T) {
    return EmitActivated<T>(builder, op, wide_a, wide_b, activation);
  });
  return Cast(builder, result, a.element);
}

}  // namespace twite::ops
