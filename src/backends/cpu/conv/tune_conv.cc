#include "backends/cpu/conv/tune_conv.h"

#include <algorithm>
#include <map>

#include "backends/cpu/conv/fusion.h"
#include "backends/cpu/conv/layer.h"
#include "backends/cpu/conv/prefetch.h"
#include "backends/cpu/conv/runs.h"
#include "backends/cpu/conv/winograd.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "base/math.h"
#include "graph/conv.h"

namespace twite::cpu {
namespace {

using enum graph::ConvOperand;
using Fusions = std::map<const graph::Node*, Fusion>;

// Winograd's layers are done with here; the fusions are the others'.
Fusions FuseAll(graph::Graph& graph, Target target) {
  const graph::Uses uses(graph);
  Fusions fusions;
  std::vector<std::pair<graph::Node*, const simd::WinogradForm*>> transformed;
  for (graph::Node& node : graph.nodes) {
    if (TunableShape(graph, node) == nullptr) continue;
    const simd::WinogradForm* form = ChooseWinograd(graph, node, target.isa);
    if (form != nullptr) transformed.emplace_back(&node, form);
    const Fusion& fusion = fusions[&node] = Fuse(graph, uses, node, target, form == nullptr);
    node.operands.push_back(fusion.residual);
  }
  for (const auto& [node, form] : transformed) {
    if (InstallWinograd(graph, *node, *form, fusions.at(node), target)) fusions.erase(node);
  }
  return fusions;
}

void AddFusion(Fusion& fusion, const portable::ConvShape& shape, ConvProgram& program) {
  program.real.curve = fusion.curve;
  program.slopes = std::move(fusion.slopes);
  program.epilogue = std::move(fusion.epilogue);
  program.tiles_add = fusion.tiles_add;
  const bool narrow = fusion.tiles_add && fusion.residual_channels < shape.output_channels;
  program.narrow = {narrow ? fusion.residual_channels : 0, shape.output_channels};
}

struct Step {
  Run run;
  StripPlan strips;
  size_t first_layer = 0;
};

std::vector<Layer> ScheduleLayers(graph::Graph& graph, std::span<Step> steps, Target target) {
  std::vector<Layer> layers;
  std::map<std::pair<const void*, size_t>, const Step*> by_weights;
  for (Step& step : steps) {
    const std::vector<graph::Node*>& nodes = step.run.nodes;
    step.first_layer = layers.size();
    if (nodes.size() > 1) {
      step.strips = PlanStrips(step.run.stages, step.run.element_size(), target.threads);
      for (size_t i = 0; i < nodes.size(); ++i) {
        layers.push_back(ScheduleLayer(graph, *nodes[i], target, step.strips.FreshRows(i)));
      }
      continue;
    }
    const Step*& earlier = by_weights[graph.Lazy(nodes[0]->operands[kWeights]).identity()];
    const bool twin = earlier != nullptr && AreTwins(graph, *nodes[0], *earlier->run.nodes[0]);
    layers.push_back(twin ? Layer(layers[earlier->first_layer])
                          : ScheduleLayer(graph, *nodes[0], target));
    earlier = &step;
  }
  return layers;
}

std::string_view KindOf(const portable::ConvShape& shape, const ConvProgram& program) {
  if (program.sparse.kernels != nullptr) return "sparse conv";
  if (program.staging == Staging::kBalance) return "paired conv";
  return graph::IsDepthwise(shape) ? "depthwise" : "conv";
}

KernelFacts Describe(const Run& run, std::span<const Layer> layers, const Fusions& fusions,
                     Target target) {
  KernelFacts facts = {
      Format("{} {} ", simd::Name(target.isa), run.element_size() == 1 ? "int8" : "float")};
  facts.parallel = run.for_threads;
  facts.integer = run.element_size() == 1;
  for (size_t i = 0; i < run.nodes.size(); ++i) {
    facts.name +=
        Format("{}{}{}", i > 0 ? ", " : "", KindOf(run.stages[i].shape, layers[i].program),
               fusions.at(run.nodes[i]).name);
    facts.multiply_accumulates += run.nodes[i]->op->multiply_accumulates();
    facts.parallel |= layers[i].parallel;
  }
  return facts;
}

// Steps whose threads have equal room find their own in the same place, and so in their own cache.
size_t ScratchPitch(size_t bytes, int threads) {
  constexpr size_t kRoom = 512 << 10;
  return threads > 1 ? RoundUp(bytes, kRoom) : bytes;
}

// `layers` starts with the step's own.
void Install(graph::Graph& graph, Step& step, std::span<Layer> layers, Fusions& fusions,
             Target target) {
  const Run& run = step.run;
  graph::Node& last = *run.nodes.back();
  KernelFacts facts = Describe(run, layers, fusions, target);
  const int threads = facts.parallel ? target.threads : 1;
  std::vector<graph::Operand> operands(ConvProgram::kPacked + run.nodes.size() +
                                       ConvProgram::kLayersAhead);
  operands[ConvProgram::kOutput] = last.operands[kOutput];
  for (size_t i = 0; ConvProgram::kPacked + i < operands.size() && i < layers.size(); ++i) {
    operands[ConvProgram::kPacked + i] = graph::Reading(layers[i].packed);
  }
  std::vector<ConvProgram> programs;
  for (size_t i = 0; i < run.nodes.size(); ++i) {
    programs.push_back(std::move(layers[i].program));
    AddFusion(fusions.at(run.nodes[i]), run.stages[i].shape, programs.back());
    run.nodes[i]->op = nullptr;
  }

  size_t scratch_bytes = 0;
  if (run.nodes.size() == 1) {
    scratch_bytes = programs[0].scratch_bytes = ScratchPitch(programs[0].scratch_bytes, threads);
    operands[ConvProgram::kInput] = last.operands[kInput];
    operands[ConvProgram::kResidual] = last.operands[kFusedResidual];
    Replace(last, std::move(facts), std::move(programs[0]));
  } else {
    for (size_t i = 0; i < run.nodes.size(); ++i) {
      const auto add_if_outside = [&](int source, int which) {
        operands.push_back(source == Stage::kOutside ? run.nodes[i]->operands[which]
                                                     : graph::Operand());
      };
      add_if_outside(run.stages[i].input, kInput);
      add_if_outside(run.stages[i].residual, kFusedResidual);
    }
    StripProgram program(std::move(programs), std::move(step.strips));
    scratch_bytes = ScratchPitch(program.scratch_bytes(), threads);
    program.set_scratch_bytes(scratch_bytes);
    last.origin = run.nodes[0]->origin;
    Replace(last, std::move(facts), std::move(program));
  }
  if (scratch_bytes > 0) {
    operands[ConvProgram::kScratch] = graph::Writing(graph.AddScratch(scratch_bytes * threads));
  }
  last.operands = std::move(operands);
}

}  // namespace

bool IsTunedInt8Conv(const graph::Graph& graph, const graph::Node& node) {
  return node.As<portable::Int8Conv>() != nullptr && TunableShape(graph, node) != nullptr;
}

void TuneConvolutions(graph::Graph& graph, Target target) {
  Fusions fusions = FuseAll(graph, target);
  std::vector<Step> steps;
  for (Run& run : FindRuns(graph, target)) steps.push_back({std::move(run)});
  std::vector<Layer> layers = ScheduleLayers(graph, steps, target);
  std::vector<WeightedLayer> weighted;
  weighted.reserve(layers.size());
  for (const Step& step : steps) {
    for (Layer& layer : std::span(layers).subspan(step.first_layer, step.run.nodes.size())) {
      weighted.push_back(
          {&layer.program, layer.packed.bytes(), layer.parallel || step.run.for_threads});
    }
  }
  PlanPrefetches(weighted, target.threads);
  for (Step& step : steps) {
    Install(graph, step, std::span(layers).subspan(step.first_layer), fusions, target);
  }
  std::erase_if(graph.nodes, [](const graph::Node& node) { return !node.op; });
}

}  // namespace twite::cpu
