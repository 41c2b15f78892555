// BATCH_MATMUL.
#include <algorithm>
#include <numeric>

#include "graph/movement.h"
#include "ops/dense/dot_product.h"
#include "ops/dense/weights.h"
#include "ops/movement/operands.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

Value SwapLastAxes(graph::Builder& builder, const Value& matrices) {
  std::vector<int> permutation(matrices.rank());
  std::iota(permutation.begin(), permutation.end(), 0);
  std::reverse(permutation.end() - 2, permutation.end());
  return graph::Transpose(builder, matrices, permutation);
}

Value WithRank(const Value& value, int rank) {
  Shape shape = value.shape;
  shape.insert(shape.begin(), rank - value.rank(), 1);
  return value.View(shape);
}

// Repeats the first `axes` axes to match `shape`.
Value BroadcastLeading(graph::Builder& builder, const Value& value, const Shape& shape, int axes) {
  Shape repeated = value.shape;
  std::copy_n(shape.begin(), axes, repeated.begin());
  return graph::Broadcast(builder, value, repeated);
}

void LowerBatchMatMul(const Context& context) {
  graph::Builder& builder = context.builder();
  const auto options = context.options<tflite::BatchMatMulOptions>();
  const Value first = context.Input(0);
  const int second_rank = context.Input(1).rank();
  Require(first.rank() >= 2 && second_rank >= 2,
          "the inputs are {} and {}; each needs at least 2 dimensions", first, context.Input(1));
  const Value second =
      Weights(context, 1, first, second_rank, second_rank - (options.adj_y ? 2 : 1));
  const int rank = std::max(first.rank(), second_rank);
  const Value left = WithRank(options.adj_x ? SwapLastAxes(builder, first) : first, rank);
  const Value right = WithRank(second, rank);
  const int32_t depth = left.dim(-1);
  const int32_t columns = right.dim(options.adj_y ? -2 : -1);
  Require(right.dim(options.adj_y ? -1 : -2) == depth,
          "{} and {} cannot be multiplied: their inner dimensions differ", first.shape,
          second.shape);

  Shape shape = left.shape;
  shape.back() = columns;
  int batch_axes = 0;  // Past these the right side is one matrix, so the rest count as rows.
  for (int axis = 0; axis < rank - 2; ++axis) {
    if (right.dim(axis) == 1) continue;
    Require(left.dim(axis) == 1 || left.dim(axis) == right.dim(axis),
            "the batch dimensions of {} and {} do not broadcast", first.shape, second.shape);
    shape[axis] = right.dim(axis);
    batch_axes = axis + 1;
  }
  const Value output = context.NewOutput(0, shape);
  const int32_t rows = Product(shape, batch_axes, rank - 1);

  if (batch_axes == 0 && builder.Fold(right)) {
    LowerDotProduct(builder, {.shape = DenseShape(rows, depth, columns),
                              .input = left,
                              .weights = options.adj_y ? second : SwapLastAxes(builder, second),
                              .output = output});
    return;
  }
  LowerMatMul(builder, {Product(shape, 0, batch_axes), rows, depth, columns, options.adj_y},
              BroadcastLeading(builder, left, shape, batch_axes),
              BroadcastLeading(builder, right, shape, batch_axes), output);
}

}  // namespace

Definitions BatchMatMulOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::BATCH_MATMUL, LowerBatchMatMul, {kFloat32, kInt8, kInt16}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
