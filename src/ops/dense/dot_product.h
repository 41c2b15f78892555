// The part that all convolutions and matrix products share: types, quantisation and the core node.
//
//   input    weights  bias            output
//   float32  float32  float32         float32
//   float32  int8     float32         float32 (hybrid: see kernels/portable/hybrid.h)
//   int8     int8     int32           int8, int16, or int32 for the sums themselves
//   int16    int8     int32 or int64  int16
//   int16    int16    int64           int16
#pragma once

#include "kernels/portable/conv.h"
#include "kernels/portable/matmul.h"
#include "ops/context.h"
#include "tflite/options.h"

namespace twite::ops {

struct DotProduct {
  portable::ConvShape shape;
  Value input;
  Value weights;  // In the core order. Per-channel scales follow the output channels.
  Value bias;     // May be absent.
  Value output;
  tflite::Activation activation = tflite::Activation::kNone;
  // With int16 input and no bias, kInt32 asks for 32-bit sums, which round differently.
  DataType absent_bias = DataType::kInt64;
};

// A dense layer, as a 1x1 convolution over a column of pixels.
inline portable::ConvShape DenseShape(int32_t rows, int32_t depth, int32_t units) {
  return {1, {rows, rows, 1, 1, 1, 0}, {1, 1, 1, 1, 1, 0}, depth, units, 1};
}

// The caller has checked the shapes of all but the bias.
void LowerDotProduct(graph::Builder& builder, const DotProduct& dot);

// The caller has checked the shapes. Per-channel scales of `right` follow the columns.
void LowerMatMul(graph::Builder& builder, const portable::MatMulShape& shape, const Value& left,
                 const Value& right, const Value& output);

}  // namespace twite::ops
