// Operators that find, rank or number elements by their values.
#include <algorithm>

#include "kernels/portable/lookup.h"
#include "kernels/portable/ranking.h"
#include "ops/indexing/gather.h"
#include "ops/math/emit.h"
#include "ops/movement/operands.h"
#include "ops/registry.h"
#include "tflite/options.h"

namespace twite::ops {
namespace {

// The indices of the `k` largest along the last axis of a value of a working type.
Value TopIndices(graph::Builder& builder, const Value& keys, int32_t k) {
  const Shape rows = Extents(keys.shape, 0, keys.rank() - 1);
  return WithWorkingType(keys.element, [&]<typename T>(T) {
    Value indices = builder.Temporary({kInt32, Joined(rows, {k})});
    builder.Call(portable::TopK<T>{static_cast<int32_t>(ElementCount(rows)), keys.dim(-1), k}, keys,
                 indices);
    return indices;
  });
}

void SetIndexOutput(const Context& context, int position, const Value& indices) {
  const DataType element = context.file_output(position).element;
  Require(TypeSet{kInt16, kInt32, kInt64}.Has(element),
          "output {} is {}; it must be int16, int32 or int64", position, element);
  context.SetOutput(position, Cast(context.builder(), indices, element));
}

void LowerTopK(const Context& context) {
  graph::Builder& builder = context.builder();
  const Value input = context.Input(0);
  const int32_t k = KnownInteger(context, 1, "k");
  Require(input.rank() >= 1 && k >= 0 && k <= input.dim(-1),
          "the top {} cannot be taken along the last axis of {}", k, input.shape);
  const Value indices = TopIndices(builder, Cast(builder, input, WorkingType(input.element)), k);
  context.SetOutput(0, Gather(builder, input, indices, input.rank() - 1, input.rank() - 1));
  SetIndexOutput(context, 1, indices);
}

void LowerUnique(const Context& context) {
  graph::Builder& builder = context.builder();
  const Value input = context.Input(0, "input", 1);
  const Value keys = Cast(builder, input, WorkingType(input.element));
  const Value order = TopIndices(builder, keys, input.dim(0));
  const Value firsts = builder.Temporary(order);
  const Value distinct = builder.Temporary({kInt32, {}});
  SetIndexOutput(context, 1, WithWorkingType(keys.element, [&]<typename T>(T) {
                   Value numbers = builder.Temporary(order);
                   builder.Call(portable::Unique<T>{input.dim(0)}, keys, order, numbers, firsts,
                                distinct);
                   return numbers;
                 }));
  context.SetBoundedOutput(0, Gather(builder, input, firsts, 0), distinct);
}

void LowerWhere(const Context& context) {
  graph::Builder& builder = context.builder();
  const Value condition = Cast(builder, context.RawInput(0), kBool);
  portable::Where where = {static_cast<int32_t>(condition.count()), condition.rank()};
  std::ranges::copy(condition.shape, where.extents);
  const Value coordinates = builder.Temporary({kInt64, {where.count, where.rank}});
  const Value found = builder.Temporary({kInt32, {}});
  builder.Call(where, condition, coordinates, found);
  context.SetBoundedOutput(0, coordinates, found);
}

void LowerBucketize(const Context& context) {
  graph::Builder& builder = context.builder();
  const std::vector<float> boundaries = context.options<tflite::BucketizeOptions>().boundaries;
  Require(std::ranges::is_sorted(boundaries), "the boundaries must be in rising order");
  const Value table = builder.Constant(boundaries);
  const Value input = context.Input(0);
  const auto count = static_cast<int32_t>(input.count());
  const Value output = builder.Temporary({kInt32, input.shape});
  if (input.element == kFloat64) {
    builder.Call(portable::Bucketize<double>{count, table.dim(0)}, input, table, output);
  } else {
    builder.Call(portable::Bucketize<float>{count, table.dim(0)}, Cast(builder, input, kFloat32),
                 table, output);
  }
  context.SetOutput(0, output);
}

void LowerSuppression(const Context& context) {
  graph::Builder& builder = context.builder();
  const bool soft = context.op().code == Builtin::NON_MAX_SUPPRESSION_V5;
  const Value boxes = context.Input(0, "tensor of boxes", 2);
  const Value scores = InputLike(context, 1);
  Require(boxes.dim(1) == 4 && scores.shape == Shape{boxes.dim(0)},
          "the boxes are {} and the scores {}; they must be [n,4] and [n]", boxes.shape,
          scores.shape);
  const int32_t slots = KnownInteger(context, 2, "maximum output size");
  const Value chosen = builder.Temporary({kInt32, {slots}});
  const Value chosen_scores = builder.Temporary({kFloat32, {slots}});
  const Value found = builder.Temporary({kInt32, {}});
  builder.Call(portable::SuppressBoxes{boxes.dim(0), slots}, boxes, scores,
               ElementLike(context, 3, "overlap threshold"),
               ElementLike(context, 4, "score threshold"),
               soft ? ElementLike(context, 5, "sigma") : Value(), builder.Scratch(scores.bytes()),
               builder.Scratch(scores.bytes()), builder.Scratch(scores.bytes()), chosen,
               chosen_scores, found);
  context.SetOutput(0, chosen);
  if (soft) context.SetOutput(1, chosen_scores);
  context.SetOutput(soft ? 2 : 1, found);
}

}  // namespace

Definitions SearchOperators() {
  constexpr TypeSet kOrdered = {kFloat32, kFloat16, kInt8, kUInt8, kInt16, kInt32, kUInt32, kInt64};
  static constexpr Definition kDefinitions[] = {
      {Builtin::TOPK_V2, LowerTopK, kOrdered},
      {Builtin::UNIQUE, LowerUnique, kOrdered},
      {Builtin::WHERE, LowerWhere, kOrdered | TypeSet{kBool}},
      {Builtin::BUCKETIZE, LowerBucketize, {kFloat32, kFloat64, kInt32, kInt64}},
      {Builtin::NON_MAX_SUPPRESSION_V4, LowerSuppression, {kFloat32}},
      {Builtin::NON_MAX_SUPPRESSION_V5, LowerSuppression, {kFloat32}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
