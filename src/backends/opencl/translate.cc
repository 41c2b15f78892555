#include "backends/opencl/translate.h"

#include <algorithm>

#include "backends/opencl/kernels/rules.h"
#include "base/format.h"
#include "graph/uses.h"
#include "passes/passes.h"

namespace twite::opencl {
namespace {

Rule RuleFor(const graph::Graph& graph, const graph::Node& node, const Traits& traits) {
  for (const graph::Operand& operand : node.operands) {
    if (!operand.present()) continue;
    if (operand.bytes() == 0) return Object("it has an empty tensor");
    if (graph.buffer(operand).bytes > traits.buffer_bytes) {
      return Object(Format("it has a tensor of more than {} MiB", traits.buffer_bytes >> 20));
    }
  }
  if (std::optional<Rule> rule = ConvolutionRule(graph, node, traits)) return *std::move(rule);
  if (std::optional<Rule> rule = ElementwiseRule(node, traits)) return *std::move(rule);
  for (const auto family : {MovementRule, ReductionRule, SoftmaxRule, ResizeRule, MatMulRule}) {
    if (std::optional<Rule> rule = family(node)) return *std::move(rule);
  }
  return Object(Format("there is no OpenCL kernel for {}", node.op->name()));
}

bool TouchesOverwritten(const graph::Graph& graph, const graph::Node& node) {
  return std::ranges::any_of(node.operands, [&](const graph::Operand& operand) {
    return operand.present() && graph.buffer(operand).overwritten;
  });
}

}  // namespace

std::string Objection(const graph::Graph& graph, const graph::Node& node, const Traits& traits) {
  return RuleFor(graph, node, traits).objection;
}

// A fused kernel takes the place of its last node, by when all of its operands are ready.
std::vector<Launch> Translate(graph::Graph& graph, const Traits& traits) {
  passes::PruneChannels(graph, 8);
  passes::PlaceParts(graph);
  const graph::Uses uses(graph);
  std::vector<Launch> launches(graph.nodes.size());
  std::vector<bool> fused(graph.nodes.size());
  const auto index = [&](const graph::Node* node) { return node - graph.nodes.data(); };
  for (const graph::Node& node : graph.nodes) {
    if (fused[index(&node)]) continue;
    KernelWriter writer(graph, traits);
    RuleFor(graph, node, traits).write(writer);
    const graph::Node* last = &node;
    while (!TouchesOverwritten(graph, *last) &&
           uses.PrivateProducer(writer.tail().output) == last) {
      const graph::Node* next = uses.readers(writer.tail().output)[0];
      if (fused[index(next)] || !FuseElementwise(writer, *next)) break;
      fused[index(next)] = true;
      last = next;
    }
    launches[index(last)] = std::move(writer).Finish();
  }

  for (size_t i = 0; i < launches.size(); ++i) {
    graph.nodes[i].operands = launches[i].buffers;
    if (launches[i].items == 0) graph.nodes[i].op = nullptr;
  }
  std::erase_if(graph.nodes, [](const graph::Node& node) { return !node.op; });
  std::erase_if(launches, [](const Launch& launch) { return launch.items == 0; });
  return launches;
}

}  // namespace twite::opencl
