// One direction of an LSTM, between reading its operands and choosing its arithmetic.
#pragma once

#include <vector>

#include "kernels/portable/lstm.h"
#include "ops/recurrent/sequence.h"

namespace twite::ops {

// Shapes have been checked, but not types. Each list is in the order of portable::LstmGate, and is
// empty if the layer lacks that option.
struct LstmLayer {
  Sequence sequence;
  portable::RecurrentShape shape;
  int32_t gates = 0;
  std::vector<Value> input_weights;
  std::vector<Value> auxiliary_weights;
  std::vector<Value> recurrent_weights;
  std::vector<Value> biases;
  std::vector<Value> peepholes;  // The candidate's is absent.
  std::vector<Value> norm_weights;
  Value projection;
  Value projection_bias;
  Value state;   // The last output.
  Value memory;  // The cell state.
  tflite::Activation activation = tflite::Activation::kTanh;
  float cell_clip = 0;  // 0 is none.
  float projection_clip = 0;
};

// The operands of portable::Lstm::Run that are not state, scratch or output.
struct LstmOperands {
  Value projected;
  Value weights;
  Value offsets;
  Value table;
  Value peepholes;
  Value norm_weights;
  Value norm_biases;
  Value projection;
  Value projection_biases;
};

// Appends the kernel, and returns its output.
template <typename Cell>
Value CallLstm(graph::Builder& builder, const LstmLayer& layer, const Cell& cell,
               const LstmOperands& operands) {
  using Kernel = portable::Lstm<Cell>;
  const auto units = static_cast<size_t>(layer.shape.units);
  Value output =
      builder.Temporary({layer.state.element, layer.sequence.WithDepth(layer.shape.outputs),
                         layer.state.quantization});
  builder.Call(Kernel{layer.shape, layer.gates, cell}, operands.projected, operands.weights,
               operands.offsets, operands.table, operands.peepholes, operands.norm_weights,
               operands.norm_biases, operands.projection, operands.projection_biases, layer.state,
               layer.memory, builder.Scratch(layer.gates * units * sizeof(typename Cell::Gate)),
               operands.projection.present()
                   ? builder.Scratch(units * sizeof(typename Cell::Hidden))
                   : Value(),
               output);
  return output;
}

// One vector of `element` from a list of the layer's, with zeros for an absent part. Quantised
// parts become real numbers if `element` is float32. An empty list gives an absent value.
Value JoinGates(graph::Builder& builder, std::vector<Value> parts, DataType element);

// Each of these appends the whole layer, and returns its output.
Value LowerRealLstm(graph::Builder& builder, const LstmLayer& layer);
Value LowerIntegerLstm(const Context& context, const LstmLayer& layer);

// The operator LSTM with the basic kernel, which has other operands.
void LowerBasicLstm(const Context& context);

}  // namespace twite::ops
