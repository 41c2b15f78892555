// Appends the kernels of kernels/portable/elementwise.h.
#pragma once

#include <type_traits>

#include "graph/table.h"
#include "kernels/portable/elementwise.h"
#include "ops/math/elementwise.h"

namespace twite::ops {

// The fewest loops that broadcast the two shapes together.
portable::BroadcastShape PlanBroadcast(const Shape& a, const Shape& b);

// A temporary with the element type and quantisation of `type`.
Value TemporaryLike(graph::Builder& builder, const TensorType& type, const Shape& shape);

// Invalid unless both have one element type.
void RequireSameElement(const TensorType& a, const TensorType& b);

// Whether it is quantised int8 or int16, rather than plain numbers.
inline bool HoldsCodes(const TensorType& type) {
  return type.quantized() && (type.element == DataType::kInt8 || type.element == DataType::kInt16);
}

// RequireQuantized, and for int16 a zero point of 0.
void RequireCodes(const TensorType& type, std::string_view role);

// Some kernels have one output quantisation. Converters round it in their own ways, so a declared
// one that is this close is taken as meant.
bool IsCloseTo(const TensorType& declared, float scale, int32_t zero_point);

// The result of such a kernel, converted if the declared type is not close to it.
Value Conformed(graph::Builder& builder, const Value& result, const TensorType& declared);

template <typename Input, typename Output = Input, typename Operation>
Value EmitUnary(graph::Builder& builder, const Operation& operation, const Value& input,
                const TensorType& type) {
  Value output = TemporaryLike(builder, type, input.shape);
  builder.Call(
      portable::Unary<Operation, Input, Output>{static_cast<int32_t>(input.count()), operation},
      input, output);
  return output;
}

template <typename Input, typename Output = Input, typename Operation>
Value EmitBinary(graph::Builder& builder, const Operation& operation, const Value& a,
                 const Value& b, const TensorType& type) {
  Value output = TemporaryLike(builder, type, BroadcastShapes(a.shape, b.shape));
  builder.Call(
      portable::Binary<Operation, Input, Output>{PlanBroadcast(a.shape, b.shape), operation}, a, b,
      output);
  return output;
}

template <typename T, typename Operation>
Value EmitCheckedBinary(graph::Builder& builder, const Operation& operation, const Value& a,
                        const Value& b, const TensorType& type) {
  Value output = TemporaryLike(builder, type, BroadcastShapes(a.shape, b.shape));
  builder.Call(portable::CheckedBinary<Operation, T>{{PlanBroadcast(a.shape, b.shape), operation},
                                                     static_cast<int32_t>(b.count())},
               a, b, output);
  return output;
}

// Any function from the codes of an 8-bit value to those of an 8-bit type.
template <typename Function>
Value EmitTable(graph::Builder& builder, const Function& function, const Value& input,
                const TensorType& type) {
  Value output = TemporaryLike(builder, type, input.shape);
  graph::LookUp(builder, input, graph::Tabulate(input.element, function), output);
  return output;
}

// An operation on two int8 values that gives bytes. With one constant element it is a table.
template <typename Output = int8_t, typename Operation>
Value EmitInt8Binary(graph::Builder& builder, const Operation& operation, const Value& a,
                     const Value& b, const TensorType& type) {
  const bool b_fixed = b.count() == 1 && builder.Fold(b);
  if (!b_fixed && !(a.count() == 1 && builder.Fold(a))) {
    return EmitBinary<int8_t, Output>(builder, operation, a, b, type);
  }
  const int32_t fixed = builder.Contents<int8_t>(b_fixed ? b : a)[0];
  const auto function = [&](int32_t code) {
    return b_fixed ? operation(code, fixed) : operation(fixed, code);
  };
  return EmitTable(builder, function, b_fixed ? a : b, type)
      .View(BroadcastShapes(a.shape, b.shape));
}

// An operation on the codes of two int8 or two int16 values.
template <typename Operation>
Value EmitQuantized(graph::Builder& builder, const Operation& operation, const Value& a,
                    const Value& b, const TensorType& type) {
  if (a.element == DataType::kInt8) return EmitInt8Binary(builder, operation, a, b, type);
  return EmitBinary<int16_t>(builder, operation, a, b, type);
}

// The same memory as plain values of another type of its size.
inline Value Retyped(Value value, DataType element) {
  value.element = element;
  value.quantization = {};
  return value;
}

// The type, one of float32, int32 and int64, in which kernels compute on plain values of `element`.
// The others are cast there and back, which keeps the number of kernels small.
DataType WorkingType(DataType element);

// Calls `body` with a zero of the C++ type of a working type.
template <typename Body>
Value WithWorkingType(DataType working, const Body& body) {
  if (working == DataType::kFloat32) return body(float{});
  if (working == DataType::kInt32) return body(int32_t{});
  return body(int64_t{});
}

}  // namespace twite::ops
