#include <algorithm>

#include "graph/uses.h"
#include "kernels/portable/conv.h"
#include "kernels/portable/elementwise.h"
#include "kernels/portable/functions.h"
#include "kernels/portable/hybrid.h"
#include "passes/passes.h"

namespace twite::passes {
namespace {

using portable::FloatRange;

template <typename Operation>
using ClampedBinary = portable::Binary<portable::Clamped<Operation>, float>;

template <typename Arithmetic>
FloatRange& RangeOf(portable::Conv<Arithmetic>& conv) {
  return conv.arithmetic.output;
}
template <typename Operation>
FloatRange& RangeOf(ClampedBinary<Operation>& binary) {
  return binary.operation.range;
}
FloatRange& RangeOf(portable::HybridConv& conv) { return conv.range; }

// Whether `node` calls this kernel, which now clips too.
template <typename Kernel>
bool Narrow(graph::Node& node, FloatRange clip) {
  const Kernel* original = node.As<Kernel>();
  if (original == nullptr) return false;
  Kernel kernel = *original;
  FloatRange& range = RangeOf(kernel);
  range = {clip.Apply(range.min), clip.Apply(range.max)};
  node.SetKernel(kernel);
  return true;
}

template <typename... Kernels>
bool NarrowAny(graph::Node& node, FloatRange clip) {
  return (Narrow<Kernels>(node, clip) || ...);
}

}  // namespace

void FuseClips(graph::Graph& graph) {
  using Clip = portable::Unary<portable::Clip, float>;
  if (std::ranges::none_of(graph.nodes, &graph::Node::As<Clip>)) return;
  const graph::Uses uses(graph);
  for (graph::Node& node : graph.nodes) {
    const auto* clip = node.As<Clip>();
    graph::Node* producer = clip ? uses.PrivateProducer(node.operands[0]) : nullptr;
    if (producer == nullptr) continue;
    const graph::Operand& output = node.operands[1];
    if (graph.buffer(output).overwritten ||
        !NarrowAny<portable::FloatConv, portable::Conv<portable::WeightOnlyArithmetic>,
                   portable::HybridConv, ClampedBinary<portable::Add>,
                   ClampedBinary<portable::Subtract>, ClampedBinary<portable::Multiply>,
                   ClampedBinary<portable::Divide>>(*producer, clip->operation.range)) {
      continue;
    }
    producer->operands.back().buffer = output.buffer;
    producer->operands.back().offset = output.offset;
    node.op = nullptr;
  }
}

}  // namespace twite::passes
