// What the operators of one input share.
#pragma once

#include <functional>

#include "ops/context.h"
#include "ops/math/emit.h"

namespace twite::ops {

// A node's input and declared output. They have one type, and if it holds codes they are sound.
class Mapping {
 public:
  explicit Mapping(const Context& context);

  graph::Builder& builder() const { return context_.builder(); }
  const Value& input() const { return input_; }
  const TensorType& output() const { return output_; }
  bool quantized() const { return HoldsCodes(input_); }
  bool is_int8() const { return quantized() && input_.element == DataType::kInt8; }
  // Where the reference for uint8 differs from that for int8.
  bool was_uint8() const { return context_.file_input(0).element == DataType::kUInt8; }

  // All the codes of the output.
  portable::OutputRange whole_range() const;
  // From the input's scale, times `factor`, to the output's.
  portable::Multiplier Scaling(float factor = 1) const;

  // Each of these makes the node's output.
  void Set(const Value& result) const { context_.SetOutput(0, result); }
  // A function of real numbers, by a table of codes.
  void Sample(const std::function<float(float)>& function) const;
  // A function of int8 codes.
  void Tabulate(const std::function<int32_t(int32_t)>& function) const;
  // A portable operation on int8 or int16 codes.
  template <typename Operation>
  void Map(const Operation& operation) const {
    if (is_int8()) return Tabulate(operation);
    Set(EmitUnary<int16_t>(builder(), operation, input_, output_));
  }
  // A float function, which codes get by Sample.
  void Apply(UnaryOp op) const;

 private:
  const Context& context_;
  Value input_;
  TensorType output_;
};

}  // namespace twite::ops
