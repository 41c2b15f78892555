// Convolutions of int16 activations with int8 weights and 64-bit sums, on the tiles.
#include "kernels/simd/dot/int16.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "backends/cpu/conv/schedule.h"
#include "backends/cpu/dense/staged_bands.h"
#include "backends/cpu/dense/tune_dense.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"

namespace twite::cpu {
namespace {

using Int16Conv = portable::Conv<portable::IntegerArithmetic<int16_t, int64_t>>;

enum ConvOperand { kInput, kWeights, kBias, kScales, kOutput };

// A product is at most 2^22. These keep a sum below the tiles' 2^37, and a lanewise one in a word.
constexpr int32_t kMaxFilterSize = 1 << 14;
constexpr int32_t kMaxLanewiseFilterSize = (1 << 9) - 1;
constexpr int64_t kBiasLimit = int64_t{1} << 35;

struct Int16Program {
  enum Operand { kInput, kPacked, kScratch, kOutput };

  const simd::Int16Kernels& kernels;
  StagedBands bands;
  int16_t min;
  int16_t max;

  bool lanewise() const { return bands.layout().planes == 1; }
  size_t scratch_bytes() const { return bands.layout().planes * bands.plane_bytes(); }

  void Stage(const int16_t* image, const StagedBands::Task& task, uint8_t* staged) const {
    if (lanewise()) {
      auto* const words = reinterpret_cast<int32_t*>(staged);
      bands.Stage(
          task, [&](int32_t to, int32_t count) { std::fill_n(words + to, count, 0); },
          [&](int32_t from, int32_t to, int32_t count) {
            kernels.widen(image + from, count, words + to);
          });
      return;
    }
    uint8_t* const high = staged + bands.plane_bytes();
    bands.Stage(
        task,
        [&](int32_t to, int32_t count) {
          std::memset(staged + to, kernels.flip & 0xff, count);
          std::memset(high + to, kernels.flip >> 8, count);
        },
        [&](int32_t from, int32_t to, int32_t count) {
          kernels.split(image + from, count, staged + to, high + to);
        });
  }

  void operator()(void* const* operands, ThreadPool* pool) const {
    const auto operand = [&](Operand which) { return static_cast<uint8_t*>(operands[which]); };
    const int32_t tasks = bands.task_count();
    ParallelFor(pool, bands.shape().batch * tasks, [&](int32_t index, int thread) {
      const size_t image = index / tasks;
      const StagedBands::Task task = bands.task(index % tasks);
      uint8_t* const staged = operand(kScratch) + thread * scratch_bytes();
      uint8_t* const output =
          operand(kOutput) + image * OutputImageSize(bands.shape()) * sizeof(int16_t);
      Stage(static_cast<const int16_t*>(operands[kInput]) + image * InputImageSize(bands.shape()),
            task, staged);
      for (const Block& block : task.blocks) {
        block.tile(
            simd::Int16Job{bands.Job(task, block, staged, operand(kPacked), output), min, max});
      }
    });
  }
};

bool IsTunable(const graph::Graph& graph, const graph::Node& node, const Int16Conv& conv) {
  const auto& [input_zero_point, weight_zero_point, range] = conv.arithmetic;
  return FitsTiles(conv.shape) && conv.shape.filter_size() <= kMaxFilterSize &&
         input_zero_point == 0 && weight_zero_point == 0 && range.zero_point == 0 &&
         AreConstant(graph, node, kWeights, kOutput) &&
         std::ranges::all_of(graph.Contents<int64_t>(node.operands[kBias]),
                             [](int64_t bias) { return bias > -kBiasLimit && bias < kBiasLimit; });
}

void Fill(const graph::Graph& graph, const graph::Node& node, const Int16Program& program,
          PackedWeights& packed, std::byte* out) {
  const portable::ConvShape& shape = program.bands.shape();
  const bool lanewise = program.lanewise();
  const auto weights = graph.Contents<int8_t>(node.operands[kWeights]);
  const auto bias = graph.Contents<int64_t>(node.operands[kBias]);
  const auto multipliers = graph.Contents<portable::Multiplier>(node.operands[kScales]);
  const std::vector<int32_t> words(weights.begin(), lanewise ? weights.end() : weights.begin());
  packed.Fill(program.bands.Matrix(lanewise ? std::as_bytes(std::span(words)).data()
                                            : std::as_bytes(weights).data()),
              out);
  // What the tiles see of an activation of zero.
  const int64_t zero = lanewise ? 0 : program.kernels.flip > 0xff ? 32768 : -128;
  for (const Block& block : packed.blocks()) {
    for (int32_t lane = 0; lane < block.channels; ++lane) {
      const size_t channel = block.first_channel + lane;
      const auto filter = weights.subspan(channel * shape.filter_size(), shape.filter_size());
      const int64_t start = (bias.empty() ? 0 : bias[channel]) -
                            zero * std::accumulate(filter.begin(), filter.end(), 0);
      const auto [mantissa, shift] = multipliers[channel];  // Cut as portable::Rescale does.
      const double scale =
          std::ldexp(std::min<int64_t>((int64_t{mantissa} + (1 << 15)) >> 16, 32767), shift - 15);
      packed.row<double>(block, simd::kInt16Scales)[lane] = scale;
      packed.row<double>(block, simd::kInt16Offsets)[lane] =
          static_cast<double>(start) * scale + 0.5;
    }
  }
}

}  // namespace

void TuneInt16Layers(graph::Graph& graph, Target target) {
  const auto& kernels = simd::KernelsFor<simd::Int16Kernels>(target.isa);
  for (graph::Node& node : graph.nodes) {
    const auto* conv = node.As<Int16Conv>();
    if (conv == nullptr || !IsTunable(graph, node, *conv)) continue;
    const portable::ConvShape shape = AlongRows(conv->shape);
    const bool lanewise = IsDepthwise(shape) && shape.filter_size() <= kMaxLanewiseFilterSize;
    Int16Program program = {
        kernels,
        {shape, {lanewise ? simd::kWordBytes : 1, sizeof(int16_t), lanewise ? 1 : 2}},
        static_cast<int16_t>(conv->arithmetic.output.min),
        static_cast<int16_t>(conv->arithmetic.output.max)};
    const int threads = UsefulThreads(shape, sizeof(int16_t), kernels.tiles.lanes, target.threads);
    PackedWeights packed(
        shape.output_channels, program.bands.words(),
        {kernels.tiles, simd::kInt16HeaderRows, lanewise, lanewise ? 1 : shape.groups});
    graph::Recipe recipe = packed.Recipe("int16");
    recipe.Add(program.bands.run_bytes(), lanewise, kernels.flip);
    for (const int operand : {kWeights, kBias, kScales})
      recipe.Add(graph.Lazy(node.operands[operand]));
    const SharedBytes bytes = graph::Derive(
        recipe, packed.size(), [&](std::byte* out) { Fill(graph, node, program, packed, out); });
    program.bands.Schedule(packed.blocks(), packed.size(), threads);
    const size_t scratch = program.scratch_bytes() * (threads > 1 ? target.threads : 1);
    node.operands = {node.operands[kInput], graph::Reading(graph.AddConstant(bytes)),
                     graph::Writing(graph.AddScratch(scratch)), node.operands[kOutput]};
    Replace(node,
            {Format("{} int16 {}", simd::Name(target.isa), lanewise ? "depthwise" : "conv"),
             node.op->multiply_accumulates(), threads > 1, true},
            std::move(program));
  }
}

}  // namespace twite::cpu
