// Hybrid layers on the tiles. Each band of the input is quantised as it is staged.
#include "kernels/simd/dot/hybrid.h"

#include <cstring>
#include <limits>
#include <optional>

#include "backends/cpu/conv/schedule.h"
#include "backends/cpu/dense/staged_bands.h"
#include "backends/cpu/dense/tune_dense.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "base/math.h"
#include "graph/uses.h"

namespace twite::cpu {
namespace {

// HybridConv and BlockwiseDense have the same operands.
enum HybridOperand { kCodes, kWeights, kBias, kWeightScales, kInputScales, kZeroPoints, kOutput };

struct HybridLayer {
  portable::ConvShape shape;
  portable::FloatRange range;
  bool per_pixel;  // If so it is one column of pixels, and each has its own grid.
  // Blockwise weights have one for each of their scales. Each adds to the output of those before.
  int32_t segments = 1;
};

std::optional<HybridLayer> Recognize(const graph::Node& node) {
  if (const auto* conv = node.As<portable::HybridConv>()) {
    const bool per_pixel =
        conv->shape.pointwise() && conv->shape.output_pixels() == conv->shape.batch;
    return {{per_pixel ? AlongRows(conv->shape) : conv->shape, conv->range, per_pixel}};
  }
  const auto* dense = node.As<portable::BlockwiseDense>();
  if (dense == nullptr) return {};
  const portable::Window rows = {dense->rows, dense->rows, 1, 1, 1, 0};
  return {{{1, rows, {1, 1, 1, 1, 1, 0}, dense->blocks * dense->block_size, dense->units, 1},
           dense->range,
           true,
           dense->blocks}};
}

struct HybridProgram {
  enum Operand { kInput, kPacked, kScratch, kOutput };

  const simd::HybridKernels& kernels;
  HybridLayer layer;
  StagedBands bands;
  int32_t code_offset;  // 128 if the tiles take unsigned codes.
  size_t segment_bytes = 0;

  // Each thread's scratch holds the codes, then the grids.
  size_t scratch_bytes() const {
    return bands.plane_bytes() + RoundUp(bands.band_height() * sizeof(simd::Grid), kAlignment);
  }

  void Sweep(simd::HybridJob job, const Block& block) const {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    for (int32_t segment = 1; segment <= layer.segments; ++segment) {
      job.real = segment < layer.segments ? simd::FloatFinish{-kInfinity, kInfinity}
                                          : simd::FloatFinish{layer.range.min, layer.range.max};
      block.tile(job);
      job.input += layer.shape.depth() / layer.segments;
      job.block += segment < layer.segments ? segment_bytes : 0;
      job.residual = job.output;
    }
  }

  void RunImage(const float* input, uint8_t* output, void* const* operands,
                ThreadPool* pool) const {
    const int32_t channels = layer.shape.input_channels;
    simd::Grid whole = {};
    if (!layer.per_pixel) kernels.measure({input, nullptr, 1, InputImageSize(layer.shape)}, &whole);
    ParallelFor(pool, bands.task_count(), [&](int32_t index, int thread) {
      const StagedBands::Task task = bands.task(index);
      uint8_t* const codes = static_cast<uint8_t*>(operands[kScratch]) + thread * scratch_bytes();
      auto* const grids = reinterpret_cast<simd::Grid*>(codes + bands.plane_bytes());
      if (layer.per_pixel) {
        const simd::Runs runs = {input + task.first_row * channels, codes, task.rows, channels};
        kernels.measure(runs, grids);
        kernels.quantize(runs, grids, 1);
      } else {
        const int32_t zero = static_cast<int32_t>(whole.zero_point) + code_offset;
        bands.Stage(
            task, [&](int32_t to, int32_t count) { std::memset(codes + to, zero, count); },
            [&](int32_t from, int32_t to, int32_t count) {
              kernels.quantize({input + from, codes + to, 1, count}, &whole, 0);
            });
      }
      for (const Block& block : task.blocks) {
        Sweep(
            {bands.Job(task, block, codes, static_cast<const uint8_t*>(operands[kPacked]), output),
             layer.per_pixel ? grids : &whole, layer.per_pixel ? 1 : 0},
            block);
      }
    });
  }

  void operator()(void* const* operands, ThreadPool* pool) const {
    for (size_t image = 0; image < static_cast<size_t>(layer.shape.batch); ++image) {
      RunImage(static_cast<const float*>(operands[kInput]) + image * InputImageSize(layer.shape),
               static_cast<uint8_t*>(operands[kOutput]) +
                   image * OutputImageSize(layer.shape) * sizeof(float),
               operands, pool);
    }
  }
};

PackedWeights PackSegment(const graph::Graph& graph, const graph::Node& node,
                          const HybridProgram& program, const simd::Int8Kernels& int8_kernels,
                          int32_t segment) {
  const auto bias = graph.Contents<float>(node.operands[kBias]);
  const auto scales = graph.Contents<float>(node.operands[kWeightScales]);
  PackedWeights packed = program.bands.Pack(
      graph.Contents<std::byte>(node.operands[kWeights]).data(), segment,
      {program.kernels.tiles, simd::kHybridHeaderRows, false, program.layer.shape.groups});
  for (const Block& block : packed.blocks()) {
    int8_kernels.sum_weights(packed.row<uint8_t>(block, simd::kHybridHeaderRows),
                             program.bands.words(), block.vectors,
                             packed.row<int32_t>(block, simd::kHybridWeightSums));
    for (int32_t lane = 0; lane < block.channels; ++lane) {
      const int32_t channel = block.first_channel + lane;
      packed.row<float>(block, simd::kHybridScales)[lane] =
          scales[channel * program.layer.segments + segment];
      packed.row<float>(block, simd::kHybridBias)[lane] =
          bias.empty() || segment > 0 ? 0 : bias[channel];
    }
  }
  return packed;
}

void Install(graph::Graph& graph, graph::Node& node, const HybridLayer& layer,
             const graph::Operand& input, Target target) {
  const auto& int8_kernels = simd::KernelsFor<simd::Int8Kernels>(target.isa);
  HybridProgram program = {
      simd::KernelsFor<simd::HybridKernels>(target.isa),
      layer,
      {layer.shape, {.output_size = sizeof(float), .segments = layer.segments}},
      int8_kernels.unsigned_activations ? 128 : 0};
  const int threads = UsefulThreads(layer.shape, 1, int8_kernels.tiles.lanes, target.threads);
  PackedWeights first = PackSegment(graph, node, program, int8_kernels, 0);
  const size_t size = program.segment_bytes = first.size();
  program.bands.Schedule(first.blocks(), size * layer.segments, threads);
  SharedBytes packed = std::move(first).Freeze();
  if (layer.segments > 1) {
    AlignedBytes all(size * layer.segments);
    for (int32_t segment = 0; segment < layer.segments; ++segment) {
      if (segment > 0) packed = PackSegment(graph, node, program, int8_kernels, segment).Freeze();
      std::memcpy(all.data() + segment * size, packed.data(), size);
    }
    packed = std::move(all).Freeze();
  }
  const size_t scratch = program.scratch_bytes() * (threads > 1 ? target.threads : 1);
  node.operands = {input, graph::Reading(graph.AddConstant(std::move(packed))),
                   graph::Writing(graph.AddScratch(scratch)), node.operands[kOutput]};
  Replace(node,
          {Format("{} hybrid conv", simd::Name(target.isa)), node.op->multiply_accumulates(),
           threads > 1},
          std::move(program));
}

}  // namespace

void TuneHybridLayers(graph::Graph& graph, Target target) {
  const graph::Uses uses(graph);
  for (graph::Node& node : graph.nodes) {
    const std::optional<HybridLayer> layer = Recognize(node);
    if (!layer || !FitsTiles(layer->shape)) continue;
    const graph::Node* quantizer = uses.Producer(node.operands[kCodes]);
    if (!AreConstant(graph, node, kWeights, kInputScales) || quantizer == nullptr) continue;
    const graph::Operand& input = quantizer->operands[0];
    if (graph.buffer(input).overwritten && quantizer + 1 != &node) continue;
    Install(graph, node, *layer, input, target);
  }
}

}  // namespace twite::cpu
