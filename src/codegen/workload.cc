#include "codegen/workload.h"

#include <map>

#include "backends/device_op.h"
#include "kernels/portable/conv.h"
#include "kernels/portable/elementwise.h"
#include "kernels/portable/recurrence.h"
#include "kernels/portable/reduce.h"
#include "passes/lifetimes.h"

namespace twite::codegen {
namespace {

// Rough figures for the portable kernels, on Cortex-M4.
constexpr double kInstructionsPerProduct = 8;
constexpr double kInstructionsPerValue = 30;
constexpr double kInstructionsPerCopiedValue = 2;

graph::DeviceTraits PortableTraits(const graph::Node& node, const KernelSource& kernel) {
  graph::DeviceTraits traits;
  const std::string_view family = kernel.family();
  if (family == "portable::Conv") {
    const auto shape = kernel.Leading<portable::ConvShape>();
    if (shape.batch == 1) traits = {.images = 0b10001, .rows = shape.rows};
  } else if (family == "portable::Pool") {
    const auto shape = kernel.Leading<portable::PoolShape>();
    if (shape.batch == 1) traits = {.images = 0b11, .rows = shape.rows};
  } else if (family == "portable::Lstm" || family == "portable::Rnn") {
    // Time steps are the rows, from the first operand to the last.
    const auto shape = kernel.Leading<portable::RecurrentShape>();
    const uint32_t images = 1 | 1U << (node.operands.size() - 1);
    if (shape.batch == 1 && !shape.backward)
      traits = {.images = images, .rows = shape.rows, .ordered = true};
  } else if (family == "portable::Table") {
    traits = {.images = 0b101, .in_place = true};
  } else if (family == "portable::Unary" && node.operands.size() == 2) {
    traits = {.images = 0b11, .in_place = true};
  } else if (family == "portable::Binary") {
    const auto shape = kernel.Leading<portable::BroadcastShape>();
    const uint32_t inputs = shape.loops[0].a_stride | shape.loops[0].b_stride << 1;
    if (shape.rank == 1) traits = {.images = 0b100 | inputs, .in_place = true};
  }

  const bool copies =
      family == "portable::Copy" || family == "portable::Pad" || family == "portable::Table";
  traits.instructions =
      kInstructionsPerProduct * static_cast<double>(node.op->multiply_accumulates());
  for (const graph::Operand& operand : node.operands) {
    if (!operand.present() || !operand.written) continue;
    traits.instructions += static_cast<double>(operand.count()) *
                           (copies ? kInstructionsPerCopiedValue : kInstructionsPerValue);
  }
  return traits;
}

graph::DeviceTraits TraitsOf(const graph::Node& node, const KernelSource& kernel) {
  if (kernel.type.empty()) return {};
  const auto* device = dynamic_cast<const graph::DeviceOp*>(node.op.get());
  return device != nullptr ? device->traits() : PortableTraits(node, kernel);
}

bool IsImage(const graph::DeviceTraits& traits, size_t operand) {
  return operand < 32 && (traits.images >> operand & 1) != 0;
}

// An elementwise kernel has no rows of its own, so it takes those of a neighbour with a window.
void LendRows(const graph::Graph& graph, std::vector<graph::DeviceTraits>& all) {
  std::map<graph::BufferId, int32_t> heights;
  const auto visit = [&](size_t index) {
    graph::DeviceTraits& traits = all[index];
    const std::vector<graph::Operand>& operands = graph.nodes[index].operands;
    for (size_t i = 0; i < operands.size() && traits.rows.taps == 0; ++i) {
      const auto known = heights.find(operands[i].buffer);
      if (!IsImage(traits, i) || known == heights.end() || known->second == 0) continue;
      const int32_t rows = known->second;
      if (operands[i].count() % rows == 0) traits.rows = {rows, rows, 1, 1, 1, 0};
    }
    for (size_t i = 0; i < operands.size() && traits.rows.taps > 0; ++i) {
      if (!IsImage(traits, i) || !graph.IsWhole(operands[i])) continue;
      heights.emplace(operands[i].buffer,
                      operands[i].written ? traits.rows.output : traits.rows.input);
    }
  };
  for (size_t index = 0; index < all.size(); ++index) visit(index);
  for (size_t index = all.size(); index-- > 0;) visit(index);
}

}  // namespace

memory::Workload DescribeWorkload(const graph::Graph& graph,
                                  std::span<const KernelSource> kernels) {
  std::vector<graph::DeviceTraits> all;
  for (size_t i = 0; i < graph.nodes.size(); ++i)
    all.push_back(TraitsOf(graph.nodes[i], kernels[i]));
  LendRows(graph, all);

  memory::Workload workload = {.buffers = passes::Lifetimes(graph)};
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const graph::DeviceTraits& traits = all[index];
    memory::Layer layer = {.rows = traits.rows,
                           .in_place = traits.in_place,
                           .ordered = traits.ordered,
                           .instructions = traits.instructions,
                           .call_instructions = traits.call_instructions,
                           .tile_rows = traits.tile_rows,
                           .leftover_instructions = traits.leftover_instructions};
    const std::vector<graph::Operand>& operands = graph.nodes[index].operands;
    for (size_t i = 0; i < operands.size(); ++i) {
      const graph::Operand& operand = operands[i];
      if (!operand.present()) continue;
      if (!IsImage(traits, i)) {
        layer.others.push_back(operand.buffer);
        continue;
      }
      const int32_t rows = operand.written ? traits.rows.output : traits.rows.input;
      const memory::Image image = {static_cast<int>(i), operand.buffer,
                                   rows > 0 ? operand.bytes() / rows : 0, graph.IsWhole(operand)};
      if (image.row_bytes == 0) layer.rows = {};
      if (!image.whole && !operand.written) layer.in_place = false;
      if (operand.written) {
        layer.output = image;
      } else {
        layer.inputs.push_back(image);
      }
    }
    workload.layers.push_back(std::move(layer));
  }
  return workload;
}

}  // namespace twite::codegen
