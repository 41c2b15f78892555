#include <algorithm>
#include <cstring>

#include "backends/cpu/math/map_step.h"
#include "backends/cpu/rewrite/arithmetic.h"
#include "backends/cpu/rewrite/sweep.h"
#include "graph/conv.h"
#include "graph/derived.h"
#include "graph/movement.h"
#include "kernels/portable/functions.h"
#include "kernels/portable/resize.h"

namespace twite::cpu {
namespace {

using graph::Node;
using portable::ConvShape;
using portable::FloatConv;
using portable::Int8Conv;
using enum graph::ConvOperand;

std::optional<ConvShape> ShapeOf(const Sweep& sweep, const Node& node) {
  if (const auto* conv = graph::ConvWithConstants<FloatConv>(sweep.graph(), &node))
    return conv->shape;
  if (const auto* conv = graph::ConvWithConstants<Int8Conv>(sweep.graph(), &node))
    return conv->shape;
  return std::nullopt;
}

// Gives the node a new result of that shape too.
graph::Value Reshape(Sweep& sweep, Node& node, const ConvShape& shape) {
  if (const auto* real = node.As<FloatConv>()) {
    node.SetKernel(FloatConv{shape, real->arithmetic});
  } else {
    node.SetKernel(Int8Conv{shape, node.As<Int8Conv>()->arithmetic});
  }
  TensorType type = node.operands[kOutput];
  type.shape = {shape.batch, shape.rows.output, shape.columns.output, shape.output_channels};
  node.operands[kOutput] = graph::Writing(sweep.graph().AddTemporary(type));
  node.operands[kInput].shape = {shape.batch, shape.rows.input, shape.columns.input,
                                 shape.input_channels};
  sweep.Changed(node);
  return node.operands[kOutput];
}

bool AreEqual(const portable::Copy& a, const portable::Copy& b) {
  return a.element_size == b.element_size && a.run == b.run && a.rank == b.rank &&
         std::memcmp(a.loops, b.loops, a.rank * sizeof(a.loops[0])) == 0;
}

// `grid` is the shape of the result, as [batch, rows, columns, channels].
portable::Copy SpaceToBatch(DataType element, const Shape& grid, int32_t down, int32_t across) {
  const int32_t images = grid[0] / down / across;
  const std::vector<int64_t> from =
      graph::RowMajor({images, grid[1], down, grid[2], across, grid[3]}).strides;
  const Shape extents = {down, across, images, grid[1], grid[2], grid[3]};
  return graph::PlanCopy(element, extents, {{from[2], from[4], from[0], from[1], from[3], 1}},
                         graph::RowMajor(extents));
}

portable::Window Dilated(portable::Window window, int32_t by) {
  window.input *= by;
  window.output *= by;
  window.dilation *= window.taps > 1 ? by : 1;
  window.pad *= by;
  return window;
}

}  // namespace

void RestoreDilation(Sweep& sweep, Node& node) {
  const std::optional<ConvShape> shape = ShapeOf(sweep, node);
  if (!shape || shape->batch < 2 || shape->rows.stride != 1 || shape->columns.stride != 1) return;
  Node* const producer = sweep.PrivateProducer(node.operands[kInput]);
  const auto map = graph::CopyMap::Of(producer);
  if (!map) return;
  const auto [batch, rows, columns, channels, outputs, groups] = *shape;
  const int32_t line = columns.input * channels;
  const int32_t across = std::max(map->Stride(channels, columns.input).value_or(0) / channels, 1);
  const int32_t down = std::max(map->Stride(line, rows.input).value_or(0) / across / line, 1);
  const graph::Value phases = node.operands[kOutput];
  const auto reach = [](const portable::Window& window, int32_t by) {
    return (int64_t{window.Span(window.output)} + window.pad + window.dilation) * by;
  };
  if (batch % (int64_t{down} * across) != 0 || down * across == 1 ||
      std::max(reach(rows, down), reach(columns, across)) > 1 << 24 ||
      !AreEqual(*producer->As<portable::Copy>(),
                SpaceToBatch(phases.element, {batch, rows.input, columns.input, channels}, down,
                             across))) {
    return;
  }
  node.operands[kInput].buffer = producer->operands[0].buffer;
  node.operands[kInput].offset = producer->operands[0].offset;
  const graph::Value image = Reshape(sweep, node,
                                     {batch / down / across, Dilated(rows, down),
                                      Dilated(columns, across), channels, outputs, groups});
  // The batch-to-space that follows undoes this.
  const portable::Copy back =
      SpaceToBatch(phases.element, {batch, rows.output, columns.output, outputs}, down, across);
  sweep.After(node, NewNode(node, back, image, phases));
}

void TrimConvolution(Sweep& sweep, Node& node) {
  std::optional<ConvShape> shape = ShapeOf(sweep, node);
  Node* const reader = shape ? sweep.SoleReader(node.operands[kOutput]) : nullptr;
  if (reader == nullptr || shape->pointwise()) return;
  // Other kernels may reach past their operands.
  if (!reader->As<portable::Copy>() && !ShapeOf(sweep, *reader) &&
      !LoopsOfMap(sweep.graph(), *reader))
    return;
  const graph::Value whole = node.operands[kOutput];
  graph::Operand& part =
      *std::ranges::find(reader->operands, whole.buffer, &graph::Operand::buffer);
  if (part.offset != 0 || part.element != whole.element || part.count() == 0 ||
      part.count() >= whole.count()) {
    return;
  }
  // The reader takes a view of the start, or else may be a copy of a corner of each image.
  const auto map = graph::CopyMap::Of(reader);
  const auto* copy = reader->As<portable::Copy>();
  if (copy != nullptr && !map) return;
  const int32_t channels = shape->output_channels;
  const int32_t line = shape->columns.output * channels;
  const auto count = static_cast<int32_t>(part.count());
  const int32_t columns = std::min(copy != nullptr ? copy->run : count, line) / channels;
  if (columns == 0 || count % (int64_t{columns} * channels * shape->batch) != 0) return;
  const Shape kept = {shape->batch, count / shape->batch / columns / channels, columns, channels};
  const portable::Copy crop = graph::PlanCopy(
      whole.element, kept,
      graph::RowMajor({shape->batch, shape->rows.output, shape->columns.output, channels}),
      graph::RowMajor(kept));
  if (kept[1] > shape->rows.output || (copy != nullptr ? !AreEqual(*copy, crop) : crop.rank != 0))
    return;

  shape->rows.output = kept[1];
  shape->columns.output = kept[2];
  part.buffer = Reshape(sweep, node, *shape).buffer;
  if (copy != nullptr) *reader = PlainCopy(*reader, part, reader->operands[1]);
  sweep.Changed(*reader);
}

// Floats are left alone, as a NaN would spread through the weights of zero.
void MergeGroups(Sweep& sweep, Node& node) {
  graph::Graph& graph = sweep.graph();
  const auto* found = graph::ConvWithConstants<Int8Conv>(graph, &node);
  if (found == nullptr || found->shape.groups == 1 || graph::IsDepthwise(found->shape) ||
      found->shape.filter_size() == 0) {
    return;
  }
  Int8Conv conv = *found;
  const int32_t outputs = conv.shape.output_channels / conv.shape.groups;
  const int32_t depth = conv.shape.depth();
  int32_t factor = simd::TraitsOf(sweep.target().isa).lanes / std::max({outputs, depth, 1});
  while (factor > 1 && conv.shape.groups % factor != 0) --factor;
  const graph::LazyBytes weights = graph.Lazy(node.operands[kWeights]);
  if (factor < 2 || outputs == 0 || weights.size() > size_t{INT32_MAX} / factor) return;

  const size_t runs = weights.size() / depth;
  const size_t group_runs = runs / conv.shape.groups;
  const int32_t zero = conv.arithmetic.weight_zero_point;
  const auto fill = [=](std::byte* out) {
    std::memset(out, zero, weights.size() * factor);
    for (size_t run = 0; run < runs; ++run) {
      std::memcpy(out + (run * factor + run / group_runs % factor) * depth,
                  weights.data() + run * depth, depth);
    }
  };
  conv.shape.groups /= factor;
  node.operands[kWeights] = graph::Reading(graph.AddConstant(
      {DataType::kInt8,
       {conv.shape.output_channels, conv.shape.rows.taps, conv.shape.columns.taps, factor * depth}},
      graph::Defer(graph::Recipe("merged groups", weights, depth, group_runs, factor, zero),
                   weights.size() * factor, fill)));
  node.SetKernel(conv);
  sweep.Changed(node);
}

// Each output of a resize is a weighted mean of its inputs, so a linear layer commutes with it.
void ConvolveBeforeResize(Sweep& sweep, Node& node) {
  using Bilinear = portable::ResizeBilinear<float, portable::FloatSampling>;
  const auto* conv = graph::ConvWithConstants<FloatConv>(sweep.graph(), &node);
  if (conv == nullptr || !conv->shape.pointwise()) return;
  const Node* producer = sweep.PrivateProducer(node.operands[kInput]);
  const Bilinear* original = producer != nullptr ? producer->As<Bilinear>() : nullptr;
  if (original == nullptr) return;
  Bilinear resize = *original;
  FloatConv small = *conv;
  const graph::Value image = producer->operands[0];
  if (resize.channels != small.shape.input_channels ||
      small.shape.output_channels > int64_t{2} * resize.channels ||
      2 * image.count() > node.operands[kInput].count()) {
    return;
  }
  const portable::FloatRange range = small.arithmetic.output;
  const graph::Value output = node.operands[kOutput];
  small.arithmetic.output = {-INFINITY, INFINITY};
  small.shape.batch = static_cast<int32_t>(image.count() / resize.channels);
  small.shape.rows = small.shape.columns = {1, 1, 1, 1, 1, 0};
  resize.channels = small.shape.output_channels;
  node.SetKernel(small);
  node.operands[kInput] = graph::Reading(image);
  const graph::Value mixed = Reshape(sweep, node, small.shape);
  const graph::Value large = IsUnbounded(range) ? output : sweep.graph().AddTemporary(output);
  sweep.After(node, NewNode(*producer, resize, mixed, large));
  if (IsUnbounded(range)) return;
  const portable::Unary<portable::Clip, float> clip = {static_cast<int32_t>(large.count()),
                                                       {range}};
  sweep.After(node, NewNode(node, clip, large, output));
}

}  // namespace twite::cpu
