// What the definitions of recurrent operators share.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "kernels/portable/recurrence.h"
#include "ops/context.h"
#include "tflite/options.h"

namespace twite::ops {

// One direction of a recurrent layer.
struct Sequence {
  // [batch, depth] for one step; else [batch, time, depth], or [time, batch, depth] if time-major.
  Value input;
  Value auxiliary;  // A second input, with weights of its own. May be absent.
  bool time_major = true;
  bool backward = false;

  int32_t batch() const { return input.dim(input.rank() == 3 && time_major ? 1 : 0); }

  portable::RecurrentShape ShapeFor(int32_t units, int32_t outputs) const;
  // The input's shape, with another depth.
  Shape WithDepth(int32_t depth) const;
};

// The sequence in input 0, which must have a rank in the given range.
Sequence InputSequence(const Context& context, int least_rank, int most_rank, bool time_major);

// Lowers both directions, and sets the outputs. Input `auxiliary` feeds both if it has weights, and
// otherwise takes the input's place for the backward one.
struct Bidirectional {
  int auxiliary;
  int auxiliary_weights;
  bool time_major;
  bool merge_outputs;
};
void LowerBidirectional(const Context& context, const Bidirectional& layer,
                        const std::function<Value(const Sequence&)>& lower_direction);

// Input `position`, which must have this shape. `input` is what it will multiply.
Value Parameter(const Context& context, int position, const Value& input, const Shape& shape);

// The variable in input `position`, as [batch, size]. If the file made it for another batch, the
// node gets state of its own for this one.
Value RecurrentState(const Context& context, int position, int32_t batch, int32_t size);

// Whether `weights` are int8 around 0, with one scale.
bool IsSymmetricInt8(const Value& weights);

// Float32 values, dequantised if need be. An absent value stays so.
Value Real(graph::Builder& builder, const Value& value);

Value Zeros(graph::Builder& builder, const TensorType& type);

// Matrices, one under the other. Quantised ones get a scale for each row.
Value Stack(graph::Builder& builder, const std::vector<Value>& parts);

// weights . input + bias for every step, as [rows, weights.dim(0)]. `type` is that of the result.
Value ProjectSteps(graph::Builder& builder, const Value& input, const Value& weights,
                   const Value& bias, TensorType type);

// The same in float, with the auxiliary input's part added.
Value ProjectRealSteps(graph::Builder& builder, const Sequence& sequence, const Value& weights,
                       const Value& auxiliary_weights, const Value& bias);

portable::RecurrentActivation RecurrentActivationOf(tflite::Activation activation);

}  // namespace twite::ops
