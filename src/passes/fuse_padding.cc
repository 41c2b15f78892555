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

// Moves the padding into the windows, if it is all along the rows and the columns. The padded
// tensor may have other axes than the image, as long as it agrees in those.
bool Absorb(const portable::Pad& pad, portable::ConvShape& shape) {
  const int64_t line = int64_t{shape.columns.input} * shape.input_channels;
  const portable::ConvShape padded = shape;
  int64_t inner = 1;
  for (int32_t i = pad.rank; i-- > 0;) {
    const auto [before, extent, after] = pad.axes[i];
    const int32_t whole = before + extent + after;
    if (whole != extent) {
      const bool columns = inner == shape.input_channels && whole == padded.columns.input;
      if (!columns && (inner != line || whole != padded.rows.input)) return false;
      portable::Window& window = columns ? shape.columns : shape.rows;
      window.input = extent;
      window.pad += before;
    }
    inner *= whole;
  }
  return true;
}

// `reader` is the convolution, or for a hybrid one the node that quantises its input.
template <typename Conv>
bool Fuse(const graph::Graph& graph, const graph::Uses& uses, graph::Node& node,
          graph::Node& reader) {
  const Conv* original = node.As<Conv>();
  const graph::Node* producer = original ? uses.Producer(reader.operands[0]) : nullptr;
  const portable::Pad* pad = producer ? producer->As<portable::Pad>() : nullptr;
  if (pad == nullptr) return false;

  Conv conv = *original;
  portable::ConvShape& shape = conv.shape;
  const graph::Operand& image = producer->operands[0];
  const graph::Value& fill = producer->operands[1];
  if (image.count() == 0 || graph.buffer(image).overwritten ||
      image.element != reader.operands[0].element || !graph.IsConstant(fill) ||
      !IsZero(graph, fill, conv) || !Absorb(*pad, shape)) {
    return false;
  }
  reader.operands[0] = graph::Reading(
      image.View({shape.batch, shape.rows.input, shape.columns.input, shape.input_channels}));
  node.SetKernel(conv);
  return true;
}

// An image's grid holds zero with or without the padding, so it stays the same.
void FuseHybrid(const graph::Graph& graph, const graph::Uses& uses, graph::Node& node) {
  if (node.As<portable::HybridConv>() == nullptr) return;
  graph::Node* quantizer = uses.PrivateProducer(node.operands[0]);
  if (quantizer == nullptr || !Fuse<portable::HybridConv>(graph, uses, node, *quantizer)) return;
  const graph::Value& image = quantizer->operands[0];
  quantizer->SetKernel(
      portable::DynamicQuantize{image.dim(0), static_cast<int32_t>(image.count() / image.dim(0))});
}

}  // namespace

void FusePadding(graph::Graph& graph) {
  if (std::ranges::none_of(graph.nodes, &graph::Node::As<portable::Pad>)) return;
  const graph::Uses uses(graph);
  for (graph::Node& node : graph.nodes) {
    // One padding may follow another.
    while (Fuse<portable::FloatConv>(graph, uses, node, node) ||
           Fuse<portable::Int8Conv>(graph, uses, node, node) ||
           Fuse<portable::WeightOnlyConv>(graph, uses, node, node)) {
    }
    FuseHybrid(graph, uses, node);
  }
}

}  // namespace twite::passes
