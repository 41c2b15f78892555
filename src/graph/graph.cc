#include "graph/graph.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "base/math.h"
#include "base/memory_budget.h"

namespace twite::graph {
namespace {

// Counted in words, so that it may pass 2 GiB.
TensorType OpaqueType(size_t bytes) {
  return {DataType::kUInt64, {CheckedExtent(static_cast<int64_t>(DivideRoundingUp(bytes, 8)))}};
}

}  // namespace

Value Value::View(Shape new_shape, int64_t skipped) const {
  CheckShape(new_shape);
  Value view = *this;
  view.shape = std::move(new_shape);
  view.offset += static_cast<size_t>(skipped * BitsPerElement(element) / 8);
  return view;
}

Value Graph::AddBuffer(TensorType type, Buffer buffer) {
  CheckShape(type.shape);
  buffer.bytes = type.bytes();
  if (buffer.storage == Storage::kTemporary) MemoryBudget::RequireRoom(buffer.bytes);
  buffers.push_back(std::move(buffer));
  return {std::move(type), static_cast<BufferId>(buffers.size() - 1)};
}

Value Graph::AddTemporary(TensorType type) { return AddBuffer(std::move(type), {}); }

Value Graph::AddScratch(size_t bytes) { return AddTemporary(OpaqueType(bytes)); }

Value Graph::AddConstant(TensorType type, LazyBytes data) {
  return AddBuffer(std::move(type), {.storage = Storage::kConstant, .data = std::move(data)});
}

Value Graph::AddConstant(LazyBytes data) {
  const size_t bytes = data.size();
  const auto size = CheckedExtent(static_cast<int64_t>(bytes));
  return AddConstant({DataType::kUInt8, {size}}, std::move(data));
}

LazyBytes Graph::Lazy(const Value& value) const {
  if (!value.present()) return {};
  // A broadcast's source is a view as large as its result.
  const LazyBytes& data = buffer(value).data;
  const size_t offset = std::min(value.offset, data.size());
  return data.Slice(offset, std::min(value.bytes(), data.size() - offset));
}

std::string Dump(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes) {
    if (!node.op) continue;
    text += node.op->name();
    for (const Operand& operand : node.operands) {
      if (!operand.present()) {
        text += " -";
        continue;
      }
      const char* role = operand.written ? "->" : graph.IsConstant(operand) ? "#" : "";
      text += Format(" {}b{}+{}:{}", role, operand.buffer, operand.offset, operand);
    }
    text += '\n';
  }
  return text;
}

}  // namespace twite::graph
