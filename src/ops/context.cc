#include "ops/context.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "graph/table.h"
#include "ops/lowering.h"

namespace twite::ops {
namespace {

template <typename T>
std::vector<int32_t> Narrow(std::span<const std::byte> bytes) {
  std::vector<int32_t> narrow;
  for (const T value :
       std::span(reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T))) {
    Require(std::in_range<int32_t>(value), "the value {} does not fit in 32 bits", value);
    narrow.push_back(static_cast<int32_t>(value));
  }
  return narrow;
}

}  // namespace

Context::Context(Lowering& lowering, int subgraph, const tflite::Operator& op,
                 std::vector<Value>& values)
    : lowering_(lowering),
      builder_(lowering.builder()),
      subgraph_index_(subgraph),
      subgraph_(lowering.model().subgraphs[subgraph]),
      op_(op),
      values_(values) {}

const tflite::Tensor& Context::file_input(int position) const {
  Require(has_input(position), "input {} is missing", position);
  return subgraph_.tensors[op_.inputs[position]];
}

const tflite::Tensor& Context::file_output(int position) const {
  Require(position < output_count() && op_.outputs[position] >= 0, "output {} is missing",
          position);
  return subgraph_.tensors[op_.outputs[position]];
}

Value Context::Tensor(int index) const {
  return lowering_.Resolve(subgraph_index_, index, values_);
}

Value Context::Input(int position) const { return Tensor(file_input(position).index); }

Value Context::OptionalInput(int position) const {
  return has_input(position) ? Input(position) : Value();
}

Value Context::Input(int position, std::string_view role, int rank) const {
  Value value = Input(position);
  Require(value.rank() == rank, "the {} is {}; it must have {} dimensions", role, value, rank);
  return value;
}

Value Context::Input(int position, std::string_view role, DataType element) const {
  Value value = Input(position);
  Require(value.element == element, "the {} is {}; it must be {}", role,
          file_input(position).element, element);
  return value;
}

Value Context::RawInput(int position) const {
  return ToFileType(builder_, Input(position), file_input(position));
}

std::span<const std::byte> Context::Known(const Value& value) const {
  return builder_.Contents<std::byte>(lowering_.Specialize(value));
}

std::vector<int32_t> Context::KnownIntegers(int position) const {
  const Value value = RawInput(position);
  switch (value.element) {
    case DataType::kInt8:
      return Narrow<int8_t>(Known(value));
    case DataType::kUInt8:
      return Narrow<uint8_t>(Known(value));
    case DataType::kInt16:
      return Narrow<int16_t>(Known(value));
    case DataType::kInt32:
      return Narrow<int32_t>(Known(value));
    case DataType::kUInt32:
      return Narrow<uint32_t>(Known(value));
    case DataType::kInt64:
      return Narrow<int64_t>(Known(value));
    default:
      Invalid("input {} is {}; it must be an integer type", position, value.element);
  }
}

TensorType Context::OutputType(int position, Shape shape) const {
  TensorType type = CoreType(file_output(position));
  type.shape = std::move(shape);
  return type;
}

Value Context::NewOutput(int position, Shape shape) const {
  const TensorType type = OutputType(position, std::move(shape));
  return values_[op_.outputs[position]] = builder_.Temporary(type);
}

void Context::SetOutput(int position, Value value) const {
  const tflite::Tensor& declared = file_output(position);
  values_[declared.index] = Conform(builder_, std::move(value), declared);
}

void Context::SetBoundedOutput(int position, Value value, const Value& extent) const {
  SetOutput(position, std::move(value));
  lowering_.Bound(values_[op_.outputs[position]], extent);
}

Value Context::State(std::string_view role, TensorType type, SharedBytes initial) const {
  const auto node = &op_ - subgraph_.operators.data();
  return builder_.State(Format("{}@{}:{}/{}", op_.name(), subgraph_index_, node, role),
                        std::move(type), std::move(initial));
}

int NormalizeAxis(int32_t axis, int rank) {
  Require(axis >= -rank && axis < rank, "axis {} is out of range for {} dimensions", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

}  // namespace twite::ops
