// Convolutions of int16 activations with int8 weights, on the tiles.
#include "kernels/simd/dot/int16.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <optional>

#include "backends/cpu/conv/schedule.h"
#include "backends/cpu/dense/panels.h"
#include "backends/cpu/dense/staged_bands.h"
#include "backends/cpu/dense/tune_dense.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "graph/conv.h"

namespace twite::cpu {
namespace {

using enum graph::ConvOperand;
using simd::Int16Rescaling;
using WideConv = portable::Conv<portable::IntegerArithmetic<int16_t, int64_t>>;
using NarrowConv = portable::Conv<portable::IntegerArithmetic<int16_t, int32_t>>;

// A product is at most 2^22. These keep a sum below the tiles' 2^37, and a lanewise one in a word.
constexpr int32_t kMaxFilterSize = 1 << 14;
constexpr int32_t kMaxLanewiseFilterSize = (1 << 9) - 1;
constexpr int64_t kBiasLimit = int64_t{1} << 35;
// With fewer, the time goes on reading the weights, which pairs make twice as large.
constexpr int32_t kMinPixelsForPairs = 8;

// How the tiles take the activations: see kernels/simd/dot/int16.h.
enum class Form { kBytes, kPairs, kLanewise };

struct Int16Layer {
  portable::ConvShape shape;
  portable::OutputRange range;
  Int16Rescaling rescaling;
};

struct Int16Program {
  enum Operand { kInput, kPacked, kScratch, kOutput };

  const simd::Int16Kernels& kernels;
  StagedBands bands;
  Form form;
  Int16Rescaling rescaling;
  int16_t min;
  int16_t max;

  size_t scratch_bytes() const { return bands.layout().planes * bands.plane_bytes(); }

  void Stage(const int16_t* image, const StagedBands::Task& task, uint8_t* staged) const {
    if (form == Form::kPairs) {
      auto* const halves = reinterpret_cast<int16_t*>(staged);
      bands.Stage(
          task,
          [&](int32_t to, int32_t count) { std::memset(halves + to, 0, count * sizeof(*halves)); },
          [&](int32_t from, int32_t to, int32_t count) {
            std::copy_n(image + from, count, halves + to);
          });
      return;
    }
    if (form == Form::kLanewise) {
      auto* const words = reinterpret_cast<int32_t*>(staged);
      bands.Stage(
          task,
          [&](int32_t to, int32_t count) { std::memset(words + to, 0, count * sizeof(*words)); },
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
        block.tile(simd::Int16Job{bands.Job(task, block, staged, operand(kPacked), output),
                                  rescaling, min, max});
      }
    });
  }
};

template <typename Conv>
const Conv* AsTunable(const graph::Graph& graph, const graph::Node& node) {
  const Conv* conv = graph::ConvWithConstants<Conv>(graph, &node);
  if (conv == nullptr) return nullptr;
  const auto& [input_zero_point, weight_zero_point, range] = conv->arithmetic;
  const bool fits = FitsTiles(conv->shape) && conv->shape.filter_size() <= kMaxFilterSize &&
                    input_zero_point == 0 && weight_zero_point == 0 && range.zero_point == 0;
  return fits ? conv : nullptr;
}

// Whether no input can take a sum, with its bias, out of a word.
bool SumsFitWords(const graph::Graph& graph, const graph::Node& node, size_t filter_size) {
  const graph::LazyBytes weights = graph.Lazy(node.operands[kWeights]);
  const graph::LazyBytes bias = graph.Lazy(node.operands[kBias]);
  const auto analyze = [&] {
    int64_t largest = 0;
    for (size_t channel = 0; channel * filter_size < weights.size(); ++channel) {
      int32_t magnitudes = 0;
      for (const int8_t weight : weights.as<int8_t>().subspan(channel * filter_size, filter_size)) {
        magnitudes += std::abs(weight);
      }
      const int64_t start = bias.empty() ? 0 : std::abs(bias.as<int64_t>()[channel]);
      largest = std::max(largest, start + int64_t{magnitudes} * 32768);
    }
    return graph::Notes{largest <= INT32_MAX ? 1 : 0};
  };
  return graph::Analyze(graph::Recipe("int16 sums", weights, bias, filter_size), {}, analyze)[0] !=
         0;
}

std::optional<Int16Layer> Recognize(const graph::Graph& graph, const graph::Node& node) {
  const auto shifts_right = [&](int32_t bits) {
    return ShiftRight(graph.Contents<portable::Multiplier>(node.operands[kScales]), bits);
  };
  if (const auto* conv = AsTunable<NarrowConv>(graph, node); conv != nullptr && shifts_right(1)) {
    return {{AlongRows(conv->shape), conv->arithmetic.output, Int16Rescaling::kRoundingTwice}};
  }
  const auto* conv = AsTunable<WideConv>(graph, node);
  if (conv == nullptr ||
      !std::ranges::all_of(graph.Contents<int64_t>(node.operands[kBias]),
                           [](int64_t bias) { return bias > -kBiasLimit && bias < kBiasLimit; })) {
    return std::nullopt;
  }
  const bool in_words = shifts_right(2) && SumsFitWords(graph, node, conv->shape.filter_size());
  return {{AlongRows(conv->shape), conv->arithmetic.output,
           in_words ? Int16Rescaling::kInWords : Int16Rescaling::kInDoubles}};
}

Form ChooseForm(const Int16Layer& layer, simd::Isa isa) {
  const portable::ConvShape& shape = layer.shape;
  if (IsDepthwise(shape) && shape.filter_size() <= kMaxLanewiseFilterSize) return Form::kLanewise;
  const bool pairs = simd::TraitsOf(isa).x86 && layer.rescaling != Int16Rescaling::kInDoubles &&
                     shape.output_pixels() >= kMinPixelsForPairs;
  return pairs ? Form::kPairs : Form::kBytes;
}

// `start` is what the tiles' sum lacks.
void WriteHeader(const Int16Program& program, int64_t start, portable::Multiplier multiplier,
                 const Block& block, int32_t lane, PackedWeights& packed) {
  const auto [mantissa, shift] = multiplier;
  // As in portable::Rescale.
  const int64_t cut = std::min<int64_t>((int64_t{mantissa} + (1 << 15)) >> 16, 32767);
  if (program.rescaling == Int16Rescaling::kInDoubles) {
    const double scale = std::ldexp(cut, shift - 15);
    packed.row<double>(block, simd::kInt16Scales)[lane] = scale;
    packed.row<double>(block, simd::kInt16Offsets)[lane] = static_cast<double>(start) * scale + 0.5;
    return;
  }
  // The sums of both bytes begin there, so it counts 257 times, modulo 2^32.
  constexpr uint32_t kInverseOf257 = 0xff00ff01;
  packed.row<uint32_t>(block, simd::kInt16Starts)[lane] =
      static_cast<uint32_t>(start) * (program.form == Form::kBytes ? kInverseOf257 : 1);
  const int32_t right = std::max(-shift - 1, 0);
  const bool twice = program.rescaling == Int16Rescaling::kRoundingTwice;
  packed.row<int32_t>(block, simd::kInt16Scales)[lane] =
      twice ? mantissa : static_cast<int32_t>(cut);
  packed.row<int32_t>(block, simd::kInt16Shifts)[lane] = right;
  packed.row<int32_t>(block, simd::kInt16Offsets)[lane] = (1 << right) >> 1;
}

template <typename Wide>
void FillWidened(std::span<const int8_t> weights, int32_t mask, const Int16Program& program,
                 PackedWeights& packed, std::byte* out) {
  std::vector<Wide> wide(weights.size());
  std::ranges::transform(weights, wide.begin(),
                         [&](int8_t weight) { return static_cast<Wide>(weight & mask); });
  packed.Fill(program.bands.Matrix(std::as_bytes(std::span(wide)).data()), out);
}

void Fill(const graph::Graph& graph, const graph::Node& node, const Int16Program& program, bool x86,
          PackedWeights& packed, std::byte* out) {
  const auto weights = graph.Contents<int8_t>(node.operands[kWeights]);
  if (program.form == Form::kBytes) {
    packed.Fill(program.bands.Matrix(std::as_bytes(weights).data()), out);
  } else if (program.form == Form::kPairs) {
    FillWidened<int16_t>(weights, -1, program, packed, out);
  } else {
    FillWidened<int32_t>(weights, x86 ? 0xffff : -1, program, packed, out);
  }
  const graph::Value& bias = node.operands[kBias];
  const auto bias_of = [&](size_t channel) -> int64_t {
    if (!bias.present()) return 0;
    return bias.element == DataType::kInt32 ? graph.Contents<int32_t>(bias)[channel]
                                            : graph.Contents<int64_t>(bias)[channel];
  };
  const auto multipliers = graph.Contents<portable::Multiplier>(node.operands[kScales]);
  const size_t filter_size = program.bands.shape().filter_size();
  // What the tiles see of an activation of zero.
  const int64_t zero = program.form != Form::kBytes ? 0 : x86 ? 32768 : -128;
  for (const Block& block : packed.blocks()) {
    for (int32_t lane = 0; lane < block.channels; ++lane) {
      const size_t channel = block.first_channel + lane;
      const auto filter = weights.subspan(channel * filter_size, filter_size);
      const int64_t excess =
          zero != 0 ? zero * std::accumulate(filter.begin(), filter.end(), 0) : 0;
      WriteHeader(program, bias_of(channel) - excess, multipliers[channel], block, lane, packed);
    }
  }
}

void Install(graph::Graph& graph, graph::Node& node, const Int16Layer& layer, Target target) {
  const auto& kernels = simd::KernelsFor<simd::Int16Kernels>(target.isa);
  const portable::ConvShape& shape = layer.shape;
  const Form form = ChooseForm(layer, target.isa);
  const bool lanewise = form == Form::kLanewise;
  const int32_t element_size = lanewise ? simd::kWordBytes : form == Form::kPairs ? 2 : 1;
  Int16Program program = {kernels,
                          {shape, {element_size, sizeof(int16_t), form == Form::kBytes ? 2 : 1}},
                          form,
                          layer.rescaling,
                          static_cast<int16_t>(layer.range.min),
                          static_cast<int16_t>(layer.range.max)};
  simd::TileFunctions tiles = kernels.tiles;
  if (form == Form::kPairs) std::ranges::copy(kernels.pairs, tiles.dense);
  PackedWeights packed(shape.output_channels, program.bands.words(),
                       {tiles, simd::kInt16HeaderRows, lanewise, lanewise ? 1 : shape.groups});
  const bool x86 = simd::TraitsOf(target.isa).x86;
  graph::Recipe recipe = packed.Recipe("int16");
  recipe.Add(program.bands.run_bytes(), form, layer.rescaling, x86);
  for (const int operand : {kWeights, kBias, kScales}) {
    recipe.Add(graph.Lazy(node.operands[operand]));
  }
  const SharedBytes bytes = graph::Derive(
      recipe, packed.size(), [&](std::byte* out) { Fill(graph, node, program, x86, packed, out); });
  const int threads = UsefulThreads(shape, sizeof(int16_t), tiles.lanes, target.threads);
  program.bands.Schedule(packed.blocks(), packed.size(), threads);
  const size_t scratch = program.scratch_bytes() * (threads > 1 ? target.threads : 1);
  node.operands = {node.operands[kInput], graph::Reading(graph.AddConstant(bytes)),
                   graph::Writing(graph.AddScratch(scratch)), node.operands[kOutput]};
  Replace(node,
          {Format("{} int16 {}", simd::Name(target.isa), lanewise ? "depthwise" : "conv"),
           node.op->multiply_accumulates(), threads > 1, true},
          std::move(program));
}

}  // namespace

void TuneInt16Layers(graph::Graph& graph, Target target) {
  for (graph::Node& node : graph.nodes) {
    if (const auto layer = Recognize(graph, node)) Install(graph, node, *layer, target);
  }
}

}  // namespace twite::cpu
