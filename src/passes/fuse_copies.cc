#include <algorithm>
#include <optional>

#include "graph/copy_map.h"
#include "graph/movement.h"
#include "graph/relocate.h"
#include "graph/uses.h"
#include "passes/passes.h"

namespace twite::passes {
namespace {

using graph::LoopsOf;
using Loop = portable::Copy::Loop;

enum CopyOperand { kSource, kDestination };

struct Composition {
  Shape extents;
  graph::Walk from;
  graph::Walk to;
};

// `first` writes a buffer in order, so its loops are the digits of a place in it. If `second`,
// reading from `start`, steps through those digits without a carry, it can read the source instead.
std::optional<Composition> Compose(const portable::Copy& first, const portable::Copy& second,
                                   int64_t start) {
  const std::vector<Loop> digits = LoopsOf(first);
  Composition result;
  std::vector<int64_t> highest;
  int64_t weight = 1;
  for (const Loop& digit : digits) {
    if (digit.output_stride != weight) return std::nullopt;
    highest.push_back(start / weight % digit.extent);
    result.from.start += highest.back() * digit.input_stride;
    weight *= digit.extent;
  }
  for (const Loop& loop : LoopsOf(second)) {
    int64_t stride = loop.input_stride;
    int64_t output_stride = loop.output_stride;
    for (int32_t left = loop.extent; left > 1;) {
      const auto digit = std::ranges::find_if(digits, [&](const Loop& candidate) {
        return stride < int64_t{candidate.output_stride} * candidate.extent;
      });
      if (stride <= 0 || digit == digits.end() || stride % digit->output_stride != 0) {
        return std::nullopt;
      }
      const int64_t step = stride / digit->output_stride;
      const auto count =
          static_cast<int32_t>((left - 1) * step < digit->extent ? left : digit->extent / step);
      int64_t& reached = highest[digit - digits.begin()];
      reached += (count - 1) * step;
      if (count < 2 || left % count != 0 || reached >= digit->extent) return std::nullopt;
      result.extents.insert(result.extents.begin(), count);
      result.from.strides.insert(result.from.strides.begin(), step * digit->input_stride);
      result.to.strides.insert(result.to.strides.begin(), output_stride);
      left /= count;
      stride *= count;
      output_stride *= count;
    }
  }
  if (result.extents.size() > portable::kMaxCopyRank) return std::nullopt;
  return result;
}

void Fuse(const graph::Graph& graph, const graph::Uses& uses, graph::Node& node) {
  graph::Operand& middle = node.operands[kSource];
  const graph::Buffer& buffer = graph.buffer(middle);
  if (buffer.storage != graph::Storage::kTemporary || buffer.overwritten ||
      uses.writers(middle).size() != 1) {
    return;
  }
  const graph::Node& producer = *uses.writers(middle)[0];
  const auto* first = producer.As<portable::Copy>();
  const portable::Copy& second = *node.As<portable::Copy>();
  if (first == nullptr || first->element_size != second.element_size ||
      !graph.IsWhole(producer.operands[kDestination]) ||
      graph.buffer(producer.operands[kSource]).overwritten) {
    return;
  }
  // Unless the first copy vanishes, its work would be done twice.
  if (uses.readers(middle).size() > 1) return;
  const auto both =
      Compose(*first, second, static_cast<int64_t>(middle.offset) / second.element_size);
  if (!both) return;
  middle = graph::Reading(producer.operands[kSource].View(middle.shape));
  middle.offset += both->from.start * second.element_size;  // It may move backwards.
  node.SetKernel(graph::PlanCopy(middle.element, both->extents, both->from, both->to));
}

bool IsPlain(const graph::Node& node) {
  const auto* copy = node.As<portable::Copy>();
  return copy != nullptr && copy->rank == 0;
}

// Whether a buffer that `nodes` use can move to where `place` is and stay aligned. BITCAST sees one
// buffer as two types.
bool StaysAligned(graph::Uses::Nodes nodes, graph::BufferId buffer, const graph::Value& place) {
  return std::ranges::all_of(nodes, [&](const graph::Node* node) {
    return std::ranges::all_of(node->operands, [&](const graph::Operand& operand) {
      return operand.buffer != buffer ||
             BitsPerElement(operand.element) <= BitsPerElement(place.element);
    });
  });
}

}  // namespace

void FuseCopies(graph::Graph& graph) {
  {
    const graph::Uses uses(graph);
    for (graph::Node& node : graph.nodes) {
      if (node.As<portable::Copy>() != nullptr) Fuse(graph, uses, node);
    }
  }
  RemoveDeadNodes(graph);
  const graph::Uses uses(graph);
  for (graph::Node& node : graph.nodes) {
    if (!IsPlain(node)) continue;
    const graph::Value& source = node.operands[kSource];
    const graph::Value& copy = node.operands[kDestination];
    if (uses.Producer(copy) == &node && !graph.buffer(source).overwritten &&
        StaysAligned(uses.readers(copy), copy.buffer, source)) {
      graph::Relocate(uses.readers(copy), copy.buffer, source);
    }
  }
}

// Last to first, so that a part of a part moves once, straight to its final place.
void PlaceParts(graph::Graph& graph) {
  const graph::Uses uses(graph);
  for (size_t step = graph.nodes.size(); step-- > 0;) {
    graph::Node& node = graph.nodes[step];
    if (!IsPlain(node)) continue;
    const graph::Value part = node.operands[kSource];
    const graph::Value& place = node.operands[kDestination];
    const graph::Buffer& buffer = graph.buffer(part);
    if (buffer.storage != graph::Storage::kTemporary || buffer.overwritten ||
        graph.buffer(place).overwritten || !graph.IsWhole(part) || uses.readers(part).size() != 1 ||
        !StaysAligned(uses.writers(part), part.buffer, place)) {
      continue;
    }
    graph::Relocate(uses.writers(part), part.buffer, place);
    node.op = nullptr;
  }
  RemoveDeadNodes(graph);
}

}  // namespace twite::passes
