// Hybrid layers on the tiles. Each band of the input is quantised as it is staged.
#include "kernels/simd/dot/hybrid.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "backends/cpu/conv/fusion.h"
#include "backends/cpu/conv/schedule.h"
#include "backends/cpu/conv/winograd.h"
#include "backends/cpu/dense/hybrid.h"
#include "backends/cpu/dense/staged_bands.h"
#include "backends/cpu/dense/tune_dense.h"
#include "backends/cpu/math/tune_math.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "base/math.h"

namespace twite::cpu {
namespace {

constexpr int32_t kNearFloats = 6 << 10;
constexpr int32_t kRunsTogether = 16;  // A multiple of what is measured at once.

struct HybridLayer {
  portable::ConvShape shape;
  portable::FloatRange range;
  bool per_pixel;  // If so it is one column of pixels, and each has its own grid.
  Fusion fusion;
};

enum Operand { kInput, kPacked, kResidual, kScratch, kOutput };

// In pieces that do not depend on the threads, so that a NaN has the same effect with any number.
simd::Grid MeasureImage(const simd::HybridKernels& kernels, const float* input, int32_t size,
                        ThreadPool* pool) {
  constexpr int32_t kMaxPieces = 16;
  constexpr int32_t kPieceFloats = 8 << 10;
  const int32_t pieces = std::clamp(size / kPieceFloats / 2 * 2, 1, kMaxPieces);
  // Whole cache lines keep the loads aligned.
  const auto start = [&](int32_t piece) {
    return piece == pieces ? size : ShareStart(size, piece, pieces) / 16 * 16;
  };
  portable::FloatRange ranges[kMaxPieces];
  ParallelFor(pool, pieces, [&](int32_t piece, int /*thread*/) {
    ranges[piece] = kernels.extremes(input + start(piece), start(piece + 1) - start(piece));
  });
  portable::FloatRange all = {0, 0};
  for (const auto [low, high] : std::span(ranges, pieces)) {
    all = {std::min(all.min, low), std::max(all.max, high)};
  }
  return portable::DynamicQuantize::Span(all.min, all.max);
}

struct HybridProgram {
  const simd::HybridKernels& kernels;
  HybridLayer layer;
  StagedBands bands;
  int32_t code_offset;  // 128 if the tiles take unsigned codes.

  // Each thread's scratch holds the codes, then the grids.
  size_t scratch_bytes() const {
    return bands.plane_bytes() + RoundUp(bands.band_height() * sizeof(simd::Grid), kAlignment);
  }

  void RunImage(const float* input, uint8_t* output, void* const* operands,
                ThreadPool* pool) const {
    const int32_t channels = layer.shape.input_channels;
    const Fusion& fusion = layer.fusion;
    const auto residual = [&](const uint8_t* result) {
      const auto* all = static_cast<const uint8_t*>(operands[kResidual]);
      return all != nullptr ? all + (result - static_cast<uint8_t*>(operands[kOutput])) : nullptr;
    };
    const auto conclude = [&](const StagedBands::Task& task) {
      const size_t row_bytes =
          sizeof(float) * layer.shape.columns.output * layer.shape.output_channels;
      uint8_t* const rows = output + task.first_row * row_bytes;
      fusion.epilogue.Run(rows, residual(rows), task.rows * row_bytes);
    };
    const bool concludes = !fusion.epilogue.empty();
    const simd::Grid whole = layer.per_pixel
                                 ? simd::Grid()
                                 : MeasureImage(kernels, input, InputImageSize(layer.shape), pool);
    ParallelFor(pool, bands.task_count(), [&](int32_t index, int thread) {
      const StagedBands::Task task = bands.task(index);
      uint8_t* const codes = static_cast<uint8_t*>(operands[kScratch]) + thread * scratch_bytes();
      auto* const grids = reinterpret_cast<simd::Grid*>(codes + bands.plane_bytes());
      if (layer.per_pixel) {
        // A few rows at a time are read twice from the nearest cache.
        const int32_t step = channels * kRunsTogether <= kNearFloats
                                 ? kNearFloats / channels / kRunsTogether * kRunsTogether
                                 : 2;
        for (int32_t row = 0; row < task.rows; row += step) {
          const simd::Runs runs = {input + (task.first_row + row) * channels,
                                   codes + row * channels, std::min(step, task.rows - row),
                                   channels};
          kernels.measure(runs, grids + row);
          kernels.quantize(runs, grids + row, 1);
        }
      } else {
        const int32_t zero = static_cast<int32_t>(whole.zero_point) + code_offset;
        bands.Stage(
            task, [&](int32_t to, int32_t count) { std::memset(codes + to, zero, count); },
            [&](int32_t from, int32_t to, int32_t count) {
              kernels.quantize({input + from, codes + to, 1, count}, &whole, 0);
            });
      }
      for (const Block& block : task.blocks) {
        simd::HybridJob job = {
            bands.Job(task, block, codes, static_cast<const uint8_t*>(operands[kPacked]), output),
            layer.per_pixel ? grids : &whole, layer.per_pixel ? 1 : 0};
        job.real = {layer.range.min, layer.range.max, fusion.curve,
                    fusion.slopes.empty() ? nullptr : &fusion.slopes[block.first_channel]};
        if (fusion.tiles_add) job.residual = residual(job.output);
        if (&block != &task.blocks.back() && job.position_count >= 2 * block.tile_rows) {
          // The next block arrives from the far cache while this one is in use.
          const auto bytes = static_cast<int32_t>((&block + 1)->offset - block.offset);
          job.prefetch = reinterpret_cast<uintptr_t>(job.block + bytes);
          job.prefetch_step = bytes / bands.words() / (job.position_count / block.tile_rows) + 1;
        }
        block.tile(job);
      }
      if (concludes && bands.slices() == 1) conclude(task);
    });
    if (!concludes || bands.slices() == 1) return;
    ParallelFor(pool, bands.task_count() / bands.slices(),
                [&](int32_t band, int /*thread*/) { conclude(bands.task(band * bands.slices())); });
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

// The scratch holds one image's codes, then what each thread needs.
struct HybridWinograd {
  const simd::HybridKernels& kernels;
  portable::ConvShape shape;
  WinogradProgram program;  // For one image.
  int32_t code_offset;

  size_t code_bytes() const { return RoundUp<size_t>(InputImageSize(shape), kAlignment); }

  void operator()(void* const* operands, ThreadPool* pool) const {
    constexpr int32_t kPiece = 16 << 10;  // Whole vectors, so that none writes past its end.
    const auto operand = [&](Operand which) { return static_cast<uint8_t*>(operands[which]); };
    const int32_t size = InputImageSize(shape);
    uint8_t* const codes = operand(kScratch);
    for (size_t image = 0; image < static_cast<size_t>(shape.batch); ++image) {
      const float* const input = static_cast<const float*>(operands[kInput]) + image * size;
      const simd::Grid grid = MeasureImage(kernels, input, size, pool);
      ParallelFor(pool, DivideRoundingUp(size, kPiece), [&](int32_t piece, int /*thread*/) {
        const int32_t at = piece * kPiece;
        kernels.quantize({input + at, codes + at, 1, std::min(kPiece, size - at)}, &grid, 0);
      });
      const size_t offset = image * OutputImageSize(shape) * sizeof(float);
      const auto zero = static_cast<uint8_t>(static_cast<int32_t>(grid.zero_point) + code_offset);
      program.Run({{codes, 0, zero},
                   operand(kOutput) + offset,
                   operands[kResidual] != nullptr ? operand(kResidual) + offset : nullptr,
                   grid},
                  operand(kPacked), codes + code_bytes(), pool);
    }
  }
};

graph::Recipe RecipeOf(const graph::Graph& graph, const graph::Node& node, graph::Recipe layout) {
  for (const int operand : {hybrid::kWeights, hybrid::kBias, hybrid::kWeightScales}) {
    layout.Add(graph.Lazy(node.operands[operand]));
  }
  return layout;
}

void Fill(const graph::Graph& graph, const graph::Node& node, const WeightMatrix& matrix,
          simd::Isa isa, PackedWeights& packed, std::byte* out) {
  const auto bias = graph.Contents<float>(node.operands[hybrid::kBias]);
  const auto scales = graph.Contents<float>(node.operands[hybrid::kWeightScales]);
  packed.Fill(matrix, out);
  for (const Block& block : packed.blocks()) {
    simd::KernelsFor<simd::Int8Kernels>(isa).sum_weights(
        packed.row<uint8_t>(block, simd::kHybridHeaderRows), matrix.words, block.vectors,
        packed.row<int32_t>(block, simd::kHybridWeightSums));
    for (int32_t lane = 0; lane < block.channels; ++lane) {
      const int32_t channel = block.first_channel + lane;
      packed.row<float>(block, simd::kHybridScales)[lane] = scales[channel];
      packed.row<float>(block, simd::kHybridBias)[lane] = bias.empty() ? 0 : bias[channel];
    }
  }
}

const std::byte* WeightsOf(const graph::Graph& graph, const graph::Node& node) {
  return graph.Contents<std::byte>(node.operands[hybrid::kWeights]).data();
}

// The weights of earlier layers, by all that they depend on. An unrolled loop repeats them.
class Packings {
 public:
  template <typename Pack>
  graph::Value Find(graph::Graph& graph, const graph::Node& node, const portable::ConvShape& shape,
                    const Pack& pack) {
    const graph::LazyBytes bias = graph.Lazy(node.operands[hybrid::kBias]);
    const graph::LazyBytes scales = graph.Lazy(node.operands[hybrid::kWeightScales]);
    const auto same = [](const graph::LazyBytes& a, const graph::LazyBytes& b) {
      return a.size() == b.size() && std::ranges::equal(a.as<uint32_t>(), b.as<uint32_t>());
    };
    Packing& last = known_[graph.Lazy(node.operands[hybrid::kWeights]).identity()];
    if (!last.packed.present() || std::memcmp(&last.shape, &shape, sizeof(shape)) != 0 ||
        !same(last.bias, bias) || !same(last.scales, scales)) {
      last = {shape, bias, scales, graph.AddConstant(pack())};
    }
    return last.packed;
  }

 private:
  struct Packing {
    portable::ConvShape shape;
    graph::LazyBytes bias;
    graph::LazyBytes scales;
    graph::Value packed;
  };

  std::map<std::pair<const void*, size_t>, Packing> known_;
};

// After its sums it is a float convolution, so it absorbs what one would.
void AbsorbFollowers(const graph::Graph& graph, const graph::Uses& uses, graph::Node& node,
                     const graph::Operand& input, HybridLayer& layer, Target target) {
  graph::Node original = node;
  node.SetKernel(portable::FloatConv{node.As<portable::HybridConv>()->shape, {layer.range}});
  node.operands = {input, {}, {}, {}, original.operands.back()};
  layer.fusion = Fuse(graph, uses, node, target, false);
  layer.range = node.As<portable::FloatConv>()->arithmetic.output;
  original.operands.back() = node.operands.back();
  node = std::move(original);
}

void Install(graph::Graph& graph, graph::Node& node, const HybridLayer& layer,
             const graph::Operand& input, Packings& packings, Target target) {
  const auto& int8_kernels = simd::KernelsFor<simd::Int8Kernels>(target.isa);
  HybridProgram program = {simd::KernelsFor<simd::HybridKernels>(target.isa),
                           layer,
                           {layer.shape, {.output_size = sizeof(float)}},
                           int8_kernels.unsigned_activations ? 128 : 0};
  const int threads = UsefulThreads(layer.shape, 1, int8_kernels.tiles.lanes, target.threads);
  PackedWeights packed(layer.shape.output_channels, program.bands.words(),
                       {program.kernels.tiles, simd::kHybridHeaderRows, false, layer.shape.groups});
  const graph::Value weights = packings.Find(graph, node, layer.shape, [&] {
    graph::Recipe recipe = RecipeOf(graph, node, packed.Recipe("hybrid"));
    return graph::Derive(recipe.Add(program.bands.run_bytes()), packed.size(), [&](std::byte* out) {
      Fill(graph, node, program.bands.Matrix(WeightsOf(graph, node)), target.isa, packed, out);
    });
  });
  program.bands.Schedule(packed.blocks(), packed.size(), threads);
  const size_t scratch = program.scratch_bytes() * (threads > 1 ? target.threads : 1);
  node.operands = {input, graph::Reading(weights), layer.fusion.residual,
                   graph::Writing(graph.AddScratch(scratch)), node.operands[hybrid::kOutput]};
  Replace(node,
          {Format("{} hybrid conv{}", simd::Name(target.isa), layer.fusion.name),
           node.op->multiply_accumulates(), threads > 1, true},
          std::move(program));
}

void InstallWinograd(graph::Graph& graph, graph::Node& node, const HybridLayer& layer,
                     const graph::Operand& input, const simd::WinogradForm& form,
                     Packings& packings, Target target) {
  portable::ConvShape image = layer.shape;
  image.batch = 1;
  PackedWeights packed = WinogradProgram::Layout(image, form, target.isa);
  HybridWinograd step = {
      simd::KernelsFor<simd::HybridKernels>(target.isa),
      layer.shape,
      {image, form, packed.blocks(), {{layer.range.min, layer.range.max}}, layer.fusion, target},
      simd::KernelsFor<simd::Int8Kernels>(target.isa).unsigned_activations ? 128 : 0};
  const graph::Value weights = packings.Find(graph, node, layer.shape, [&] {
    const auto fill = [&](std::byte* out) {
      const int32_t words = image.filter_size() / simd::kWordBytes;
      Fill(graph, node, {WeightsOf(graph, node), image.output_channels, words}, target.isa, packed,
           out);
    };
    return step.program.Weights(RecipeOf(graph, node, packed.Recipe("hybrid winograd")),
                                packed.size(), fill);
  });
  KernelFacts facts = {Format("{} hybrid {}", simd::Name(target.isa), step.program.name()),
                       node.op->multiply_accumulates(), step.program.parallel(), true};
  const size_t scratch =
      step.code_bytes() + step.program.scratch_bytes() * (facts.parallel ? target.threads : 1);
  node.operands = {input, graph::Reading(weights), layer.fusion.residual,
                   graph::Writing(graph.AddScratch(scratch)), node.operands[hybrid::kOutput]};
  Replace(node, std::move(facts), std::move(step));
}

}  // namespace

graph::Operand hybrid::FloatInput(const graph::Graph& graph, const graph::Uses& uses,
                                  const graph::Node& node) {
  const graph::Node* quantizer = uses.Producer(node.operands[kCodes]);
  if (quantizer == nullptr || !AreConstant(graph, node, kWeights, kInputScales)) return {};
  const graph::Operand& input = quantizer->operands[0];
  return graph.buffer(input).overwritten && quantizer + 1 != &node ? graph::Operand() : input;
}

void TuneHybridLayers(graph::Graph& graph, Target target) {
  const graph::Uses uses(graph);
  Packings packings;
  for (graph::Node& node : graph.nodes) {
    const auto* conv = node.As<portable::HybridConv>();
    if (conv == nullptr) continue;
    const bool per_pixel =
        conv->shape.pointwise() && conv->shape.output_pixels() == conv->shape.batch;
    HybridLayer layer = {per_pixel ? AlongRows(conv->shape) : conv->shape, conv->range, per_pixel};
    const graph::Operand input = hybrid::FloatInput(graph, uses, node);
    if (!input.present() || !FitsTiles(layer.shape)) continue;
    AbsorbFollowers(graph, uses, node, input, layer, target);
    const graph::LazyBytes weights = graph.Lazy(node.operands[hybrid::kWeights]);
    if (const simd::WinogradForm* form = ChooseHybridWinograd(layer.shape, weights, target.isa)) {
      InstallWinograd(graph, node, layer, input, *form, packings, target);
    } else {
      Install(graph, node, layer, input, packings, target);
    }
  }
}

}  // namespace twite::cpu
