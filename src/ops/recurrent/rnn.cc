// RNN, UNIDIRECTIONAL_SEQUENCE_RNN and BIDIRECTIONAL_SEQUENCE_RNN.
#include "ops/recurrent/sequence.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

// The inputs from `first` on are the input weights, the recurrent weights, the bias and the state.
Value LowerDirection(const Context& context, const Sequence& sequence, int first,
                     tflite::Activation activation, int auxiliary_weights = -1) {
  graph::Builder& builder = context.builder();
  const Value& input = sequence.input;
  const int32_t units = context.Input(first, "weight tensor", 2).dim(0);
  const Value weights = Parameter(context, first, input, {units, input.dim(-1)});
  const Value recurrent = Parameter(context, first + 1, input, {units, units});
  const Value bias = Parameter(context, first + 2, input, {units});
  const Value state = RecurrentState(context, first + 3, sequence.batch(), units);
  Require(state.element == kFloat32, "the state is {}; it must be float32", state.element);
  const Value auxiliary =
      sequence.auxiliary.present()
          ? Parameter(context, auxiliary_weights, input, {units, sequence.auxiliary.dim(-1)})
          : Value();

  const Value projected = ProjectRealSteps(builder, sequence, weights, auxiliary, bias);
  Value output = builder.Temporary({kFloat32, sequence.WithDepth(units)});
  const portable::RecurrentShape shape = sequence.ShapeFor(units, units);
  const portable::RecurrentActivation function = RecurrentActivationOf(activation);
  if (IsSymmetricInt8(recurrent)) {
    builder.Call(portable::Rnn<int8_t>{shape, recurrent.scale(), function}, projected, recurrent,
                 state, output);
  } else {
    builder.Call(portable::Rnn<float>{shape, 1, function}, projected, Real(builder, recurrent),
                 state, output);
  }
  return output;
}

void LowerRnn(const Context& context) {
  const auto options = context.options<tflite::RNNOptions>();
  context.SetOutput(0, LowerDirection(context, InputSequence(context, 2, 2, true), 1,
                                      options.fused_activation_function));
}

void LowerSequenceRnn(const Context& context) {
  const auto options = context.options<tflite::SequenceRNNOptions>();
  context.SetOutput(0, LowerDirection(context, InputSequence(context, 3, 3, options.time_major), 1,
                                      options.fused_activation_function));
}

void LowerBidirectionalRnn(const Context& context) {
  const auto options = context.options<tflite::BidirectionalSequenceRNNOptions>();
  LowerBidirectional(
      context, {9, 10, options.time_major, options.merge_outputs}, [&](const Sequence& sequence) {
        return LowerDirection(context, sequence, sequence.backward ? 5 : 1,
                              options.fused_activation_function, sequence.backward ? 11 : 10);
      });
}

}  // namespace

Definitions RnnOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::RNN, LowerRnn, {kFloat32}},
      {Builtin::UNIDIRECTIONAL_SEQUENCE_RNN, LowerSequenceRnn, {kFloat32}},
      {Builtin::BIDIRECTIONAL_SEQUENCE_RNN, LowerBidirectionalRnn, {kFloat32}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
