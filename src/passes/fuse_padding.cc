#include <algorithm>

#include "graph/uses.h"
#include "kernels/portable/conv.h"
#include "kernels/portable/copy.h"
#include "kernels/portable/hybrid.h"
#include "passes/passes.h"

namespace twite::passes {
namespace {

template <typename RealConv>
bool IsZero(const graph::Graph& graph, const graph::Value& fill, const RealConv&) {
  return graph.Contents<float>(fill)[0] == 0;
}

bool IsZero(const graph::Graph& graph, const graph::Value& fill, const portable::Int8Conv& conv) {
  return graph.Contents<int8_t>(fill)[0] == conv.arithmetic.input_zero_point;
}

bool IsUnpadded(const portable::Pad::Axis& axis) { return axis.before == 0 && axis.after == 0; }

void Absorb(const portable::Pad::Axis& axis, portable::Window& window) {
  window.input = axis.extent;
  window.pad += axis.before;
}

template <typename Conv>
void Fuse(const graph::Graph& graph, const graph::Uses& uses, graph::Node& node) {
  const Conv* original = node.As<Conv>();
  const graph::Node* producer = original ? uses.Producer(node.operands[0]) : nullptr;
  const portable::Pad* pad = producer ? producer->As<portable::Pad>() : nullptr;
  if (pad == nullptr) return;

  Conv conv = *original;
  portable::ConvShape& shape = conv.shape;
  const graph::Operand& image = producer->operands[0];
  const graph::Value& fill = producer->operands[1];
  const Shape expected = {shape.batch, shape.rows.input, shape.columns.input, shape.input_channels};
  if (producer->operands[2].shape != expected || !IsUnpadded(pad->axes[0]) ||
      !IsUnpadded(pad->axes[3]) || image.count() == 0 || graph.buffer(image).overwritten ||
      image.element != node.operands[0].element || !graph.IsConstant(fill) ||
      !IsZero(graph, fill, conv)) {
    return;
  }
  Absorb(pad->axes[1], shape.rows);
  Absorb(pad->axes[2], shape.columns);
  node.SetKernel(conv);
  node.operands[0] = image;
}

}  // namespace

void FusePadding(graph::Graph& graph) {
  const graph::Uses uses(graph);
  for (graph::Node& node : graph.nodes) {
    Fuse<portable::FloatConv>(graph, uses, node);
    Fuse<portable::Int8Conv>(graph, uses, node);
    Fuse<portable::WeightOnlyConv>(graph, uses, node);
  }
}

}  // namespace twite::passes
