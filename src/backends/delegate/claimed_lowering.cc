#include "backends/delegate/claimed_lowering.h"

#include <algorithm>

#include "abi/tensors.h"
#include "backends/delegate/hosted_op.h"
#include "ops/support.h"

namespace twite::delegate {
namespace {

using ops::Lowering;

void LowerNode(Lowering& lowering, Lowering::Frame& frame, HostedGraph& graph, Node& node);

// Lowers a node only to learn its shapes, and puts them in the context. Gives false if they depend
// on the input data.
bool Probe(Lowering& lowering, Lowering::Frame& frame, HostedGraph& graph, Node& node) {
  bool known = node.hosted() || ops::FindKernel(lowering.kernels(), node.op()) != nullptr ||
               !ops::DefinitionObstacle(graph.file(), node.op());
  std::vector<std::pair<int, graph::Value>> variables;
  for (const int index : node.op().inputs) {
    if (index >= 0 && graph.file().tensors[index].is_variable) {
      variables.emplace_back(index, frame.values[index]);
    }
  }
  const bool lowered = known && lowering.Attempt([&] {
    try {
      LowerNode(lowering, frame, graph, node);
    } catch (const Error& error) {
      // A delegate may well take what Twite cannot. A batch is another matter: it is then split.
      if (error.code() != StatusCode::kUnsupported || lowering.batch() > 0) throw;
      known = false;
    }
    return known;
  });
  // An attempt that is undone takes with it any working copy that it made.
  if (!lowered) {
    for (const auto& [index, value] : variables) frame.values[index] = value;
  }
  bool fixed = lowered || !known;
  for (const int index : node.op().outputs) {
    if (index < 0) continue;
    graph::Value& value = frame.values[index];
    if (!lowered) {
      TensorType type = ops::CoreType(graph.file().tensors[index]);
      type.shape = abi::ShapeOf(graph.tensors()[index]);
      // Kept from folding, which would take it for a constant of garbage.
      value = lowering.builder().graph().AddBuffer(type, {.overwritten = true});
    }
    fixed = fixed && !(lowered && lowering.ExtentOf(value).present());
    lowering.Bound(value, {});
    if (value.present()) graph.tensors().SetShape(index, value.shape);
  }
  return fixed;
}

// What a delegate's nodes write, for inputs that it has not seen before.
Shapes::List Derive(Lowering& lowering, Lowering::Frame& frame, HostedGraph& graph,
                    const Node& node) {
  Shapes::List derived = node.shapes().derived;
  std::optional<Error> failure;
  lowering.Attempt([&] {
    try {
      for (const int inner : node.covered()) Probe(lowering, frame, graph, graph.nodes()[inner]);
    } catch (const Error& error) {
      failure = error;
    }
    return false;
  });
  for (auto& [index, shape] : derived) {
    shape = abi::ShapeOf(graph.tensors()[index]);
    if (!graph.file().tensors[index].is_variable) frame.values[index] = {};
  }
  if (failure) throw Error(*failure);
  return derived;
}

Shapes ShapesFor(const ops::Context& context, Lowering::Frame& frame, HostedGraph& graph,
                 const Node& node) {
  Shapes shapes = {LoweredShapes(context, node), node.shapes().derived};
  if (!node.delegated() || shapes.inputs == node.shapes().inputs) return shapes;
  if (node.needs_static_shapes()) {
    const auto [now, then] = std::ranges::mismatch(shapes.inputs, node.shapes().inputs);
    Unsupported("{} takes only static shapes, but tensor {} is {} as well as {}", node.who(),
                now->first, now->second, then->second);
  }
  shapes.derived = Derive(context.lowering(), frame, graph, node);
  return shapes;
}

void LowerNode(Lowering& lowering, Lowering::Frame& frame, HostedGraph& graph, Node& node) {
  const int first = node.covered()[0];
  if (!node.hosted()) return lowering.LowerOperator(frame, first);
  lowering.LowerAs(frame, first, node.op(), [&](const ops::Context& context) {
    LowerHosted(context, graph, node, ShapesFor(context, frame, graph, node));
  });
}

class ProbingClaims final : public ops::Claims {
 public:
  explicit ProbingClaims(Environment& environment) : environment_(environment) {}

  const std::string& dynamic_node() const { return dynamic_node_; }

  bool Covers(int /*subgraph*/, int /*node*/) const override { return true; }

  void LowerNodes(Lowering& lowering, Lowering::Frame& frame) override {
    HostedGraph& graph = *environment_.graphs[frame.subgraph];
    for (const int input : graph.file().inputs) {
      graph.tensors().SetShape(input, frame.values[input].shape);
    }
    for (const int index : graph.plan()) {
      Node& node = graph.nodes()[index];
      if (Probe(lowering, frame, graph, node) || !dynamic_node_.empty()) continue;
      dynamic_node_ = tflite::DescribeNode(*environment_.model, frame.subgraph, node.covered()[0]);
    }
  }

 private:
  Environment& environment_;
  std::string dynamic_node_;
};

}  // namespace

bool PlannedClaims::Covers(int subgraph, int node) const {
  return environment_.graphs[subgraph]->Covers(node);
}

void PlannedClaims::LowerNodes(Lowering& lowering, Lowering::Frame& frame) {
  HostedGraph& graph = *environment_.graphs[frame.subgraph];
  for (const int index : graph.plan()) LowerNode(lowering, frame, graph, graph.nodes()[index]);
  if (frame.subgraph != lowering.request().subgraph) return;
  // A kept tensor that lies inside a delegate has no value. It is kept as an empty one.
  for (const int index : lowering.request().kept) {
    if (frame.values[index].present()) continue;
    TensorType type = ops::CoreType(graph.file().tensors[index]);
    type.shape = {0};
    frame.values[index] = lowering.builder().Temporary(type);
  }
}

std::string PropagateShapes(Environment& environment, int subgraph,
                            const std::vector<Shape>& input_shapes,
                            std::span<const KernelRegistration> kernels) {
  ProbingClaims claims(environment);
  ops::Lower(
      *environment.model,
      {.subgraph = subgraph, .input_shapes = input_shapes, .guards = true, .claims = &claims},
      kernels);
  return claims.dynamic_node();
}

}  // namespace twite::delegate
