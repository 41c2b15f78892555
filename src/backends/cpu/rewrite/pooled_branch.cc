// Segmentation heads and point networks repeat one pooled vector over the whole image, and
// concatenate it with the other channels before a 1x1 convolution.
#include <algorithm>

#include "backends/cpu/math/broadcast.h"
#include "backends/cpu/rewrite/arithmetic.h"
#include "backends/cpu/rewrite/sweep.h"
#include "graph/conv.h"
#include "graph/derived.h"
#include "graph/movement.h"
#include "kernels/portable/resize.h"

namespace twite::cpu {
namespace {

using graph::Node;
using portable::ConvShape;
using portable::FloatConv;
using enum graph::ConvOperand;

// The channels that one copy gives to each pixel.
struct Branch {
  Node* copy;
  int32_t first;
  int32_t count;
};

// Empty unless the layer's input is made by such copies alone, for it alone.
std::vector<Branch> BranchesOf(const Sweep& sweep, const Node& layer, const ConvShape& shape) {
  const graph::Operand& joined = layer.operands[kInput];
  const graph::Graph& graph = sweep.graph();
  if (!graph.IsWhole(joined) || graph.buffer(joined).storage != graph::Storage::kTemporary ||
      !sweep.Steady(joined) || !sweep.HasOneReader(joined)) {
    return {};
  }
  std::vector<Branch> branches;
  int32_t channels = 0;
  for (Node* writer : sweep.uses().writers(joined)) {
    const auto* copy = sweep.Visible(writer) ? writer->As<portable::Copy>() : nullptr;
    if (copy == nullptr || copy->element_size != sizeof(float) || copy->rank < 1 ||
        !sweep.Together(*writer, layer) || !sweep.Steady(writer->operands[0]) ||
        writer->operands[1].offset != channels * sizeof(float)) {
      return {};
    }
    int64_t pixels = 1;
    for (int loop = copy->rank; loop-- > 0; pixels *= copy->loops[loop].extent) {
      if (copy->loops[loop].output_stride != pixels * shape.input_channels) return {};
    }
    if (pixels != shape.output_pixels()) return {};
    branches.push_back({writer, channels, copy->run});
    channels += copy->run;
  }
  return channels == shape.input_channels ? branches : std::vector<Branch>();
}

// The vectors, one for each image, that the branch repeats.
std::optional<graph::Value> Repeated(const Sweep& sweep, const Branch& branch, int32_t pixels) {
  const portable::Copy& copy = *branch.copy->As<portable::Copy>();
  graph::Value source = branch.copy->operands[0];
  int32_t images = 0;
  if (copy.rank == 1 && copy.loops[0].input_stride == branch.count) {
    const Node* producer = sweep.Producer(source);
    if (producer == nullptr || source.count() != int64_t{pixels} * branch.count) return {};
    using Bilinear = portable::ResizeBilinear<float, portable::FloatSampling>;
    const auto* resize = producer->As<Bilinear>();
    if (resize == nullptr || resize->vertical.input != 1 || resize->horizontal.input != 1 ||
        resize->channels != branch.count) {
      return {};
    }
    images = resize->batch;
    source = producer->operands[0];
  } else if (copy.loops[copy.rank - 1].input_stride == 0 &&
             (copy.rank == 1 || (copy.rank == 2 && copy.loops[0].input_stride == branch.count))) {
    images = copy.rank == 1 ? 1 : copy.loops[0].extent;
  }
  if (images == 0 || pixels / images < 4) return {};
  return source.View({images, branch.count});
}

// The weights for the branch's channels, or for all the others.
graph::Operand Columns(graph::Graph& graph, const graph::Value& weights, const ConvShape& shape,
                       const Branch& branch, bool own) {
  const graph::LazyBytes all = graph.Lazy(weights);
  const auto fill = [=](std::byte* out) {
    auto* to = reinterpret_cast<float*>(out);
    for (std::span rest = all.as<float>(); !rest.empty(); rest = rest.subspan(shape.depth())) {
      const auto first = rest.begin() + branch.first;
      to = own ? std::copy_n(first, branch.count, to)
               : std::copy(first + branch.count, rest.begin() + shape.depth(),
                           std::copy(rest.begin(), first, to));
    }
  };
  const TensorType type = {
      DataType::kFloat32,
      {shape.output_channels, own ? branch.count : shape.depth() - branch.count}};
  const graph::Recipe recipe("columns", all, shape.depth(), branch.first, branch.count, own);
  return graph::Reading(graph.AddConstant(type, graph::Defer(recipe, type.bytes(), fill)));
}

// Joins the other branches without it.
graph::Value JoinOthers(Sweep& sweep, std::span<const Branch> branches, const Branch& pooled,
                        const ConvShape& shape) {
  const int32_t channels = shape.input_channels - pooled.count;
  const graph::Value joined =
      sweep.graph().AddTemporary({DataType::kFloat32, {shape.output_pixels(), channels}});
  for (const Branch& branch : branches) {
    if (&branch == &pooled) continue;
    portable::Copy copy = *branch.copy->As<portable::Copy>();
    for (int loop = 0; loop < copy.rank; ++loop)
      copy.loops[loop].output_stride = copy.loops[loop].output_stride / shape.depth() * channels;
    const int32_t first = branch.first - (branch.first > pooled.first ? pooled.count : 0);
    graph::Value part = joined.View({static_cast<int32_t>(joined.count() - first)});
    part.offset = first * sizeof(float);
    const bool plain =
        branches.size() == 2 && copy.rank == 1 && copy.loops[0].input_stride == channels;
    const graph::Value source = branch.copy->operands[0];
    *branch.copy =
        plain ? PlainCopy(*branch.copy, source, joined) : NewNode(*branch.copy, copy, source, part);
    sweep.Changed(*branch.copy);
  }
  return joined;
}

}  // namespace

void ConvolvePooledBranchOnce(Sweep& sweep, Node& node) {
  graph::Graph& graph = sweep.graph();
  const auto* conv = graph::ConvWithConstants<FloatConv>(graph, &node);
  if (conv == nullptr || !conv->shape.pointwise() || conv->shape.groups != 1) return;
  const FloatConv whole = *conv;
  const ConvShape& shape = whole.shape;
  const std::vector<Branch> branches = BranchesOf(sweep, node, shape);
  for (const Branch& branch : branches) {
    // It must save more than the addition costs.
    constexpr int32_t kLeastChannels = 32;
    if (branch.count < kLeastChannels || branches.size() < 2) continue;
    const std::optional<graph::Value> vectors = Repeated(sweep, branch, shape.output_pixels());
    if (!vectors) continue;
    const int32_t images = vectors->shape[0];
    const int32_t outputs = shape.output_channels;
    const graph::Value weights = node.operands[kWeights];
    const graph::Value result = node.operands[kOutput];
    constexpr portable::Window kPoint = {1, 1, 1, 1, 1, 0};
    constexpr portable::FloatRange kAny = {-INFINITY, INFINITY};

    Node once = node;
    once.SetKernel(FloatConv{{images, kPoint, kPoint, branch.count, outputs, 1}, {kAny}});
    once.operands[kInput] = graph::Reading(*vectors);
    once.operands[kWeights] = Columns(graph, weights, shape, branch, true);
    const graph::Value offsets = graph.AddTemporary({DataType::kFloat32, {images, outputs}});
    once.operands[kOutput] = graph::Writing(offsets);

    FloatConv rest = {shape, {kAny}};
    rest.shape.input_channels -= branch.count;
    node.SetKernel(rest);
    node.operands[kInput] = graph::Reading(JoinOthers(sweep, branches, branch, shape));
    node.operands[kWeights] = Columns(graph, weights, shape, branch, false);
    node.operands[kBias] = {};
    const graph::Value sums = graph.AddTemporary(result);
    node.operands[kOutput] = graph::Writing(sums);

    portable::BroadcastShape loops = Flat(outputs);
    const int32_t pixels = shape.output_pixels() / images;
    AddLoop(loops, {pixels, outputs, 0});
    AddLoop(loops, {images, pixels * outputs, outputs});
    Node add = NewNode(node, FloatArithmetic<portable::Add>{loops, {whole.arithmetic.output}}, sums,
                       result);
    add.operands.insert(add.operands.begin() + 1, graph::Reading(offsets));
    sweep.Changed(node);
    sweep.Changed(*branch.copy);
    sweep.Before(node, std::move(once));
    sweep.After(node, std::move(add));
    return;
  }
}

}  // namespace twite::cpu
