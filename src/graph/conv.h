// Recognising convolutions in the core graph.
#pragma once

#include "graph/graph.h"
#include "kernels/portable/conv.h"

namespace twite::graph {

// The operands of portable::Conv.
enum ConvOperand { kInput, kWeights, kBias, kScales, kOutput };

// The parameters, if `node` is that kind of convolution and only its input varies.
template <typename Conv>
const Conv* ConvWithConstants(const Graph& graph, const Node* node) {
  const Conv* conv = node != nullptr ? node->As<Conv>() : nullptr;
  if (conv == nullptr) return nullptr;
  for (const ConvOperand which : {kWeights, kBias, kScales}) {
    const Value& operand = node->operands[which];
    if (operand.present() && !graph.IsConstant(operand)) return nullptr;
  }
  return conv;
}

// Whether each output channel reads one input channel, its own.
inline bool IsDepthwise(const portable::ConvShape& shape) {
  return shape.groups > 1 && shape.depth() == 1 && shape.output_channels == shape.groups;
}

// Whether any tap falls outside the image.
inline bool IsPadded(const portable::Window& window) {
  return window.pad > 0 || window.Span(window.output) > window.input;
}
inline bool IsPadded(const portable::ConvShape& shape) {
  return IsPadded(shape.rows) || IsPadded(shape.columns);
}

}  // namespace twite::graph
