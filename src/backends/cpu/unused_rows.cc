#include "backends/cpu/unused_rows.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "backends/cpu/dense/hybrid.h"
#include "backends/cpu/math/rows.h"
#include "backends/cpu/math/tune_math.h"
#include "kernels/portable/copy.h"
#include "kernels/portable/hybrid.h"

namespace twite::cpu {
namespace {

using graph::Node;
using graph::Operand;

// The bytes of a buffer that are read.
struct Need {
  size_t first = SIZE_MAX;
  size_t end = 0;
};

template <typename Conv>
std::optional<RowWise> LayerRows(const Node& node, std::initializer_list<int> inputs) {
  const Conv* const original = node.As<Conv>();
  if (original == nullptr || !original->shape.pointwise()) return std::nullopt;
  const portable::ConvShape& shape = original->shape;
  const int32_t pixels = shape.output_pixels();
  // A hybrid layer has a grid for each image.
  if (pixels == 0 || (inputs.size() > 1 && pixels != shape.batch)) return std::nullopt;
  if (node.operands[0].count() != int64_t{pixels} * shape.input_channels ||
      node.operands.back().count() != int64_t{pixels} * shape.output_channels) {
    return std::nullopt;
  }
  RowWise result = {pixels, std::vector<RowOperand>(node.operands.size())};
  for (const int input : inputs) result.operands[input] = InOrder(node.operands[input], pixels);
  result.operands.back() = InOrder(node.operands.back(), pixels);
  result.narrow = [whole = *original](graph::Graph&, Node& copy, int32_t rows) {
    Conv conv = whole;
    conv.shape.batch = rows;
    conv.shape.rows = conv.shape.columns = {1, 1, 1, 1, 1, 0};
    copy.SetKernel(conv);
  };
  return result;
}

std::optional<RowWise> QuantizerRows(const Node& node) {
  const auto* const whole = node.As<portable::DynamicQuantize>();
  if (whole == nullptr || whole->rows == 0) return std::nullopt;
  RowWise result = {whole->rows};
  for (const Operand& operand : node.operands)
    result.operands.push_back(InOrder(operand, whole->rows));
  result.narrow = [length = whole->length](graph::Graph&, Node& copy, int32_t rows) {
    copy.SetKernel(portable::DynamicQuantize{rows, length});
  };
  return result;
}

// For a node whose rows are its own; their number is the period.
std::optional<RowWise> OwnRows(const graph::Graph& graph, const Node& node) {
  using namespace portable;
  if (auto rows = LayerRows<FloatConv>(node, {0})) return rows;
  if (auto rows = LayerRows<Int8Conv>(node, {0})) return rows;
  if (auto rows =
          LayerRows<HybridConv>(node, {hybrid::kCodes, hybrid::kInputScales, hybrid::kZeroPoints}))
    return rows;
  if (auto rows = QuantizerRows(node)) return rows;
  const int32_t count = SeedRows(graph, node);
  return count > 0 ? AsRowWise(graph, node, count) : std::nullopt;
}

// Goes from the last node to the first, so that each has seen all of its readers.
class RowDropper {
 public:
  explicit RowDropper(graph::Graph& graph) : graph_(graph), needs_(graph.buffers.size()) {}

  void Visit(Node& node) {
    if (!node.operands.empty() && IsPartlyRead(node.operands.back())) Narrow(node);
    for (const Operand& operand : node.operands) {
      if (!operand.present() || operand.written) continue;
      const bool part =
          !graph_.IsWhole(operand) && !graph_.IsConstant(operand) && StaysWithinOperands(node);
      Need& need = needs_[operand.buffer];
      need.first = std::min(need.first, part ? operand.offset : 0);
      need.end = std::max(need.end, part ? operand.offset + operand.bytes() : SIZE_MAX);
    }
  }

 private:
  bool IsPartlyRead(const Operand& operand) const {
    if (!operand.present() || !operand.written) return false;
    const auto [first, end] = needs_[operand.buffer];
    return first < end && end <= operand.bytes() && end - first < operand.bytes();
  }

  // Other kernels may reach past theirs.
  bool StaysWithinOperands(const Node& node) const {
    if (const auto* copy = node.As<portable::Copy>()) {
      return copy->rank == 0 && copy->run_bytes() <= node.operands[0].bytes();
    }
    return IsTunedElementwise(graph_, node) || OwnRows(graph_, node);
  }

  void Narrow(Node& node) {
    const Operand& result = node.operands.back();
    const Need need = needs_[result.buffer];
    std::optional<RowWise> rows = OwnRows(graph_, node);
    const size_t row_bytes = rows ? result.bytes() / rows->period
                                  : std::gcd(result.bytes(), std::gcd(need.first, need.end));
    if (row_bytes == 0 || row_bytes * 8 % BitsPerElement(result.element) != 0) return;
    const auto all = static_cast<int32_t>(result.bytes() / row_bytes);
    if (!rows && IsTunedElementwise(graph_, node)) rows = AsRowWise(graph_, node, all);
    const auto first = static_cast<int32_t>(need.first / row_bytes);
    const auto end = static_cast<int32_t>((need.end - 1) / row_bytes + 1);
    if (!rows || end - first == all || !CanNarrow(node, *rows, first, end)) return;

    for (size_t i = 0; i < node.operands.size(); ++i) {
      if (!rows->operands[i].in_order) continue;
      Operand& operand = node.operands[i];
      const auto width = static_cast<int32_t>(operand.count() / all);
      const auto start = static_cast<size_t>(rows->operands[i].start(first));
      operand.shape = {end - first, width};
      if (operand.written) {
        Shrink(operand, start);
      } else {
        operand.offset += start;
      }
    }
    rows->narrow(graph_, node, end - first);
  }

  bool CanNarrow(const Node& node, const RowWise& rows, int32_t first, int32_t end) {
    if (first / rows.period != (end - 1) / rows.period) return false;
    if (!uses_) uses_.emplace(graph_);
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const Operand& operand = node.operands[i];
      const auto& [start, in_order] = rows.operands[i];
      if (!in_order && start && start(first) != 0) return false;
      if (!operand.written) continue;
      const Need need = needs_[operand.buffer];
      if (!in_order || uses_->Producer(operand) != &node || graph_.buffer(operand).overwritten ||
          std::cmp_less(need.first, start(first)) ||
          std::cmp_greater(need.end, start(first) + (end - first) * start(1))) {
        return false;
      }
    }
    return true;
  }

  // Makes the buffer just `part`, which began at `start`.
  void Shrink(const Operand& part, size_t start) {
    graph_.buffers[part.buffer].bytes = part.bytes();
    const graph::Uses::Nodes readers = uses_->readers(part);
    for (size_t i = 0; i < readers.size(); ++i) {
      if (i > 0 && readers[i] == readers[i - 1]) continue;
      for (Operand& operand : readers[i]->operands) {
        if (operand.buffer == part.buffer) operand.offset -= start;
      }
    }
  }

  graph::Graph& graph_;
  std::vector<Need> needs_;
  std::optional<graph::Uses> uses_;  // Most graphs never need them.
};

}  // namespace

void DropUnusedRows(graph::Graph& graph) {
  RowDropper dropper(graph);
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) dropper.Visit(*node);
}

}  // namespace twite::cpu
