#include "backends/cpu/conv/layer.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "backends/cpu/conv/int8_headers.h"
#include "backends/cpu/conv/schedule.h"
#include "kernels/simd/depthwise.h"

namespace twite::cpu {
namespace {

using graph::ConvOperand;
using enum graph::ConvOperand;
using portable::FloatConv;
using portable::Int8Conv;

// It has one way to rescale for all channels, and no scalar one.
std::optional<ScheduledConv> TrySliding(const ConvProblem& problem, const Int8Terms& terms,
                                        simd::Isa isa) {
  if (!CanSlide(problem)) return std::nullopt;
  ScheduledConv scheduled = ScheduleSliding(problem);
  PackInt8(problem, terms, simd::KernelsFor<simd::Int8Kernels>(isa), scheduled);
  ConvProgram& program = scheduled.program;
  const bool relu = program.blocks[0].relu;
  if (!program.exact.empty() || std::ranges::count(program.blocks, !relu, &Block::relu) > 0) {
    return std::nullopt;
  }
  const auto& sliders = simd::KernelsFor<simd::SlidingKernels>(isa).int8;
  program.slider = sliders[problem.widening.original.rows.stride - 1][relu ? 1 : 0]
                          [problem.weight_zero_point != 0 ? 1 : 0];
  return scheduled;
}

ScheduledConv Schedule(const graph::Graph& graph, const graph::Node& node, const Int8Conv& conv,
                       ConvProblem problem, simd::Isa isa) {
  const auto& kernels = simd::KernelsFor<simd::Int8Kernels>(isa);
  const bool unsigned_input = node.operands[kInput].element == DataType::kUInt8;
  problem.weight_zero_point = static_cast<int8_t>(conv.arithmetic.weight_zero_point);
  problem.widens = kernels.widens;
  problem.input_flip = unsigned_input != kernels.unsigned_activations ? 0x80 : 0;
  problem.input_fill = static_cast<uint8_t>(conv.arithmetic.input_zero_point +
                                            (kernels.unsigned_activations ? 128 : 0));
  const Int8Terms terms = TermsOf(graph, node);
  if (std::optional<ScheduledConv> sliding = TrySliding(problem, terms, isa))
    return *std::move(sliding);
  ScheduledConv scheduled =
      IsDepthwise(conv.shape) ? ScheduleInterleaved(problem) : ScheduleDirect(problem);
  PackInt8(problem, terms, kernels, scheduled);
  return scheduled;
}

PackedProgram ScheduleDense(const FloatConv& conv, const graph::LazyBytes& bias,
                            ConvProblem problem, simd::Isa isa) {
  const simd::SplitTiles split =
      ChooseSplit(problem.widening.shape, simd::KernelsFor<simd::FloatKernels>(isa));
  problem.tiles = &split.tiles;
  problem.ways = split.ways;
  // Sliding gains where it packs several pixels into a vector or two, and on narrow images.
  const int32_t channels = conv.shape.input_channels;
  const portable::Window& columns = conv.shape.columns;
  const bool wide = channels % split.tiles.lanes == 0 &&
                    (columns.stride > 1 || (channels > split.tiles.lanes && columns.output >= 7));
  const bool descends = CanDescend(problem) && (wide || !CanSlide(problem));
  const bool slides = !descends && CanSlide(problem);
  ScheduledConv scheduled = slides     ? ScheduleSliding(problem)
                            : descends ? ScheduleDescending(problem)
                                       : ScheduleDirect(problem);
  ConvProgram& program = scheduled.program;
  const portable::ConvShape& shape = problem.widening.original;
  if (slides)
    program.slider = simd::KernelsFor<simd::SlidingKernels>(isa).real[shape.rows.stride - 1];
  if (descends) {
    program.slider = simd::KernelsFor<simd::DepthwiseKernels>(isa)
                         .real[shape.columns.taps / 2 - 1][shape.columns.stride - 1];
  }
  scheduled.recipe.Add(bias);
  Pack(problem, scheduled, [&] {
    if (bias.empty()) return;
    const std::span<const float> values = bias.as<float>();
    for (const Block& block : program.blocks) {
      for (int32_t lane = 0; lane < block.channels; ++lane) {
        scheduled.packed.row<float>(block, 0)[ptrdiff_t{lane} * split.ways] =
            values[scheduled.ChannelOf(block.first_channel + lane, conv.shape.output_channels)];
      }
    }
  });
  return {std::move(program), std::move(scheduled.bytes)};
}

PackedProgram ScheduleFloats(const graph::Graph& graph, const graph::Node& node,
                             const ConvProblem& problem, simd::Isa isa) {
  const FloatConv& conv = *node.As<FloatConv>();
  const graph::LazyBytes bias = graph.Lazy(node.operands[kBias]);
  std::optional<PackedProgram> packed = TrySparse(problem, bias, isa);
  if (!packed) packed = TryPaired(problem, bias, isa);
  if (!packed) packed = ScheduleDense(conv, bias, problem, isa);
  packed->program.real = {conv.arithmetic.output.min, conv.arithmetic.output.max};
  return *std::move(packed);
}

template <typename Conv>
bool HaveSameParameters(const graph::Node& a, const graph::Node& b) {
  return a.As<Conv>() != nullptr && b.As<Conv>() != nullptr &&
         std::ranges::equal(std::as_bytes(std::span(a.As<Conv>(), 1)),
                            std::as_bytes(std::span(b.As<Conv>(), 1)));
}

}  // namespace

const portable::ConvShape* TunableShape(const graph::Graph& graph, const graph::Node& node) {
  const portable::ConvShape* shape = nullptr;
  if (const auto* conv = graph::ConvWithConstants<Int8Conv>(graph, &node)) shape = &conv->shape;
  if (const auto* conv = graph::ConvWithConstants<FloatConv>(graph, &node)) shape = &conv->shape;
  return shape != nullptr && FitsTiles(*shape) ? shape : nullptr;
}

Layer ScheduleLayer(graph::Graph& graph, const graph::Node& node, Target target,
                    std::vector<RowRange> strips) {
  const portable::ConvShape& shape = *TunableShape(graph, node);
  const Int8Conv* int8 = node.As<Int8Conv>();
  const simd::TileFunctions& tiles =
      int8 != nullptr ? simd::KernelsFor<simd::Int8Kernels>(target.isa).layer_tiles
                      : simd::KernelsFor<simd::FloatKernels>(target.isa).tiles;
  const int element_size = int8 != nullptr ? 1 : simd::kWordBytes;
  const graph::Storage storage = graph.buffer(node.operands[kInput]).storage;
  const int threads = UsefulThreads(shape, element_size, tiles.lanes, target.threads);
  const int32_t image_pixels = shape.rows.output * shape.columns.output;
  const bool in_strips = !strips.empty();
  const ConvProblem problem = {
      .widening = Widen(shape, in_strips, element_size, tiles.lanes),
      .element_size = element_size,
      .weights = graph.Lazy(node.operands[kWeights]),
      .tiles = &tiles,
      .header_rows = int8 != nullptr ? simd::kInt8HeaderRows : simd::kFloatHeaderRows,
      .input_has_slack = storage == graph::Storage::kTemporary || storage == graph::Storage::kState,
      .pixels = image_pixels > 1 ? image_pixels : shape.batch,
      .threads = in_strips ? 1 : threads,
      .strips = std::move(strips)};

  PackedProgram scheduled;
  if (int8 != nullptr) {
    ScheduledConv codes = Schedule(graph, node, *int8, problem, target.isa);
    scheduled = {std::move(codes.program), std::move(codes.bytes)};
  } else {
    scheduled = ScheduleFloats(graph, node, problem, target.isa);
  }
  scheduled.program.stager = &simd::KernelsFor<simd::StagingKernels>(target.isa);
  return {std::move(scheduled.program), graph.AddConstant(std::move(scheduled.bytes)), threads > 1};
}

bool AreTwins(const graph::Graph& graph, const graph::Node& a, const graph::Node& b) {
  const auto same_contents = [&](ConvOperand which) {
    const graph::LazyBytes first = graph.Lazy(a.operands[which]);
    const graph::LazyBytes second = graph.Lazy(b.operands[which]);
    return first.size() == second.size() && (first.identity() == second.identity() ||
                                             std::ranges::equal(first.span(), second.span()));
  };
  const auto same_kind = [&](ConvOperand which) {
    return a.operands[which].element == b.operands[which].element &&
           graph.buffer(a.operands[which]).storage == graph.buffer(b.operands[which]).storage;
  };
  return (HaveSameParameters<Int8Conv>(a, b) || HaveSameParameters<FloatConv>(a, b)) &&
         same_contents(kWeights) && same_contents(kBias) && same_contents(kScales) &&
         same_kind(kInput) && same_kind(kOutput);
}

}  // namespace twite::cpu
