#include "backends/cpu/conv/tune_conv.h"

#include <algorithm>

#include "backends/cpu/conv/int8_headers.h"
#include "backends/cpu/conv/schedule.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"

namespace twite::cpu {
namespace {

enum ConvOperand { kInput, kWeights, kBias, kScales, kOutput };

template <typename Conv>
const Conv* Tunable(const graph::Graph& graph, const graph::Node& node) {
  const Conv* conv = node.As<Conv>();
  if (conv == nullptr || !FitsTiles(conv->shape)) return nullptr;
  const bool constant = std::all_of(
      &node.operands[kWeights], &node.operands[kOutput],
      [&](const graph::Value& value) { return !value.present() || graph.IsConstant(value); });
  return constant ? conv : nullptr;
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

void Install(graph::Graph& graph, graph::Node& node, const ConvProblem& problem, ScheduledConv conv,
             Target target) {
  ConvProgram& program = conv.program;
  program.stager = &simd::KernelsFor<simd::StagingKernels>(target.isa);
  const bool parallel = problem.threads > 1;
  KernelFacts facts = {
      Format("{} {} {}", simd::Name(target.isa), problem.element_size == 1 ? "int8" : "float",
             IsDepthwise(problem.widening.original) ? "depthwise" : "conv"),
      node.op->multiply_accumulates(), parallel};
  const size_t scratch = program.scratch_bytes * (parallel ? target.threads : 1);
  node.operands = {node.operands[kInput],
                   graph::Reading(graph.AddConstant(std::move(conv.packed).Freeze())),
                   {},
                   scratch > 0 ? graph::Writing(graph.AddScratch(scratch)) : graph::Operand(),
                   node.operands[kOutput]};
  Replace(node, std::move(facts),
          [program = std::move(program)](void* const* operands, ThreadPool* pool) {
            program.Run(operands, pool);
          });
}

void TuneInt8(graph::Graph& graph, graph::Node& node, const portable::Int8Conv& conv,
              Target target) {
  const auto& kernels = simd::KernelsFor<simd::Int8Kernels>(target.isa);
  const bool unsigned_input = node.operands[kInput].element == DataType::kUInt8;
  ConvProblem problem = MakeProblem(graph, node, conv.shape, kernels.tiles, target);
  problem.weight_zero_point = static_cast<int8_t>(conv.arithmetic.weight_zero_point);
  problem.input_flip = unsigned_input != kernels.unsigned_activations ? 0x80 : 0;
  problem.input_fill = static_cast<uint8_t>(conv.arithmetic.input_zero_point +
                                            (kernels.unsigned_activations ? 128 : 0));

  ScheduledConv scheduled =
      IsDepthwise(conv.shape) ? ScheduleInterleaved(problem) : ScheduleDirect(problem);
  WriteInt8Headers(problem,
                   {conv.arithmetic, graph.Contents<int32_t>(node.operands[kBias]),
                    graph.Contents<portable::Multiplier>(node.operands[kScales]),
                    node.operands[kOutput].element == DataType::kUInt8},
                   kernels, scheduled);
  Install(graph, node, problem, std::move(scheduled), target);
}

void TuneFloat(graph::Graph& graph, graph::Node& node, const portable::FloatConv& conv,
               Target target) {
  const auto& kernels = simd::KernelsFor<simd::FloatKernels>(target.isa);
  const ConvProblem problem = MakeProblem(graph, node, conv.shape, kernels.tiles, target);
  ScheduledConv scheduled = ScheduleDirect(problem);
  scheduled.program.real = {conv.arithmetic.output.min, conv.arithmetic.output.max};
  if (const auto bias = graph.Contents<float>(node.operands[kBias]); !bias.empty()) {
    for (const Block& block : scheduled.program.blocks) {
      for (int32_t lane = 0; lane < block.channels; ++lane) {
        scheduled.packed.row<float>(block, 0)[lane] =
            bias[(block.first_channel + lane) % bias.size()];
      }
    }
  }
  Install(graph, node, problem, std::move(scheduled), target);
}

}  // namespace

bool IsTunedInt8Conv(const graph::Graph& graph, const graph::Node& node) {
  return Tunable<portable::Int8Conv>(graph, node) != nullptr;
}

void TuneConvolutions(graph::Graph& graph, Target target) {
  for (graph::Node& node : graph.nodes) {
    if (const auto* conv = Tunable<portable::Int8Conv>(graph, node)) {
      TuneInt8(graph, node, *conv, target);
    } else if (const auto* real = Tunable<portable::FloatConv>(graph, node)) {
      TuneFloat(graph, node, *real, target);
    }
  }
}

}  // namespace twite::cpu
