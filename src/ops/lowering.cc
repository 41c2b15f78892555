#include "ops/lowering.h"

#include <algorithm>

#include "graph/table.h"
#include "ops/registry.h"
#include "ops/support.h"
#include "tflite/constants.h"

namespace twite::ops {
namespace {

bool IsByte(DataType type) { return type == kInt8 || type == kUInt8; }

TensorType UnpackedType(const tflite::Tensor& tensor) {
  return {tflite::UnpackedType(tensor.element), tensor.shape, tensor.quantization};
}

// int8 variables start at their zero point, and all others at zero.
SharedBytes InitialState(const tflite::Tensor& tensor) {
  const TensorType type = CoreType(tensor);
  if (type.element != kInt8) return {};
  AlignedBytes bytes(type.bytes());
  const int32_t code = tensor.element == kUInt8 ? -128 : type.zero_point();
  std::ranges::fill(bytes.span(), static_cast<std::byte>(code));
  return std::move(bytes).Freeze();
}

}  // namespace

TensorType CoreType(const tflite::Tensor& tensor) {
  TensorType type = UnpackedType(tensor);
  if (type.element == kUInt8 && type.quantized()) return graph::WithOtherSignedness(type);
  return type;
}

Value Conform(graph::Builder& builder, Value value, const tflite::Tensor& tensor) {
  TensorType declared = CoreType(tensor);
  if (value.element != declared.element) {
    // A uint8 tensor is held as int8 or as itself, by whether it is quantised.
    Require(tensor.element == kUInt8 && IsByte(value.element), "{} is declared as {}, but gets {}",
            tflite::DescribeTensor(tensor), tensor.element, value.element);
    value = graph::FlipSignedness(builder, value);
  }
  value.quantization = std::move(declared.quantization);
  return value;
}

Value ToFileType(graph::Builder& builder, const Value& value, const tflite::Tensor& tensor) {
  const bool flipped = tensor.element == kUInt8 && value.element == kInt8;
  return flipped ? graph::FlipSignedness(builder, value) : value;
}

Value Lowering::Materialize(int subgraph, const tflite::Tensor& tensor) {
  if (tensor.is_variable) {
    return builder_.State(Format("{}:{}:{}", subgraph, tensor.index, tensor.name), CoreType(tensor),
                          InitialState(tensor));
  }
  if (tensor.count() == 0) return builder_.Temporary(CoreType(tensor));
  Require(!tensor.data.empty(), "{} is read, but has no data and no operator has written it",
          tflite::DescribeTensor(tensor));
  if (tensor.element == kString) Unsupported("{} holds strings", tflite::DescribeTensor(tensor));
  return Conform(builder_, builder_.Constant(UnpackedType(tensor), tflite::DenseData(tensor)),
                 tensor);
}

const Value& Lowering::Resolve(int subgraph, int tensor, std::vector<Value>& values) {
  if (values[tensor].present()) return values[tensor];
  Value& stored = stored_[{subgraph, tensor}];
  if (!stored.present()) stored = Materialize(subgraph, model_.subgraphs[subgraph].tensors[tensor]);
  return stored;
}

Value Lowering::Specialize(const Value& value) {
  if (!builder_.Fold(value)) Unsupported("an operand that sets a shape depends on the input data");
  return value;
}

void Lowering::Bound(Value& slot, const Value& extent) {
  Shape shape = slot.shape;
  shape[0] = builder_.Contents<int32_t>(Specialize(extent))[0];
  slot = slot.View(shape);
}

void Lowering::LowerOperator(int subgraph, int node, std::vector<Value>& values) {
  const tflite::Operator& op = model_.subgraphs[subgraph].operators[node];
  builder_.set_origin({subgraph, node});
  try {
    FindDefinition(op)->lower(Context(*this, subgraph, op, values));
  } catch (const Error& error) {
    throw error.At(tflite::DescribeNode(model_, subgraph, node));
  }
}

std::vector<Value> Lowering::Inline(int subgraph, const std::vector<Value>& inputs) {
  const tflite::Subgraph& body = model_.subgraphs[subgraph];
  Require(inputs.size() == body.inputs.size(), "subgraph {} takes {} inputs, but gets {}", subgraph,
          body.inputs.size(), inputs.size());
  std::vector<Value> values(body.tensors.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    values[body.inputs[i]] = Conform(builder_, inputs[i], body.tensors[body.inputs[i]]);
  }
  const graph::Origin caller = builder_.origin();
  for (int node = 0; node < std::ssize(body.operators); ++node) {
    LowerOperator(subgraph, node, values);
  }
  builder_.set_origin(caller);
  std::vector<Value> outputs;
  outputs.reserve(body.outputs.size());
  for (const int output : body.outputs) outputs.push_back(Resolve(subgraph, output, values));
  return outputs;
}

graph::Graph Lower(const tflite::Model& model, const LoweringRequest& request) {
  RequireSupported(model);
  Lowering lowering(model);
  graph::Builder& builder = lowering.builder();
  builder.set_origin({request.subgraph});
  const tflite::Subgraph& entry = model.subgraphs[request.subgraph];

  std::vector<Value> inputs;
  for (size_t i = 0; i < entry.inputs.size(); ++i) {
    TensorType type = UnpackedType(entry.tensors[entry.inputs[i]]);
    type.shape = request.input_shapes[i];
    inputs.push_back(builder.Input(type));
  }
  const std::vector<Value> outputs = lowering.Inline(request.subgraph, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    builder.Output(ToFileType(builder, outputs[i], entry.tensors[entry.outputs[i]]));
  }
  return std::move(builder).Finish();
}

}  // namespace twite::ops
