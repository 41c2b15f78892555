// LSTM, UNIDIRECTIONAL_SEQUENCE_LSTM and BIDIRECTIONAL_SEQUENCE_LSTM: reading their operands.
#include <array>

#include "base/limits.h"
#include "graph/movement.h"
#include "ops/recurrent/lstm_layer.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

// Where one direction's operands start among the node's inputs.
struct Positions {
  int parameters = 1;  // A run of them: see the offsets below.
  int state = 18;      // The memory follows it.
  int norm_weights = 20;
  int auxiliary_weights = -1;
};

constexpr int kInputWeights = 0;
constexpr int kRecurrentWeights = 4;
constexpr int kPeepholes = 8;
constexpr int kBiases = 11;
constexpr int kProjection = 15;
constexpr int kProjectionBias = 16;

// For each portable::LstmGate, its place among the file's operands; -1 if it has none.
using Places = std::array<int, portable::kLstmGates>;
constexpr Places kGatePlaces = {1, 2, 3, 0};
constexpr Places kPeepholePlaces = {1, -1, 2, 0};

LstmLayer ReadLayer(const Context& context, const Sequence& sequence, const Positions& at) {
  const Value& input = sequence.input;
  const int first = at.parameters;
  const int forget = kGatePlaces[portable::kForgetGate];
  const int gates = context.has_input(first + kInputWeights) ? 4 : 3;
  const auto each_gate = [&](int position, const Shape& shape, const Places& places = kGatePlaces) {
    std::vector<Value> parts(gates);
    for (int gate = 0; gate < gates; ++gate) {
      if (places[gate] >= 0)
        parts[gate] = Parameter(context, position + places[gate], input, shape);
    }
    return parts;
  };

  const int32_t units = context.Input(first + kInputWeights + forget, "weight tensor", 2).dim(0);
  Require(CheckedExtent(int64_t{gates} * units) > 0, "the layer has no units");
  const bool projects = context.has_input(first + kProjection);
  const int32_t outputs =
      projects ? context.Input(first + kProjection, "projection", 2).dim(0) : units;
  LstmLayer layer = {
      .sequence = sequence, .shape = sequence.ShapeFor(units, outputs), .gates = gates};
  layer.shape.diagonal =
      outputs == units && context.Input(first + kRecurrentWeights + forget).rank() == 1;

  layer.input_weights = each_gate(first + kInputWeights, {units, input.dim(-1)});
  layer.recurrent_weights = each_gate(first + kRecurrentWeights,
                                      layer.shape.diagonal ? Shape{units} : Shape{units, outputs});
  layer.biases = each_gate(first + kBiases, {units});
  if (sequence.auxiliary.present()) {
    layer.auxiliary_weights = each_gate(at.auxiliary_weights, {units, sequence.auxiliary.dim(-1)});
  }
  if (context.has_input(first + kPeepholes + forget)) {
    layer.peepholes = each_gate(first + kPeepholes, {units}, kPeepholePlaces);
  }
  if (at.norm_weights >= 0 && context.has_input(at.norm_weights + forget)) {
    layer.norm_weights = each_gate(at.norm_weights, {units});
  }
  if (projects) layer.projection = Parameter(context, first + kProjection, input, {outputs, units});
  if (projects && context.has_input(first + kProjectionBias)) {
    layer.projection_bias = Parameter(context, first + kProjectionBias, input, {outputs});
  }
  layer.state = RecurrentState(context, at.state, sequence.batch(), outputs);
  layer.memory = RecurrentState(context, at.state + 1, sequence.batch(), units);
  return layer;
}

template <typename Options>
Value LowerDirection(const Context& context, const Sequence& sequence, const Positions& positions) {
  const auto options = context.options<Options>();
  Require(options.cell_clip >= 0 && options.proj_clip >= 0,
          "cell_clip is {} and proj_clip is {}; neither may be negative", options.cell_clip,
          options.proj_clip);
  LstmLayer layer = ReadLayer(context, sequence, positions);
  layer.activation = options.fused_activation_function;
  layer.cell_clip = options.cell_clip;
  layer.projection_clip = options.proj_clip;

  const DataType element = sequence.input.element;
  const DataType memory = element == kFloat32 ? kFloat32 : kInt16;
  Require(layer.state.element == element && layer.memory.element == memory,
          "the output state is {} and the cell state is {}; they must be {} and {}",
          layer.state.element, layer.memory.element, element, memory);
  return element == kFloat32 ? LowerRealLstm(context.builder(), layer)
                             : LowerIntegerLstm(context, layer);
}

void LowerLstm(const Context& context) {
  using Options = tflite::LSTMOptions;
  if (context.options<Options>().kernel_type == tflite::LSTMKernelType::kBasic) {
    return LowerBasicLstm(context);
  }
  context.SetOutput(0, LowerDirection<Options>(context, InputSequence(context, 2, 3, true), {}));
}

void LowerSequenceLstm(const Context& context) {
  using Options = tflite::UnidirectionalSequenceLSTMOptions;
  const Sequence sequence = InputSequence(context, 3, 3, context.options<Options>().time_major);
  context.SetOutput(0, LowerDirection<Options>(context, sequence, {}));
}

void LowerBidirectionalLstm(const Context& context) {
  using Options = tflite::BidirectionalSequenceLSTMOptions;
  constexpr Positions kForward = {1, 35, -1, 40};
  constexpr Positions kBackward = {18, 37, -1, 44};
  const auto options = context.options<Options>();
  LowerBidirectional(
      context, {39, 41, options.time_major, options.merge_outputs}, [&](const Sequence& sequence) {
        return LowerDirection<Options>(context, sequence, sequence.backward ? kBackward : kForward);
      });
}

}  // namespace

Value JoinGates(graph::Builder& builder, std::vector<Value> parts, DataType element) {
  if (parts.empty()) return {};
  for (Value& part : parts) {
    if (!part.present()) part = Zeros(builder, {element, parts[0].shape});
    if (element == kFloat32) part = Real(builder, part);
    Require(part.element == element, "a gate's operand is {}; it must be {}", part, element);
  }
  return graph::Concatenate(builder, parts, 0);
}

Definitions LstmOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::LSTM, LowerLstm, {kFloat32, kInt8, kUInt8}},
      {Builtin::UNIDIRECTIONAL_SEQUENCE_LSTM, LowerSequenceLstm, {kFloat32, kInt8, kInt16}},
      {Builtin::BIDIRECTIONAL_SEQUENCE_LSTM, LowerBidirectionalLstm, {kFloat32}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
