// Dense layers with 4-bit weights and a scale for each block. The weights stay 4-bit in memory.
#include <algorithm>

#include "backends/cpu/conv/schedule.h"
#include "backends/cpu/dense/compact_weights.h"
#include "backends/cpu/dense/hybrid.h"
#include "backends/cpu/dense/staged_bands.h"
#include "backends/cpu/dense/tune_dense.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "base/math.h"
#include "kernels/simd/dot/hybrid.h"

namespace twite::cpu {
namespace {

// Their codes stay in cache while the panels pass over them.
constexpr int32_t kBandRows = 64;

struct BlockwiseProgram {
  enum Operand { kInput, kPacked, kScratch, kOutput };

  const simd::HybridKernels& kernels;
  portable::BlockwiseDense dense;

  int32_t depth() const { return dense.blocks * dense.block_size; }
  int32_t lanes() const { return simd::kPanelVectors * kernels.tiles.lanes; }
  int32_t panels() const { return DivideRoundingUp(dense.units, lanes()); }
  size_t panel_words() const {
    return static_cast<size_t>(simd::kPanelHeaderRows + dense.blocks + depth() / 8) * lanes();
  }
  // The scratch holds the grids, then the codes.
  size_t grid_bytes() const { return RoundUp(dense.rows * sizeof(simd::Grid), kAlignment); }

  void operator()(void* const* operands, ThreadPool* pool) const {
    auto* const grids = static_cast<simd::Grid*>(operands[kScratch]);
    uint8_t* const codes = static_cast<uint8_t*>(operands[kScratch]) + grid_bytes();
    const simd::Runs runs = {static_cast<const float*>(operands[kInput]), codes, dense.rows,
                             depth()};
    kernels.measure(runs, grids);
    kernels.quantize(runs, grids, 1);
    const int32_t count = panels();
    ParallelFor(pool, DivideRoundingUp(dense.rows, kBandRows) * count,
                [&](int32_t task, int /*thread*/) {
                  const int32_t row = task / count * kBandRows;
                  const int32_t unit = task % count * lanes();
                  kernels.panel(
                      {.dense = dense,
                       .codes = codes + row * depth(),
                       .grids = grids + row,
                       .panel = static_cast<const uint8_t*>(operands[kPacked]) +
                                task % count * panel_words() * simd::kWordBytes,
                       .output = static_cast<float*>(operands[kOutput]) + row * dense.units + unit,
                       .rows = std::min(kBandRows, dense.rows - row),
                       .channels = std::min(lanes(), dense.units - unit)});
                });
  }
};

void Fill(const graph::Graph& graph, const graph::Node& node, const BlockwiseProgram& program,
          std::byte* out) {
  const portable::BlockwiseDense& dense = program.dense;
  const int8_t* weights = graph.Contents<int8_t>(node.operands[hybrid::kWeights]).data();
  const float* scale = graph.Contents<float>(node.operands[hybrid::kWeightScales]).data();
  const auto bias = graph.Contents<float>(node.operands[hybrid::kBias]);
  const size_t lanes = program.lanes();
  auto* const words = reinterpret_cast<uint32_t*>(out);
  auto* const reals = reinterpret_cast<float*>(out);
  for (size_t unit = 0; unit < static_cast<size_t>(dense.units); ++unit) {
    const size_t header = unit / lanes * program.panel_words() + unit % lanes;
    size_t word = header + simd::kPanelHeaderRows * lanes;
    double total = 0;
    for (int32_t block = 0; block < dense.blocks; ++block, ++scale) {
      total += double{*scale} * SumOf({weights, weights + dense.block_size});
      for (int32_t i = 0; i < dense.block_size; i += 8, weights += 8, word += lanes) {
        words[word] = ToNibbles(weights);
      }
      reals[word] = *scale / 16;
      word += lanes;
    }
    reals[header + simd::kPanelWeightSums * lanes] = static_cast<float>(total);
    reals[header + simd::kPanelBias * lanes] = bias.empty() ? 0 : bias[unit];
  }
}

SharedBytes Pack(const graph::Graph& graph, const graph::Node& node,
                 const BlockwiseProgram& program) {
  graph::Recipe recipe("blockwise", program.lanes(), program.dense.units, program.dense.block_size);
  for (const int operand : {hybrid::kWeights, hybrid::kBias, hybrid::kWeightScales}) {
    recipe.Add(graph.Lazy(node.operands[operand]));
  }
  return graph::Derive(recipe, program.panels() * program.panel_words() * simd::kWordBytes,
                       [&](std::byte* out) { Fill(graph, node, program, out); });
}

}  // namespace

void TuneBlockwiseLayers(graph::Graph& graph, Target target) {
  const graph::Uses uses(graph);
  for (graph::Node& node : graph.nodes) {
    const auto* dense = node.As<portable::BlockwiseDense>();
    if (dense == nullptr || dense->blocks == 0 || dense->block_size % 8 != 0) continue;
    const graph::Operand input = hybrid::FloatInput(graph, uses, node);
    if (!input.present() || !FitsNibbles(graph.Lazy(node.operands[hybrid::kWeights]))) continue;
    const BlockwiseProgram program = {simd::KernelsFor<simd::HybridKernels>(target.isa), *dense};
    const int threads =
        UsefulThreads({dense->rows, {1, 1, 1}, {1, 1, 1}, program.depth(), dense->units, 1}, 1,
                      program.kernels.tiles.lanes, target.threads);
    const size_t scratch = program.grid_bytes() + input.count() + kConversionSlack;
    node.operands = {input, graph::Reading(graph.AddConstant(Pack(graph, node, program))),
                     graph::Writing(graph.AddScratch(scratch)), node.operands[hybrid::kOutput]};
    Replace(node,
            {Format("{} blockwise dense", simd::Name(target.isa)), node.op->multiply_accumulates(),
             threads > 1, true},
            program);
  }
}

}  // namespace twite::cpu
