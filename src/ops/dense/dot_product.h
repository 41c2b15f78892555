// The part that all convolutions and dense layers share: types, quantisation and the core node.
#pragma once

#include "kernels/portable/conv.h"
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
  // The reference multiplies the input's scale by the weights' in float for some operators, and in
  // double for others. It changes the multiplier's low bits.
  bool scales_multiply_in_float = false;
};

// The caller has checked the shapes of all but the bias.
void LowerDotProduct(graph::Builder& builder, const DotProduct& dot);

}  // namespace twite::ops
