// What an operator's definition sees: its operands as core values, its options, and the builder.
//
// A definition checks the operands and options, works out the output shapes (those in the file are
// only hints), and appends core nodes. It reports a bad node with Require, Invalid or Unsupported,
// giving only the reason; its caller adds the place.
//
// Quantised uint8 tensors reach it as int8, with zero points 128 lower, and sub-byte constants as
// int8. The few operators for which that matters ask file_input or RawInput.
#pragma once

#include <any>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "graph/builder.h"
#include "tflite/model.h"

namespace twite::ops {

using graph::Value;

class Lowering;

class Context {
 public:
  // `values` has an entry for each tensor of the subgraph.
  Context(Lowering& lowering, int subgraph, const tflite::Operator& op, std::vector<Value>& values);

  graph::Builder& builder() const { return builder_; }
  Lowering& lowering() const { return lowering_; }
  const tflite::Operator& op() const { return op_; }
  const tflite::Subgraph& subgraph() const { return subgraph_; }

  // The defaults if the node has no options, or those of another operator.
  template <typename Options>
  Options options() const {
    const auto* given = std::any_cast<Options>(&op_.options);
    return given != nullptr ? *given : Options{};
  }

  int input_count() const { return static_cast<int>(op_.inputs.size()); }
  int output_count() const { return static_cast<int>(op_.outputs.size()); }
  bool has_input(int position) const {
    return position < input_count() && op_.inputs[position] >= 0;
  }

  // These fail if the operand is absent, except OptionalInput, which gives an absent value.
  Value Input(int position) const;
  Value OptionalInput(int position) const;
  // These also fail unless the input has the given rank or element type. `role` names it: "filter".
  Value Input(int position, std::string_view role, int rank) const;
  Value Input(int position, std::string_view role, DataType element) const;
  // With a quantised uint8 tensor as uint8.
  Value RawInput(int position) const;
  // Any tensor of the subgraph, by index.
  Value Tensor(int index) const;

  // The tensors as the file declares them.
  const tflite::Tensor& file_input(int position) const;
  const tflite::Tensor& file_output(int position) const;

  // The contents of a value that a definition needs while lowering, such as a shape or an axis.
  // If it depends on the input data, the plan is specialised to it.
  std::span<const std::byte> Known(const Value& value) const;
  // The same for an input of any integer type, in row-major order; Invalid if one passes 32 bits.
  std::vector<int32_t> KnownIntegers(int position) const;

  // The output's declared element type and quantisation, with the given shape.
  TensorType OutputType(int position, Shape shape) const;
  // Makes a temporary of that type the output, for a kernel to write.
  Value NewOutput(int position, Shape shape) const;
  // Makes an existing value the output. It takes on the declared quantisation, codes unchanged.
  void SetOutput(int position, Value value) const;
  // The same where the first axis of `value` is only a bound, and a run sets the int32 scalar
  // `extent` to the part that is in use. The kernel must still write all of `value`.
  void SetBoundedOutput(int position, Value value, const Value& extent) const;

  // The operator's own state, as Builder::State, named after this node and `role`.
  Value State(std::string_view role, TensorType type, SharedBytes initial = {}) const;

  template <typename Kernel, typename... Values>
  void Call(const Kernel& kernel, const Values&... operands) const {
    builder_.Call(kernel, operands...);
  }

 private:
  Lowering& lowering_;
  graph::Builder& builder_;
  int subgraph_index_;
  const tflite::Subgraph& subgraph_;
  const tflite::Operator& op_;
  std::vector<Value>& values_;
};

// `axis` in [-rank, rank) as one in [0, rank).
int NormalizeAxis(int32_t axis, int rank);

}  // namespace twite::ops
