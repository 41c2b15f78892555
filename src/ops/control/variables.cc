// Resource variables, which are state named by VAR_HANDLE, and CALL_ONCE, which initialises them.
#include <algorithm>

#include "graph/control.h"
#include "graph/movement.h"
#include "kernels/portable/control.h"
#include "kernels/portable/copy.h"
#include "ops/control/calls.h"
#include "ops/lowering.h"
#include "ops/registry.h"
#include "tflite/options.h"
#include "tflite/printable.h"

namespace twite::ops {
namespace {

using enum graph::Control::Kind;

void LowerVarHandle(const Context& context) {
  const auto options = context.options<tflite::VarHandleOptions>();
  const std::string name = options.container.empty()
                               ? options.shared_name
                               : Format("{}/{}", options.container, options.shared_name);
  Value handle = context.lowering().resources().Handle(name);
  if (context.file_output(0).element == kInt32) handle.element = kInt32;  // As in old files.
  context.SetOutput(0, handle);
}

// The variable that input 0 names. Its first use gives it the type of `tensor`, with `shape`.
Value Variable(const Context& context, const tflite::Tensor& tensor, const Shape& shape) {
  Resources& resources = context.lowering().resources();
  const std::string name = resources.NameOf(context.Input(0));
  TensorType type = CoreType(tensor);
  type.shape = shape;
  Value variable = resources.Find(name);
  if (!variable.present()) {
    variable = context.builder().State(name, type, InitialState(tensor, shape));
    resources.Set(name, variable);
  }
  Require(context.builder().graph().buffer(variable).storage == graph::Storage::kState,
          "the resource \"{}\" is not a variable", tflite::Printable(name));
  Require(variable.element == type.element, "the variable \"{}\" holds {}, not {}",
          tflite::Printable(name), variable.element, type.element);
  return variable;
}

// A copy, as the variable may be assigned while the value is still needed.
void LowerReadVariable(const Context& context) {
  const tflite::Tensor& declared = context.file_output(0);
  const Value variable = Variable(context, declared, declared.shape);
  graph::CopyInto(context.builder(), variable, context.NewOutput(0, variable.shape));
}

void LowerAssignVariable(const Context& context) {
  const Value value = context.Input(1);
  const Value variable = Variable(context, context.file_input(1), value.shape);
  if (variable.shape != value.shape) {
    Unsupported("the variable holds {}, but gets {}; a variable must keep its shape",
                variable.shape, value.shape);
  }
  if (value.buffer != variable.buffer) graph::CopyInto(context.builder(), value, variable);
}

// Succeeds if all that the subgraph does is to copy constants into state that nothing has used yet.
// They then become that state's first contents, and no node is left.
bool TryToFoldInitializer(const Context& context, int subgraph) {
  graph::Graph& graph = context.builder().graph();
  const graph::Builder::Mark start = context.builder().mark();
  context.lowering().Inline(subgraph, {});

  std::vector<graph::Node*> assignments;
  for (graph::Node& node : std::span(graph.nodes).subspan(start.nodes)) {
    if (!node.op) continue;
    if (!node.op->pure()) return false;
    if (std::ranges::none_of(node.operands, [&](const graph::Operand& operand) {
          return operand.present() && operand.written && graph.buffer(operand).overwritten;
        })) {
      continue;
    }
    const auto* copy = node.As<portable::Copy>();
    if (copy == nullptr || copy->rank > 0 || !graph.IsConstant(node.operands[0])) return false;
    const Value& target = node.operands[1];
    if (graph.buffer(target).storage != graph::Storage::kState || !graph.IsWhole(target) ||
        std::cmp_less(target.buffer, start.buffers)) {
      return false;
    }
    assignments.push_back(&node);
  }
  for (graph::Node* node : assignments) {
    const Value& source = node->operands[0];
    graph.buffers[node->operands[1].buffer].data =
        graph.buffer(source).data.Part(graph.Contents<std::byte>(source));
    *node = {};
  }
  return true;
}

void LowerCallOnce(const Context& context) {
  const int subgraph = CallOptions<tflite::CallOnceOptions>(context).init_subgraph_index;
  Lowering& lowering = context.lowering();
  graph::Builder& builder = context.builder();
  const std::string name = Format("CALL_ONCE@{}", subgraph);
  const Value earlier = lowering.resources().Find(name);
  if (builder.graph().IsConstant(earlier)) return;
  if (!earlier.present() &&
      lowering.Attempt([&] { return TryToFoldInitializer(context, subgraph); })) {
    lowering.resources().Set(name, builder.Constant(std::vector<int32_t>{1}));
    return;
  }

  const Value called = builder.State(name, {kInt32, {1}});
  lowering.resources().Set(name, called);
  const Value first = builder.Temporary({kBool, {}});
  context.Call(portable::IsIndex{0}, called, first);
  graph::AddControl(builder, kIf, first);
  if (!lowering.Attempt([&] {
        lowering.Inline(subgraph, {});
        return true;
      })) {
    Unsupported("shapes in the subgraph that it calls depend on data");
  }
  graph::CopyInto(builder, builder.Constant(std::vector<int32_t>{1}), called);
  graph::AddControl(builder, kEndIf);
}

}  // namespace

Definitions VariableOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::VAR_HANDLE, LowerVarHandle, {kResource, kInt32}, -1},
      {Builtin::READ_VARIABLE, LowerReadVariable, TypeSet::Any(), -1},
      {Builtin::ASSIGN_VARIABLE, LowerAssignVariable, TypeSet::Any(), 1},
      {Builtin::CALL_ONCE, LowerCallOnce, TypeSet::Any()},
  };
  return kDefinitions;
}

}  // namespace twite::ops
