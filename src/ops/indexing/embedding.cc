// Operators that turn indices into rows of a table, or of an identity matrix.
#include "graph/movement.h"
#include "kernels/portable/lookup.h"
#include "ops/indexing/gather.h"
#include "ops/indexing/scatter.h"
#include "ops/math/elementwise.h"
#include "ops/movement/operands.h"
#include "ops/registry.h"
#include "tflite/options.h"

namespace twite::ops {
namespace {

// The scales of the rows that `indices` name, as [index, block].
Value RowScales(const Context& context, const tflite::Tensor& table, const Shape& shape,
                const Value& indices) {
  graph::Builder& builder = context.builder();
  const int32_t rows = shape[0];
  if (table.blockwise) {
    if (table.blockwise->zero_points >= 0)
      Unsupported("blocks with zero points are not implemented");
    const Value scales = context.Tensor(table.blockwise->scales);
    const int32_t size = table.blockwise->block_size;
    Require(shape.size() == 2 && size > 0 && shape[1] % size == 0 &&
                scales.count() == ElementCount(shape) / size,
            "the table {} has {} scales; it needs one for each block of {} in a row", shape,
            scales.count(), size);
    return Cast(builder, Gather(builder, scales.View({rows, shape[1] / size}), indices, 0),
                kFloat32);
  }
  const Quantization& quantization = table.quantization;
  const auto count = static_cast<int32_t>(quantization.scales.size());
  Require(count == 1 || (count == rows && quantization.axis == 0),
          "the table has {} scales; it needs 1, or one for each of its {} rows", count, rows);
  for (const int32_t zero_point : quantization.zero_points) {
    Require(zero_point == 0, "the table has a zero point of {}; it must be 0", zero_point);
  }
  const Value scales = builder.Constant(quantization.scales).View({count, 1});
  return count == 1 ? graph::Broadcast(builder, scales, {indices.dim(0), 1})
                    : Gather(builder, scales, indices, 0);
}

// Only the rows that are asked for are widened. As in other hybrid operators, a table that is
// declared as uint8 holds int8 codes.
Value EmbedCodes(const Context& context, const Value& indices) {
  graph::Builder& builder = context.builder();
  const tflite::Tensor& declared = context.file_input(1);
  const DataType element = declared.element;
  Require(TypeSet{kInt8, kUInt8, kInt4, kInt2}.Has(element),
          "the table is {}; it must be int8, int4 or int2, or have the output's type", element);
  const bool stored = !declared.data.empty() && !declared.sparsity;
  const Value table = stored ? builder.graph().AddConstant(declared.data) : context.RawInput(1);
  Shape shape = stored ? declared.shape : table.shape;
  Require(shape.size() >= 2, "the table is {}; it must have at least 2 dimensions", shape);
  const Value scales = RowScales(context, declared, shape, indices);
  const int32_t blocks = scales.dim(1);
  const int32_t columns = Product(shape, 1, static_cast<int>(shape.size()));
  const portable::EmbedCodes embed = {.count = indices.dim(0),
                                      .rows = shape[0],
                                      .blocks = blocks,
                                      .block_size = blocks == 0 ? 0 : columns / blocks,
                                      .bits = stored ? BitsPerElement(element) : 8};
  shape[0] = embed.count;
  Value output = builder.Temporary({kFloat32, shape});
  builder.Call(embed, indices, table, scales, output);
  return output;
}

void LowerEmbeddingLookup(const Context& context) {
  context.Input(0, "vector of indices", 1);
  const Value indices = IndexInput(context, 0);
  const DataType output = context.file_output(0).element;
  if (output != context.file_input(1).element && (output == kFloat32 || output == kFloat16)) {
    return context.SetOutput(0, Cast(context.builder(), EmbedCodes(context, indices), output));
  }
  const Value table = context.Input(1);
  Require(table.rank() >= 2, "the table is {}; it must have at least 2 dimensions", table.shape);
  context.SetOutput(0, Gather(context.builder(), table, indices, 0));
}

// The ids and weights are the entries of a sparse tensor, whose last axis is summed over.
void LowerSparseLookup(const Context& context) {
  graph::Builder& builder = context.builder();
  const int32_t count = context.Input(0, "vector of ids", 1).dim(0);
  const Value coordinates = IndexInput(context, 1);
  Shape buckets = KnownShape(context, 2);
  const auto depth = static_cast<int32_t>(buckets.size());
  Value weights = context.Input(3, "vector of weights", kFloat32);
  const Value table = context.Input(4);
  Require(depth >= 1 && coordinates.shape == Shape{count, depth} && weights.count() == count &&
              table.rank() >= 2,
          "{} ids in a tensor of {} do not fit the indices {}, the weights {} and the table {}",
          count, buckets, coordinates.shape, weights.shape, table.shape);
  buckets.pop_back();
  weights = weights.View({count, 1});
  const Value places = graph::Slice(builder, coordinates, 1, 0, depth - 1);
  const auto total = [&](const Value& rows, float start, portable::Combiner combiner) {
    return Scatter(builder, Joined(buckets, {rows.dim(1)}), Scalar(builder, start), places, rows,
                   combiner);
  };
  const Value rows = Gather(builder, table, IndexInput(context, 0), 0)
                         .View({count, Product(table.shape, 1, table.rank())});
  Value sums =
      total(Apply(builder, BinaryOp::kMultiply, rows, weights), 0, portable::Combiner::kAdd);

  const auto combiner = context.options<tflite::EmbeddingLookupSparseOptions>().combiner;
  if (combiner != tflite::CombinerType::kSum) {
    const bool squared = combiner == tflite::CombinerType::kSqrtN;
    if (squared) weights = Apply(builder, BinaryOp::kMultiply, weights, weights);
    // An empty bucket is divided by 1.
    const Value zeros = graph::Broadcast(builder, Scalar(builder, 0.0F), weights.shape);
    Value norms = Apply(builder, BinaryOp::kAdd, total(weights, 0, portable::Combiner::kAdd),
                        total(zeros, 1, portable::Combiner::kReplace));
    if (squared) norms = Apply(builder, UnaryOp::kSquareRoot, norms);
    sums = Apply(builder, BinaryOp::kDivide, sums, norms);
  }
  context.SetOutput(0, sums.View(Joined(buckets, Extents(table.shape, 1, table.rank()))));
}

void LowerOneHot(const Context& context) {
  const Value indices = IndexInput(context, 0);
  const int32_t depth = KnownInteger(context, 1, "depth");
  const Value on = ElementLike(context, 2, "on value", 2);
  const int axis = NormalizeAxis(context.options<tflite::OneHotOptions>().axis, indices.rank() + 1);
  Shape shape = indices.shape;
  shape.insert(shape.begin() + axis, depth);
  const Value output = context.builder().Temporary({on.element, shape});
  context.Call(portable::OneHot{BitsPerElement(on.element) / 8, Product(indices.shape, 0, axis),
                                depth, Product(indices.shape, axis, indices.rank())},
               indices, on, ElementLike(context, 3, "off value", 2), output);
  context.SetOutput(0, output);
}

}  // namespace

Definitions EmbeddingOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::EMBEDDING_LOOKUP, LowerEmbeddingLookup, TypeSet::Any(), 1},
      {Builtin::EMBEDDING_LOOKUP_SPARSE, LowerSparseLookup, {kFloat32}, 4},
      {Builtin::ONE_HOT, LowerOneHot, TypeSet::Any(), 2},
  };
  return kDefinitions;
}

}  // namespace twite::ops
