#include "ops/movement/operands.h"

#include <algorithm>

#include "base/limits.h"
#include "graph/table.h"
#include "kernels/portable/copy.h"
#include "kernels/portable/indices.h"

namespace twite::ops {
namespace {

// PACK writes each element just before its consumer; a bounded search keeps lowering linear.
constexpr size_t kNodesSearched = 256;

}  // namespace

Value InputLike(const Context& context, int position, int first) {
  const DataType found = context.file_input(position).element;
  const DataType wanted = context.file_input(first).element;
  Require(found == wanted, "input {} is {}; it must be {}, as input {} is", position, found, wanted,
          first);
  const Value value = context.Input(position);
  if (value.element == context.Input(first).element) return value;
  return graph::FlipSignedness(context.builder(), value);
}

Value ElementLike(const Context& context, int position, std::string_view role, int first) {
  const Value value = InputLike(context, position, first);
  Require(value.count() == 1, "the {} is {}; it must have one element", role, value);
  return value.View({});
}

Value ZeroElement(graph::Builder& builder, DataType element) {
  return builder.Constant({element, {}}, AlignedBytes(BitsPerElement(element) / 8).Freeze());
}

Value IndexInput(const Context& context, int position) {
  Value given = context.Input(position);
  if (given.element == DataType::kInt32) return given;
  Value indices = context.builder().Temporary({DataType::kInt32, given.shape});
  const auto count = static_cast<int32_t>(given.count());
  if (given.element == DataType::kInt64) {
    context.Call(portable::ToIndices<int64_t>{count}, given, indices);
  } else {
    Require(given.element == DataType::kInt16, "input {} is {}; it must be int16, int32 or int64",
            position, context.file_input(position).element);
    context.Call(portable::ToIndices<int16_t>{count}, given, indices);
  }
  return indices;
}

int32_t KnownInteger(const Context& context, int position, std::string_view role) {
  const Value value = context.Input(position);
  Require(value.count() == 1, "the {} is {}; it must have one element", role, value);
  return context.KnownIntegers(position)[0];
}

Shape KnownShape(const Context& context, int position) {
  context.Input(position, "shape", 1);
  Shape shape = context.KnownIntegers(position);
  CheckShape(shape);
  return shape;
}

std::vector<std::optional<int32_t>> ConstantElements(graph::Builder& builder,
                                                     const Value& indices) {
  if (builder.Fold(indices)) {
    const auto all = builder.Contents<int32_t>(indices);
    return {all.begin(), all.end()};
  }
  std::vector<std::optional<int32_t>> elements(indices.count());
  const graph::Graph& graph = builder.graph();
  if (graph.buffer(indices).overwritten || !graph.IsWhole(indices)) return elements;
  const std::span nodes(graph.nodes);
  for (const graph::Node& node : nodes.last(std::min(nodes.size(), kNodesSearched))) {
    const auto* copy = node.As<portable::Copy>();
    if (copy == nullptr || copy->rank != 0 || node.operands[1].buffer != indices.buffer ||
        node.operands[0].element != DataType::kInt32 || !graph.IsConstant(node.operands[0])) {
      continue;
    }
    size_t place = node.operands[1].offset / sizeof(int32_t);
    for (const int32_t value : graph.Contents<int32_t>(node.operands[0])) elements[place++] = value;
  }
  return elements;
}

Shape Extents(const Shape& shape, int begin, int end) {
  return {shape.begin() + begin, shape.begin() + end};
}

int32_t Product(const Shape& shape, int begin, int end) {
  return static_cast<int32_t>(ElementCount(Extents(shape, begin, end)));
}

Shape Joined(Shape front, const Shape& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

}  // namespace twite::ops
