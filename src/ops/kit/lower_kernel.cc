#include "ops/kit/lower_kernel.h"

#include "graph/control.h"
#include "ops/kit/probe.h"
#include "ops/lowering.h"
#include "ops/registry.h"
#include "ops/support.h"

namespace twite::ops {
namespace {

// A replacement gets the checks and the shapes of the definition that it replaces.
std::vector<Shape> FirstOutputShapes(const Context& context) {
  std::vector<Shape> shapes;
  for (int i = 0; i < context.output_count(); ++i) shapes.push_back(context.file_output(i).shape);
  if (DefinitionObstacle(context.subgraph(), context.op())) return shapes;
  context.lowering().Attempt([&] {
    try {
      FindDefinition(context.op())->lower(context);
      for (int i = 0; i < context.output_count(); ++i) {
        shapes[i] = context.Tensor(context.op().outputs[i]).shape;
      }
    } catch (const Error& error) {
      if (error.code() != StatusCode::kUnsupported) throw;
    }
    return false;
  });
  return shapes;
}

void RecordInputs(const Context& context, const std::vector<Value>& inputs, KernelRecord& record) {
  graph::Builder& builder = context.builder();
  // A subgraph's computed constants may differ between its calls, which share one resident.
  const bool called_once = builder.origin().subgraph == context.lowering().request().subgraph;
  for (int i = 0; i < context.input_count(); ++i) {
    record.AddTensor(inputs[i]);
    SharedBytes& constant = record.constants.emplace_back();
    if (!inputs[i].present()) {
      record.tensors.back().rank = -1;
    } else if ((called_once || !context.file_input(i).data.empty()) && builder.Fold(inputs[i])) {
      constant =
          builder.graph().buffer(inputs[i]).data.Part(builder.Contents<std::byte>(inputs[i]));
      record.tensors.back().data = const_cast<std::byte*>(constant.data());
    }
  }
}

TensorType BytesType(size_t bytes) { return {kUInt8, {static_cast<int32_t>(bytes)}}; }

void AddNode(const Context& context, const std::vector<Value>& inputs,
             const std::shared_ptr<const KernelRecord>& record) {
  graph::Builder& builder = context.builder();
  std::vector<graph::Operand> operands;
  for (const Value& input : inputs) {
    const bool variable =
        input.present() && builder.graph().buffer(input).storage == graph::Storage::kState;
    operands.push_back({input, variable});
  }
  for (int i = 0; i < context.output_count(); ++i) {
    operands.push_back(graph::Writing(builder.Temporary(record->types[operands.size()])));
  }
  std::vector<SubgraphPorts> callees;
  for (const portable::KitSubgraph& callee : record->subgraphs) {
    SubgraphPorts& ports = callees.emplace_back();
    for (int i = 0; i < callee.input_count + callee.output_count; ++i) {
      const Value carrier = graph::AddCarrier(builder, record->types[operands.size()]);
      (i < callee.input_count ? ports.inputs : ports.outputs).push_back(carrier);
      operands.push_back({carrier, i < callee.input_count});
    }
  }
  for (const size_t bytes : record->scratch_bytes) {
    operands.push_back(graph::Writing(builder.Temporary(BytesType(bytes))));
  }
  operands.push_back(record->state_bytes == 0
                         ? graph::Operand()
                         : graph::Writing(context.State("state", BytesType(record->state_bytes))));

  const graph::Origin origin = builder.origin();
  const auto op = std::make_shared<KernelOp>(record, Format("{}:{}", origin.subgraph, origin.node));
  builder.Add(op, operands);
  for (size_t i = 0; i < callees.size(); ++i) {
    op->AddRoutine(graph::BeginRoutine(builder));
    InlineForKernel(context, record->subgraphs[i].index, callees[i]);
    graph::AddControl(builder, graph::Control::Kind::kEndRoutine);
  }
  for (int i = 0; i < context.output_count(); ++i) {
    // With no extent, which also clears any that FirstOutputShapes left.
    context.SetBoundedOutput(i, operands[inputs.size() + i], {});
  }
}

}  // namespace

bool LowerKitKernel(const Context& context, const KernelRegistration& registration) {
  const graph::Origin origin = context.builder().origin();
  const auto record = std::make_shared<KernelRecord>(KernelRecord{
      .registration = registration,
      .place = tflite::DescribeNode(context.lowering().model(), origin.subgraph, origin.node),
      .input_count = context.input_count(),
      .output_count = context.output_count(),
      .custom_options = context.op().custom_options});

  std::vector<Value> inputs;
  for (int i = 0; i < context.input_count(); ++i) {
    inputs.push_back(context.has_input(i) ? context.RawInput(i) : Value());
  }
  RecordInputs(context, inputs, *record);
  const std::vector<Shape> shapes = FirstOutputShapes(context);
  for (int i = 0; i < context.output_count(); ++i) {
    TensorType type = UnpackedType(context.file_output(i));
    type.shape = shapes[i];
    record->AddTensor(type);
  }

  if (ProbeKernel(context, *record)) {
    AddNode(context, inputs, record);
    return true;
  }
  if (const auto obstacle = DefinitionObstacle(context.subgraph(), context.op())) {
    Unsupported("its kernel declines it, and {}", obstacle->problem);
  }
  return false;
}

}  // namespace twite::ops
