// LSTM with the basic kernel: one step, with one matrix for the input and the state together.
#include <cmath>

#include "base/limits.h"
#include "graph/movement.h"
#include "kernels/portable/lstm_cells.h"
#include "ops/quantization.h"
#include "ops/recurrent/lstm_layer.h"
#include "ops/working_copy.h"

namespace twite::ops {
namespace {

using enum DataType;

enum Input { kInput, kState, kWeights, kBias, kMemory };
enum Output { kNewState, kNewMemory, kJoinedInputs, kGateInputs };

// For each portable::LstmGate, its place in the matrix.
constexpr int kGatePlaces[portable::kLstmGates] = {2, 1, 3, 0};

// The quantised form fixes its scales: 2^-7 for activations, 2^-12 for gates and 2^-11 for memory.
Value QuantizedGateInputs(const Context& context, Value joined, Value weights, const Value& bias) {
  Require(std::abs(std::log2(context.file_output(kNewMemory).scale()) + 11) < 1e-3F,
          "the cell state has scale {}; it must be 2^-11", context.file_output(kNewMemory).scale());
  Require(bias.quantized(), "the bias has no scale");
  joined.quantization = {{1}, {0}};
  weights.quantization = {{bias.scale()}, {weights.zero_point()}};
  return ProjectSteps(context.builder(), joined, weights, bias, {kInt16, {}, {{0x1p-12F}, {0}}});
}

// A product of two int16 fractions is rounded to 16 bits, and then again by `exponent` bits.
portable::Multiplier FractionProduct(int32_t exponent) { return {1 << 16, -exponent}; }

Value CallCell(graph::Builder& builder, const LstmLayer& layer, const LstmOperands& operands) {
  if (layer.state.element == kFloat32) {
    const portable::RealCell<float> cell = {.activation = RecurrentActivationOf(layer.activation),
                                            .memory_range = RealRange(tflite::Activation::kNone)};
    return CallLstm(builder, layer, cell, operands);
  }
  const portable::IntegerCell<int8_t, int32_t, portable::SeriesCurves> cell = {
      .kept = FractionProduct(0),
      .admitted = FractionProduct(4),
      .emitted = FractionProduct(8),
      .memory_range = {0, INT16_MIN, INT16_MAX},
      .hidden_range = {0, INT8_MIN, INT8_MAX},
      .curves = {1, 3}};
  return CallLstm(builder, layer, cell, operands);
}

}  // namespace

void LowerBasicLstm(const Context& context) {
  graph::Builder& builder = context.builder();
  const Sequence sequence = InputSequence(context, 2, 2, true);
  const Value& input = sequence.input;
  const bool real = input.element == kFloat32;
  const Value state = context.Input(kState, "output state", input.element);
  const Value memory = context.Input(kMemory, "cell state", real ? kFloat32 : kInt16);
  Require(state.rank() == 2 && state.dim(0) == input.dim(0) && state.dim(1) > 0 &&
              memory.shape == state.shape,
          "the output state is {} and the cell state is {}; both must be [{},units]", state.shape,
          memory.shape, input.dim(0));
  const int32_t units = state.dim(1);
  const int32_t sums = CheckedExtent(int64_t{portable::kLstmGates} * units);
  const Value weights =
      Parameter(context, kWeights, input, {sums, CheckedExtent(int64_t{input.dim(1)} + units)});
  const Value bias = Parameter(context, kBias, input, {sums});

  const Value joined = graph::Concatenate(builder, {input, state}, 1);
  const Value gate_inputs = real ? ProjectSteps(builder, joined, weights, bias, {kFloat32})
                                 : QuantizedGateInputs(context, joined, weights, bias);
  std::vector<Value> gates;
  for (const int place : kGatePlaces) {
    gates.push_back(graph::Slice(builder, gate_inputs, 1, place * units, units));
  }

  // The state's part is already in the sums, so the kernel gets a diagonal of zeros.
  LstmLayer layer = {.sequence = sequence,
                     .shape = sequence.ShapeFor(units, units),
                     .gates = portable::kLstmGates,
                     .state = WorkingCopy(builder, state),
                     .memory = WorkingCopy(builder, memory)};
  layer.shape.diagonal = true;
  const Value output = CallCell(builder, layer,
                                {.projected = graph::Concatenate(builder, gates, 1),
                                 .weights = Zeros(builder, {input.element, {sums}})});

  if (context.file_input(kState).is_variable) graph::CopyInto(builder, output, state);
  if (context.file_input(kMemory).is_variable) graph::CopyInto(builder, layer.memory, memory);
  context.SetOutput(kNewState, output);
  context.SetOutput(kNewMemory, layer.memory);
  context.SetOutput(kJoinedInputs, joined);
  context.SetOutput(kGateInputs, gate_inputs);
}

}  // namespace twite::ops
