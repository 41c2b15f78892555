#include "kit/case_model.h"

#include <cstring>

#include "base/error.h"
#include "ops/kit/kernel_set.h"
#include "tflite/option_fields.h"
#include "tflite/reader.h"
#include "tflite/writer.h"

namespace twite::kit {
namespace {

using Role = KernelOperand::Role;

int AddTensor(tflite::Subgraph& subgraph, const TensorType& type, std::string name) {
  tflite::Tensor& tensor = subgraph.tensors.emplace_back();
  static_cast<TensorType&>(tensor) = type;
  tensor.name = std::move(name);
  tensor.shape_signature = type.shape;
  tensor.has_rank = true;
  return static_cast<int>(subgraph.tensors.size() - 1);
}

// A built-in operator if one has the name, or else a custom one.
tflite::Operator OperatorNamed(const std::string& name) {
  for (auto code = tflite::Builtin{}; tflite::Name(code) != "UNKNOWN";
       code = static_cast<tflite::Builtin>(static_cast<int32_t>(code) + 1)) {
    if (tflite::Name(code) == name) return {.code = code};
  }
  return {.custom_name = name};
}

void AddOutputs(tflite::Subgraph& subgraph, tflite::Operator op,
                const std::vector<TensorType>& types) {
  for (const TensorType& type : types) {
    op.outputs.push_back(AddTensor(subgraph, type, Format("output {}", op.outputs.size())));
  }
  subgraph.outputs = op.outputs;
  subgraph.operators.push_back(std::move(op));
}

tflite::Operator OperatorOf(const KernelCase& test) {
  if (test.kernel.kernel != nullptr) return OperatorNamed(test.kernel.kernel->name);
  if (!test.name.empty() || !test.hosted.registration) return OperatorNamed(test.name);
  return {.code = static_cast<tflite::Builtin>(test.hosted.builtin_code),
          .custom_name = test.hosted.custom_name};
}

tflite::Subgraph MainSubgraph(const KernelCase& test) {
  tflite::Subgraph subgraph;
  tflite::Operator op = OperatorOf(test);
  if (!test.options_table.empty())
    op.options = tflite::MakeOptions(test.options_table, test.options);
  op.custom_options = SharedBytes::Copy(test.custom_options);
  for (const KernelOperand& input : test.inputs) {
    const int index = AddTensor(subgraph, input.type, Format("input {}", op.inputs.size()));
    op.inputs.push_back(input.role == Role::kAbsent ? -1 : index);
    const bool takes_data =
        input.role == Role::kConstant || (input.role == Role::kInput && !input.data.empty());
    if (const size_t bytes = takes_data ? input.type.bytes() : 0; input.data.size() != bytes) {
      twite::Fail(StatusCode::kInvalidArgument, "input {} has {} bytes of data, but takes {}",
                  index, input.data.size(), bytes);
    }
    if (input.role == Role::kInput) subgraph.inputs.push_back(index);
    if (input.role == Role::kConstant) subgraph.tensors[index].data = SharedBytes::Copy(input.data);
    subgraph.tensors[index].is_variable = input.role == Role::kVariable;
  }
  AddOutputs(subgraph, std::move(op), test.outputs);
  return subgraph;
}

Status PrepareMock(Context& context) { return context.RequestState(CaseModel::kCounterBytes); }

Status InvokeMock(Context& context) {
  ++*static_cast<int64_t*>(context.state());
  for (int32_t i = 0; i < context.output_count(); ++i) {
    const Tensor& output = *context.output(i);
    std::memset(output.data, 0, output.count() * size_t{1} * BitsPerElement(output.type) / 8);
  }
  const auto& mock = *static_cast<const MockSubgraph*>(context.external_context());
  if (mock.body) mock.body(context);
  return Status::kOk;
}

}  // namespace

CaseModel::CaseModel(const KernelCase& test) {
  if (test.kernel.kernel != nullptr) {
    kernels_.push_back(ops::KernelSet({.kernels = {test.kernel}}).registrations()[0]);
  }
  tflite::Model model = {.subgraphs = {MainSubgraph(test)}};
  for (const MockSubgraph& subgraph : test.subgraphs) model.subgraphs.push_back(AddMock(subgraph));
  model_ = tflite::Read(tflite::Write(model), "");  // The reader checks what the caller gave.
}

tflite::Subgraph CaseModel::AddMock(const MockSubgraph& given) {
  Mock& mock = mocks_.emplace_back(Mock{given, Format("mock {}", mocks_.size() + 1)});
  mock.kernel = {.name = mock.name.c_str(), .prepare = PrepareMock, .invoke = InvokeMock};
  kernels_.push_back({&mock.kernel, &mock.subgraph});

  tflite::Subgraph subgraph;
  for (const TensorType& type : given.inputs) {
    subgraph.inputs.push_back(
        AddTensor(subgraph, type, Format("input {}", subgraph.inputs.size())));
  }
  AddOutputs(subgraph, {.custom_name = mock.name, .inputs = subgraph.inputs}, given.outputs);
  return subgraph;
}

}  // namespace twite::kit
