#include "ops/recurrent/sequence.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/limits.h"
#include "graph/movement.h"
#include "ops/dense/dot_product.h"
#include "ops/dense/weights.h"
#include "ops/math/elementwise.h"
#include "ops/quantization.h"

namespace twite::ops {

using enum DataType;

portable::RecurrentShape Sequence::ShapeFor(int32_t units, int32_t outputs) const {
  const int32_t steps = input.rank() == 3 ? input.dim(time_major ? 0 : 1) : 1;
  return {{steps, steps, 1, 1, 1, 0}, batch(), units, outputs, time_major, backward, false};
}

Shape Sequence::WithDepth(int32_t depth) const {
  Shape shape = input.shape;
  shape.back() = depth;
  return shape;
}

Sequence InputSequence(const Context& context, int least_rank, int most_rank, bool time_major) {
  const Value input = context.Input(0);
  Require(input.rank() >= least_rank && input.rank() <= most_rank,
          "the input is {}; it must have {} dimensions", input,
          std::clamp(input.rank(), least_rank, most_rank));
  return {.input = input, .time_major = time_major};
}

void LowerBidirectional(const Context& context, const Bidirectional& layer,
                        const std::function<Value(const Sequence&)>& lower_direction) {
  Sequence sequence = InputSequence(context, 3, 3, layer.time_major);
  const Value second = context.OptionalInput(layer.auxiliary);
  Require(!second.present() || (second.element == sequence.input.element && second.rank() == 3 &&
                                second.shape == sequence.WithDepth(second.dim(2))),
          "the auxiliary input {} may differ from the input {} only in depth", second,
          sequence.input);
  const bool shared = context.has_input(layer.auxiliary_weights);
  Require(!shared || second.present(), "there are auxiliary weights, but no auxiliary input");
  if (shared) sequence.auxiliary = second;
  const Value forward = lower_direction(sequence);

  sequence.backward = true;
  if (second.present() && !shared) sequence.input = second;
  const Value backward = lower_direction(sequence);

  if (layer.merge_outputs) {
    context.SetOutput(0, graph::Concatenate(context.builder(), {forward, backward}, 2));
  } else {
    context.SetOutput(0, forward);
    context.SetOutput(1, backward);
  }
}

Value Parameter(const Context& context, int position, const Value& input, const Shape& shape) {
  const Value given = context.Input(position);
  Require(given.shape == shape, "input {} is {}; it must be {}", position, given.shape, shape);
  return Weights(context, position, input, given.rank(), 0);
}

Value RecurrentState(const Context& context, int position, int32_t batch, int32_t size) {
  Require(context.file_input(position).is_variable,
          "input {} holds the layer's state, so it must be a variable", position);
  const Value stored = context.Input(position);
  if (stored.count() == int64_t{batch} * size) return stored.View({batch, size});
  Require(stored.rank() == 2 && stored.dim(1) == size, "the state in input {} is {}; it must be {}",
          position, stored.shape, Shape{batch, size});
  const TensorType type = {stored.element, {batch, size}, stored.quantization};
  CheckShape(type.shape);
  AlignedBytes initial(type.bytes());
  std::memset(initial.data(), type.element == kInt8 ? type.zero_point() : 0, type.bytes());
  return context.State(Format("input {} at batch {}", position, batch), type,
                       std::move(initial).Freeze());
}

bool IsSymmetricInt8(const Value& weights) {
  return weights.element == kInt8 && weights.quantization.scales.size() == 1 &&
         weights.zero_point() == 0;
}

Value Real(graph::Builder& builder, const Value& value) {
  return value.present() ? Convert(builder, value, {kFloat32}) : value;
}

Value Zeros(graph::Builder& builder, const TensorType& type) {
  return builder.Constant(type, SharedBytes::Copy(std::vector<std::byte>(type.bytes())));
}

Value Stack(graph::Builder& builder, const std::vector<Value>& parts) {
  Quantization rows;
  for (const Value& part : parts) {
    Require(part.element == parts[0].element && part.quantized() == parts[0].quantized(),
            "the gates have operands of both {} and {}; they must be alike", parts[0], part);
    if (!part.quantized()) continue;
    const std::vector<float> scales = ChannelScales(part, part.dim(0));
    rows.scales.insert(rows.scales.end(), scales.begin(), scales.end());
    rows.zero_points.resize(rows.scales.size(), part.zero_point());
  }
  Value stack = graph::Concatenate(builder, parts, 0);
  stack.quantization = std::move(rows);
  return stack;
}

Value ProjectSteps(graph::Builder& builder, const Value& input, const Value& weights,
                   const Value& bias, TensorType type) {
  const int32_t rows = input.dim(0) * (input.rank() == 3 ? input.dim(1) : 1);
  type.shape = {rows, weights.dim(0)};
  Value output = builder.Temporary(std::move(type));
  LowerDotProduct(builder, {.shape = DenseShape(rows, weights.dim(1), weights.dim(0)),
                            .input = input,
                            .weights = weights,
                            .bias = bias,
                            .output = output});
  return output;
}

Value ProjectRealSteps(graph::Builder& builder, const Sequence& sequence, const Value& weights,
                       const Value& auxiliary_weights, const Value& bias) {
  Value projected = ProjectSteps(builder, sequence.input, weights, bias, {kFloat32});
  if (!sequence.auxiliary.present()) return projected;
  return Apply(builder, BinaryOp::kAdd, projected,
               ProjectSteps(builder, sequence.auxiliary, auxiliary_weights, {}, {kFloat32}));
}

portable::RecurrentActivation RecurrentActivationOf(tflite::Activation activation) {
  if (activation == tflite::Activation::kTanh) return {portable::RecurrentActivation::kTanh};
  if (activation == tflite::Activation::kSignBit) return {portable::RecurrentActivation::kSignBit};
  return {portable::RecurrentActivation::kClip, RealRange(activation)};
}

}  // namespace twite::ops
