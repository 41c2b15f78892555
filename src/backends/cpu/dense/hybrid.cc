// From a hybrid layer's shape and weights to the tables of a HybridProgram.
#include <algorithm>
#include <cstring>

#include "backends/cpu/conv/schedule.h"
#include "backends/cpu/dense/hybrid_program.h"
#include "backends/cpu/dense/tune_dense.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "base/math.h"
#include "graph/uses.h"

namespace twite::cpu {
namespace {

// HybridConv and BlockwiseDense have the same operands.
enum HybridOperand { kCodes, kWeights, kBias, kWeightScales, kInputScales, kZeroPoints, kOutput };

// A band's codes and output stay in the first-level cache, unless the weights are so large that
// each pass over them should do more work.
constexpr size_t kSmallBandBytes = 24 << 10;
constexpr size_t kLargeBandBytes = 384 << 10;
// A multiple of every tile's height.
constexpr int32_t kPositionStep = 24;

portable::Window Column(int32_t pixels) { return {pixels, pixels, 1, 1, 1, 0}; }

// The shape, range and segments of a node that the tiles can run; otherwise no kernels.
HybridProgram Recognize(const graph::Node& node, const simd::HybridKernels& kernels) {
  HybridProgram program;
  if (const auto* conv = node.As<portable::HybridConv>()) {
    program.shape = conv->shape;
    program.range = conv->range;
    program.per_pixel = conv->shape.pointwise() && conv->shape.output_pixels() == conv->shape.batch;
    if (program.per_pixel) program.shape = AlongRows(conv->shape);
  } else if (const auto* dense = node.As<portable::BlockwiseDense>();
             dense != nullptr && dense->block_size % simd::kWordBytes == 0 && dense->blocks > 0) {
    program.shape = {
        1, Column(dense->rows), Column(1), dense->blocks * dense->block_size, dense->units, 1};
    program.range = dense->range;
    program.per_pixel = true;
    program.segments = dense->blocks;
  } else {
    return program;
  }
  if (FitsTiles(program.shape)) program.kernels = &kernels;
  return program;
}

// One segment's weights, with each tap's padded to whole words by zeros.
WeightMatrix SegmentWeights(const HybridProgram& program, const std::byte* weights,
                            int32_t segment) {
  const portable::ConvShape& shape = program.shape;
  const int32_t taps = shape.rows.taps * shape.columns.taps;
  const size_t depth = shape.depth() / program.segments;
  const auto words = static_cast<int32_t>(program.taps.size()) * program.taps[0].count;
  if (program.segments == 1 && depth % simd::kWordBytes == 0) {
    return {weights, shape.output_channels, words};
  }
  auto matrix = WeightMatrix::Filled(shape.output_channels, words, std::byte{0});
  for (size_t i = 0; i < static_cast<size_t>(shape.output_channels) * taps; ++i) {
    std::memcpy(matrix.mutable_row(0) + i * RoundUp(depth, simd::kWordBytes),
                weights + i * shape.depth() + segment * depth, depth);
  }
  return matrix;
}

SharedBytes Pack(const graph::Graph& graph, const graph::Node& node,
                 const simd::Int8Kernels& int8_kernels, HybridProgram& program) {
  const portable::ConvShape& shape = program.shape;
  const std::byte* weights = graph.Contents<std::byte>(node.operands[kWeights]).data();
  const auto bias = graph.Contents<float>(node.operands[kBias]);
  const auto scales = graph.Contents<float>(node.operands[kWeightScales]);
  AlignedBytes all;
  for (int32_t segment = 0; segment < program.segments; ++segment) {
    const WeightMatrix matrix = SegmentWeights(program, weights, segment);
    PackedWeights packed(matrix,
                         {program.kernels->tiles, simd::kHybridHeaderRows, false, shape.groups});
    for (Block& block : packed.blocks()) {
      block.input_offset =
          block.first_channel / (shape.output_channels / shape.groups) * shape.depth();
      int8_kernels.sum_weights(packed.row<uint8_t>(block, simd::kHybridHeaderRows), matrix.words,
                               block.vectors, packed.row<int32_t>(block, simd::kHybridWeightSums));
      for (int32_t lane = 0; lane < block.channels; ++lane) {
        const int32_t channel = block.first_channel + lane;
        packed.row<float>(block, simd::kHybridScales)[lane] =
            scales[channel * program.segments + segment];
        if (!bias.empty() && segment == 0)
          packed.row<float>(block, simd::kHybridBias)[lane] = bias[channel];
      }
    }
    program.blocks = packed.blocks();
    program.segment_bytes = packed.size();
    SharedBytes bytes = std::move(packed).Freeze();
    if (program.segments == 1) return bytes;
    if (segment == 0) all = AlignedBytes(program.segments * bytes.size());
    std::memcpy(all.data() + segment * bytes.size(), bytes.data(), bytes.size());
  }
  return std::move(all).Freeze();
}

void AddTaps(HybridProgram& program) {
  const portable::ConvShape& shape = program.shape;
  program.row_pitch = shape.columns.Span(shape.columns.output) * shape.input_channels;
  for (int32_t y = 0; y < shape.rows.taps; ++y) {
    for (int32_t x = 0; x < shape.columns.taps; ++x) {
      const int32_t pixel = y * shape.rows.dilation * program.row_pitch +
                            x * shape.columns.dilation * shape.input_channels;
      const int32_t words = DivideRoundingUp(shape.depth() / program.segments, simd::kWordBytes);
      program.taps.push_back({pixel, static_cast<int32_t>(program.taps.size()) * words, words});
    }
  }
}

void AddBands(HybridProgram& program, int threads) {
  const portable::ConvShape& shape = program.shape;
  const portable::Window& rows = shape.rows;
  const int32_t pixel_bytes = shape.output_channels * simd::kWordBytes;
  const size_t weight_bytes = program.segments * program.segment_bytes;
  const size_t row_bytes = static_cast<size_t>(rows.stride) * program.row_pitch +
                           static_cast<size_t>(shape.columns.output) * pixel_bytes;
  const size_t budget = std::clamp(2 * weight_bytes, kSmallBandBytes, kLargeBandBytes);
  // Rows that bands share are quantised twice, so a band is several windows tall.
  const int32_t limit =
      std::max(static_cast<int32_t>(budget / row_bytes), 4 * (rows.Span(1) - 1) / rows.stride);
  const bool share_rows =
      std::ssize(program.blocks) < threads || weight_bytes < rows.output * row_bytes;
  const int32_t step = shape.columns.output == 1 ? kPositionStep : 1;
  program.band_height =
      std::min(BandHeight(rows.output, limit, step, share_rows ? threads : 1), rows.output);
  const int32_t bands = DivideRoundingUp(rows.output, program.band_height);
  if (bands % threads != 0 && bands < 4 * threads) {
    program.slices = std::min(threads, static_cast<int>(program.blocks.size()));
  }

  for (int32_t y = 0; y < program.band_height; ++y) {
    for (int32_t x = 0; x < shape.columns.output; ++x) {
      program.positions.push_back(
          {y * rows.stride * program.row_pitch + x * shape.columns.stride * shape.input_channels,
           (y * shape.columns.output + x) * pixel_bytes});
    }
  }
  program.code_bytes =
      RoundUp(static_cast<size_t>(rows.Span(program.band_height)) * program.row_pitch +
                  simd::kQuantizeSlack,
              kAlignment);
  program.scratch_bytes =
      program.code_bytes + RoundUp(program.band_height * sizeof(simd::Grid), kAlignment);
}

}  // namespace

void TuneHybridLayers(graph::Graph& graph, Target target) {
  const auto& kernels = simd::KernelsFor<simd::HybridKernels>(target.isa);
  const auto& int8_kernels = simd::KernelsFor<simd::Int8Kernels>(target.isa);
  const graph::Uses uses(graph);
  for (graph::Node& node : graph.nodes) {
    HybridProgram program = Recognize(node, kernels);
    if (program.kernels == nullptr) continue;
    const graph::Node* quantizer = uses.Producer(node.operands[kCodes]);
    const bool constant = std::all_of(
        &node.operands[kWeights], &node.operands[kInputScales],
        [&](const graph::Value& value) { return !value.present() || graph.IsConstant(value); });
    if (!constant || quantizer == nullptr) continue;
    const graph::Operand input = quantizer->operands[0];
    if (graph.buffer(input).overwritten && quantizer + 1 != &node) continue;

    const int threads = UsefulThreads(program.shape, 1, kernels.tiles.lanes, target.threads);
    program.code_offset = int8_kernels.unsigned_activations ? 128 : 0;
    AddTaps(program);
    const graph::Value packed = graph.AddConstant(Pack(graph, node, int8_kernels, program));
    AddBands(program, threads);
    const size_t scratch = program.scratch_bytes * (threads > 1 ? target.threads : 1);
    node.operands = {input, graph::Reading(packed), graph::Writing(graph.AddScratch(scratch)),
                     node.operands[kOutput]};
    Replace(node,
            {Format("{} hybrid conv", simd::Name(target.isa)), node.op->multiply_accumulates(),
             threads > 1},
            std::move(program));
  }
}

}  // namespace twite::cpu
