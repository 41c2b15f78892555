// Transposed convolution, as ordinary convolutions.
#pragma once

#include "ops/dense/dot_product.h"
#include "ops/window.h"

namespace twite::ops {

// `dot.shape` has the windows of the convolution that this one is the transpose of, so their
// `input` is this one's output extent, and their dilation is 1. The channel counts are this one's
// own, in one group, and the weights are [output channel, row, column, input channel].
void LowerTransposedConv(graph::Builder& builder, const DotProduct& dot);

// Such a window. Fails unless it leads from the `output` extent back to the `input` one.
portable::Window TransposedWindow(int32_t input, int32_t output, WindowOptions options,
                                  tflite::Padding padding);

// The output shape that input 0 gives. A batch of 1 in it stands for the input's own.
Shape TransposedOutputShape(const Context& context, const Value& input, int32_t channels);

}  // namespace twite::ops
