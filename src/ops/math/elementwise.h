// Elementwise arithmetic, conversions and reductions, for any lowering to build with. Each function
// checks its operands, appends nodes and returns their result, which may be the operand itself.
#pragma once

#include <vector>

#include "graph/builder.h"
#include "kernels/portable/requantize.h"
#include "tflite/options.h"

namespace twite::ops {

using graph::Value;

// The shape of both, broadcast as NumPy does; Invalid if they do not fit.
Shape BroadcastShapes(const Shape& a, const Shape& b);

// A constant of no dimensions.
template <typename T>
Value Scalar(graph::Builder& builder, T value) {
  return builder.Constant(std::vector<T>{value}).View({});
}

enum class BinaryOp {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kFloorDivide,
  kFloorModulo,
  kPower,
  kSquaredDifference,
  kMaximum,
  kMinimum,
};

// Two values of one type, broadcast together and taken as plain numbers: quantisation is ignored.
Value Apply(graph::Builder& builder, BinaryOp op, const Value& a, const Value& b,
            tflite::Activation activation = tflite::Activation::kNone);

// The same for quantised values of one type. `output` gives the result's quantisation.
Value ApplyQuantized(graph::Builder& builder, BinaryOp op, const Value& a, const Value& b,
                     const TensorType& output,
                     tflite::Activation activation = tflite::Activation::kNone);

enum class UnaryOp {
  kNegate,
  kAbsolute,
  kSign,
  kFloor,
  kCeiling,
  kRoundToEven,
  kSquareRoot,
  kInverseSquareRoot,
  kExponential,
  kLogarithm,
  kSine,
  kCosine,
  kErrorFunction,
  kLogistic,
  kTanh,
  kElu,
  kHardSwish,
  kGelu,
  kTanhGelu,
};

// A function of a float value.
Value Apply(graph::Builder& builder, UnaryOp op, const Value& value);
float Evaluate(UnaryOp op, float value);
Value Clip(graph::Builder& builder, const Value& value, portable::FloatRange range);

// The same numbers in another type, as C++ converts them; quantisation is ignored and dropped.
Value Cast(graph::Builder& builder, const Value& value, DataType element);

// The same real numbers in `target`'s element type and quantisation: this quantises, dequantises or
// requantises. The shape stays.
Value Convert(graph::Builder& builder, const Value& value, const TensorType& target);

enum class ReduceOp { kSum, kMean, kProduct, kMaximum, kMinimum, kAll, kAny };

// Reduces plain numbers over `axes`, which may be negative or repeat, and keeps each as 1.
Value Reduce(graph::Builder& builder, ReduceOp op, const Value& value,
             const std::vector<int32_t>& axes);

// Over the last axis of a float32 value.
Value Softmax(graph::Builder& builder, const Value& value, float beta = 1);

}  // namespace twite::ops
