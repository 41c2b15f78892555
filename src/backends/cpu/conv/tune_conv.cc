#include "backends/cpu/conv/tune_conv.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "backends/cpu/conv/layer.h"
#include "backends/cpu/conv/prefetch.h"
#include "backends/cpu/conv/strips.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "graph/conv.h"
#include "graph/uses.h"
#include "kernels/portable/arithmetic.h"
#include "kernels/portable/elementwise.h"

namespace twite::cpu {
namespace {

using enum graph::ConvOperand;

// Neighbouring convolutions that become one step. Most runs have only one.
struct Run {
  std::span<graph::Node> nodes;
  std::vector<portable::ConvShape> shapes;
  graph::Operand residual;
  StripPlan strips;
  size_t first_layer = 0;

  int element_size() const { return BitsPerElement(nodes[0].operands[kInput].element) / 8; }
};

// If the next node adds another image to a float convolution's, the tiles do that as they store.
graph::Operand FuseResidual(const graph::Uses& uses, graph::Node& node, graph::Node& next) {
  using Add = portable::Binary<portable::Clamped<portable::Add>, float>;
  const auto* conv = node.As<portable::FloatConv>();
  const Add* add = next.As<Add>();
  if (conv == nullptr || add == nullptr || graph::IsDepthwise(conv->shape) ||
      !std::isinf(conv->arithmetic.output.min) || !std::isinf(conv->arithmetic.output.max)) {
    return {};
  }
  const size_t own = uses.PrivateProducer(next.operands[0]) == &node ? 0 : 1;
  const graph::Operand other = next.operands[1 - own];
  const graph::Operand sum = next.operands[2];
  if (uses.PrivateProducer(next.operands[own]) != &node || other.count() != sum.count() ||
      next.operands[own].count() != sum.count() || sum.buffer == node.operands[kInput].buffer) {
    return {};
  }
  node.operands[kOutput] = sum;
  node.SetKernel(portable::FloatConv{conv->shape, {add->operation.range}});
  next.op = nullptr;
  return other;
}

std::vector<Run> FindRuns(graph::Graph& graph) {
  const graph::Uses uses(graph);
  std::vector<Run> runs;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    graph::Node& node = graph.nodes[i];
    const portable::ConvShape* shape = TunableShape(graph, node);
    if (shape == nullptr) continue;
    const bool joins =
        !runs.empty() && &runs.back().nodes.back() + 1 == &node &&
        uses.PrivateProducer(node.operands[kInput]) == &node - 1 &&
        runs.back().nodes[0].operands[kInput].buffer != node.operands[kOutput].buffer &&
        ShouldJoin(runs.back().shapes, *shape, runs.back().element_size());
    if (!joins) runs.push_back({{&node, 1}});
    Run& run = runs.back();
    run.nodes = {run.nodes.data(), &node + 1};
    run.shapes.push_back(*shape);
    if (i + 1 < graph.nodes.size()) run.residual = FuseResidual(uses, node, graph.nodes[i + 1]);
  }
  return runs;
}

std::vector<Layer> ScheduleLayers(graph::Graph& graph, std::span<Run> runs, Target target) {
  std::vector<Layer> layers;
  std::map<std::pair<const void*, size_t>, const Run*> by_weights;
  for (Run& run : runs) {
    run.first_layer = layers.size();
    if (run.nodes.size() > 1) {
      run.strips = PlanStrips(run.shapes, run.element_size(), target.threads);
      for (size_t i = 0; i < run.nodes.size(); ++i) {
        layers.push_back(ScheduleLayer(graph, run.nodes[i], target, run.strips.FreshRows(i)));
      }
      continue;
    }
    const graph::Node& node = run.nodes[0];
    const Run*& earlier = by_weights[graph.Lazy(node.operands[kWeights]).identity()];
    const bool twin = earlier != nullptr && AreTwins(graph, node, earlier->nodes[0]);
    layers.push_back(twin ? Layer(layers[earlier->first_layer])
                          : ScheduleLayer(graph, node, target));
    earlier = &run;
  }
  return layers;
}

KernelFacts Describe(const Run& run, std::span<const Layer> layers, Target target) {
  KernelFacts facts = {
      Format("{} {} ", simd::Name(target.isa), run.element_size() == 1 ? "int8" : "float")};
  for (size_t i = 0; i < run.nodes.size(); ++i) {
    facts.name +=
        Format("{}{}", i > 0 ? "+" : "", graph::IsDepthwise(run.shapes[i]) ? "depthwise" : "conv");
    facts.multiply_accumulates += run.nodes[i].op->multiply_accumulates();
    facts.parallel |= layers[i].parallel;
  }
  if (run.residual.present()) facts.name += "+add";
  return facts;
}

// `layers` starts with the run's own.
void Install(graph::Graph& graph, Run& run, std::span<Layer> layers, Target target) {
  KernelFacts facts = Describe(run, layers, target);
  const int threads = facts.parallel ? target.threads : 1;
  std::vector<graph::Operand> operands(ConvProgram::kPacked + run.nodes.size() +
                                       ConvProgram::kLayersAhead);
  operands[ConvProgram::kInput] = run.nodes.front().operands[kInput];
  operands[ConvProgram::kOutput] = run.nodes.back().operands[kOutput];
  operands[ConvProgram::kResidual] = run.residual;
  for (size_t i = 0; ConvProgram::kPacked + i < operands.size() && i < layers.size(); ++i) {
    operands[ConvProgram::kPacked + i] = graph::Reading(layers[i].packed);
  }

  size_t scratch_bytes = layers[0].program.scratch_bytes;
  for (graph::Node& node : run.nodes) node.op = nullptr;
  if (run.nodes.size() == 1) {
    Replace(run.nodes[0], std::move(facts), std::move(layers[0].program));
  } else {
    std::vector<ConvProgram> programs;
    for (Layer& layer : layers.first(run.nodes.size()))
      programs.push_back(std::move(layer.program));
    StripProgram program(std::move(programs), std::move(run.strips));
    scratch_bytes = program.scratch_bytes();
    Replace(run.nodes[0], std::move(facts), std::move(program));
  }
  if (scratch_bytes > 0)
    operands[ConvProgram::kScratch] = graph::Writing(graph.AddScratch(scratch_bytes * threads));
  run.nodes[0].operands = std::move(operands);
}

}  // namespace

bool IsTunedInt8Conv(const graph::Graph& graph, const graph::Node& node) {
  return node.As<portable::Int8Conv>() != nullptr && TunableShape(graph, node) != nullptr;
}

void TuneConvolutions(graph::Graph& graph, Target target) {
  std::vector<Run> runs = FindRuns(graph);
  std::vector<Layer> layers = ScheduleLayers(graph, runs, target);
  std::vector<WeightedLayer> weighted;
  weighted.reserve(layers.size());
  for (Layer& layer : layers) weighted.push_back({&layer.program, layer.packed.bytes()});
  PlanPrefetches(weighted);
  for (Run& run : runs) Install(graph, run, std::span(layers).subspan(run.first_layer), target);
  std::erase_if(graph.nodes, [](const graph::Node& node) { return !node.op; });
}

}  // namespace twite::cpu
