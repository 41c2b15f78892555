#include "backends/cpu/conv/tune_conv.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "backends/cpu/conv/int8_headers.h"
#include "backends/cpu/conv/prefetch.h"
#include "backends/cpu/conv/schedule.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"

namespace twite::cpu {
namespace {

using graph::ConvOperand;
using enum graph::ConvOperand;

template <typename Conv>
const Conv* Tunable(const graph::Graph& graph, const graph::Node& node) {
  const Conv* conv = graph::ConvWithConstants<Conv>(graph, &node);
  return conv != nullptr && FitsTiles(conv->shape) ? conv : nullptr;
}

ConvProblem MakeProblem(const graph::Graph& graph, const graph::Node& node,
                        const portable::ConvShape& shape, const simd::TileFunctions& tiles,
                        Target target) {
  const int element_size = BitsPerElement(node.operands[kInput].element) / 8;
  const graph::Storage storage = graph.buffer(node.operands[kInput]).storage;
  return {
      .widening = Widen(AlongRows(shape), element_size, tiles.lanes),
      .element_size = element_size,
      .weights = graph.Contents<std::byte>(node.operands[kWeights]).data(),
      .tiles = &tiles,
      .header_rows = element_size == 1 ? simd::kInt8HeaderRows : simd::kFloatHeaderRows,
      .input_has_slack = storage == graph::Storage::kTemporary || storage == graph::Storage::kState,
      .threads = UsefulThreads(shape, element_size, tiles.lanes, target.threads)};
}

// A node with its program, not yet installed.
struct Layer {
  graph::Node* node;
  KernelFacts facts;
  ConvProgram program;
  graph::Value packed;
};

Layer MakeLayer(graph::Graph& graph, graph::Node& node, const ConvProblem& problem,
                ScheduledConv conv, Target target) {
  conv.program.stager = &simd::KernelsFor<simd::StagingKernels>(target.isa);
  std::string name =
      Format("{} {} {}", simd::Name(target.isa), problem.element_size == 1 ? "int8" : "float",
             IsDepthwise(problem.widening.original) ? "depthwise" : "conv");
  return {&node,
          {std::move(name), node.op->multiply_accumulates(), problem.threads > 1},
          std::move(conv.program),
          graph.AddConstant(std::move(conv.packed).Freeze())};
}

// `layers` starts with the one to install.
void Install(graph::Graph& graph, std::span<Layer> layers, Target target) {
  Layer& layer = layers[0];
  const std::vector<graph::Operand> original = std::move(layer.node->operands);
  std::vector<graph::Operand>& operands = layer.node->operands;
  operands.assign(ConvProgram::kOutput + 1, {});
  operands[ConvProgram::kInput] = original[kInput];
  operands[ConvProgram::kOutput] = original[kOutput];
  for (size_t ahead = 0; ahead <= ConvProgram::kLayersAhead && ahead < layers.size(); ++ahead) {
    operands[ConvProgram::kPacked + ahead] = graph::Reading(layers[ahead].packed);
  }
  const size_t scratch = layer.program.scratch_bytes * (layer.facts.parallel ? target.threads : 1);
  if (scratch > 0) operands[ConvProgram::kScratch] = graph::Writing(graph.AddScratch(scratch));
  Replace(*layer.node, std::move(layer.facts),
          [program = std::move(layer.program)](void* const* operands, ThreadPool* pool) {
            program.Run(operands, pool);
          });
}

Layer Schedule(graph::Graph& graph, graph::Node& node, const portable::Int8Conv& conv,
               Target target) {
  const auto& kernels = simd::KernelsFor<simd::Int8Kernels>(target.isa);
  const bool unsigned_input = node.operands[kInput].element == DataType::kUInt8;
  ConvProblem problem = MakeProblem(graph, node, conv.shape, kernels.tiles, target);
  problem.weight_zero_point = static_cast<int8_t>(conv.arithmetic.weight_zero_point);
  problem.input_flip = unsigned_input != kernels.unsigned_activations ? 0x80 : 0;
  problem.input_fill = static_cast<uint8_t>(conv.arithmetic.input_zero_point +
                                            (kernels.unsigned_activations ? 128 : 0));

  const Int8Terms terms = {conv.arithmetic, graph.Contents<int32_t>(node.operands[kBias]),
                           graph.Contents<portable::Multiplier>(node.operands[kScales]),
                           node.operands[kOutput].element == DataType::kUInt8};

  if (CanSlide(problem)) {
    ScheduledConv scheduled = ScheduleSliding(problem);
    WriteInt8Headers(problem, terms, kernels, scheduled);
    ConvProgram& program = scheduled.program;
    const bool relu = program.blocks[0].relu;
    // It has one way to rescale for all channels, and no scalar one.
    if (program.exact.empty() &&
        std::ranges::all_of(program.blocks, [&](const Block& b) { return b.relu == relu; })) {
      const auto& sliders = simd::KernelsFor<simd::SlidingKernels>(target.isa).int8;
      program.slider =
          sliders[conv.shape.rows.stride - 1][relu ? 1 : 0][problem.weight_zero_point != 0 ? 1 : 0];
      return MakeLayer(graph, node, problem, std::move(scheduled), target);
    }
  }
  ScheduledConv scheduled =
      IsDepthwise(conv.shape) ? ScheduleInterleaved(problem) : ScheduleDirect(problem);
  WriteInt8Headers(problem, terms, kernels, scheduled);
  return MakeLayer(graph, node, problem, std::move(scheduled), target);
}

Layer Schedule(graph::Graph& graph, graph::Node& node, const portable::FloatConv& conv,
               Target target) {
  const auto& kernels = simd::KernelsFor<simd::FloatKernels>(target.isa);
  const ConvProblem problem = MakeProblem(graph, node, conv.shape, kernels.tiles, target);
  const bool slides = CanSlide(problem);
  ScheduledConv scheduled = slides ? ScheduleSliding(problem) : ScheduleDirect(problem);
  if (slides)
    scheduled.program.slider =
        simd::KernelsFor<simd::SlidingKernels>(target.isa).real[conv.shape.rows.stride - 1];
  scheduled.program.real = {conv.arithmetic.output.min, conv.arithmetic.output.max};
  if (const auto bias = graph.Contents<float>(node.operands[kBias]); !bias.empty()) {
    for (const Block& block : scheduled.program.blocks) {
      for (int32_t lane = 0; lane < block.channels; ++lane) {
        scheduled.packed.row<float>(block, 0)[lane] =
            bias[scheduled.ChannelOf(block.first_channel + lane, conv.shape.output_channels)];
      }
    }
  }
  return MakeLayer(graph, node, problem, std::move(scheduled), target);
}

// Whether two nodes with the same weights compute the same function, as in an unrolled loop.
template <typename Conv>
bool AreTwins(const graph::Graph& graph, const graph::Node& a, const graph::Node& b) {
  const auto same_contents = [&](ConvOperand which) {
    return std::ranges::equal(graph.Contents<std::byte>(a.operands[which]),
                              graph.Contents<std::byte>(b.operands[which]));
  };
  const auto same_kind = [&](ConvOperand which) {
    return a.operands[which].element == b.operands[which].element &&
           graph.buffer(a.operands[which]).storage == graph.buffer(b.operands[which]).storage;
  };
  return b.As<Conv>() != nullptr && std::memcmp(a.As<Conv>(), b.As<Conv>(), sizeof(Conv)) == 0 &&
         same_contents(kBias) && same_contents(kScales) && same_kind(kInput) && same_kind(kOutput);
}

class LayerList {
 public:
  template <typename Conv>
  void AddIfTunable(graph::Graph& graph, graph::Node& node, Target target) {
    const Conv* conv = Tunable<Conv>(graph, node);
    if (conv == nullptr) return;
    const graph::Value& weights = node.operands[kWeights];
    const auto [latest, is_new] = by_weights_.try_emplace({weights.buffer, weights.offset});
    if (!is_new && AreTwins<Conv>(graph, node, *layers[latest->second].node)) {
      layers.push_back(Layer(layers[latest->second]));
      layers.back().node = &node;
    } else {
      layers.push_back(Schedule(graph, node, *conv, target));
    }
    latest->second = layers.size() - 1;
  }

  std::vector<Layer> layers;

 private:
  std::map<std::pair<graph::BufferId, size_t>, size_t> by_weights_;
};

}  // namespace

bool IsTunedInt8Conv(const graph::Graph& graph, const graph::Node& node) {
  return Tunable<portable::Int8Conv>(graph, node) != nullptr;
}

void TuneConvolutions(graph::Graph& graph, Target target) {
  LayerList list;
  for (graph::Node& node : graph.nodes) {
    list.AddIfTunable<portable::Int8Conv>(graph, node, target);
    list.AddIfTunable<portable::FloatConv>(graph, node, target);
  }
  std::vector<WeightedLayer> weighted;
  weighted.reserve(list.layers.size());
  for (Layer& layer : list.layers) weighted.push_back({&layer.program, layer.packed.bytes()});
  PlanPrefetches(weighted);
  for (size_t i = 0; i < list.layers.size(); ++i)
    Install(graph, std::span(list.layers).subspan(i), target);
}

}  // namespace twite::cpu
