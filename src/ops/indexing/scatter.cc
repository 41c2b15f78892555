// Operators that combine slices into a tensor by index.
#include "ops/indexing/scatter.h"

#include <limits>

#include "base/limits.h"
#include "graph/movement.h"
#include "ops/indexing/gather.h"
#include "ops/math/emit.h"
#include "ops/movement/operands.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

using portable::Combiner;

void LowerScatterNd(const Context& context) {
  const Value updates = context.RawInput(1);
  const Value zero = ZeroElement(context.builder(), updates.element);
  context.SetOutput(0, Scatter(context.builder(), KnownShape(context, 2), zero,
                               IndexInput(context, 0), updates, Combiner::kAdd));
}

void LowerSparseToDense(const Context& context) {
  Value indices = IndexInput(context, 0);
  Require(indices.rank() <= 2, "the indices are {}; they must have at most 2 dimensions", indices);
  if (indices.rank() < 2) indices = indices.View({static_cast<int32_t>(indices.count()), 1});
  Value values = context.Input(2);
  if (values.rank() == 0) values = graph::Broadcast(context.builder(), values, {indices.dim(0)});
  context.SetOutput(
      0, Scatter(context.builder(), KnownShape(context, 1), ElementLike(context, 3, "default", 2),
                 indices, values, Combiner::kReplace));
}

// What an empty segment holds.
template <typename T>
T Identity(Combiner combiner) {
  if (combiner == Combiner::kMaximum) return std::numeric_limits<T>::lowest();
  if (combiner == Combiner::kMinimum) return std::numeric_limits<T>::max();
  return combiner == Combiner::kMultiply ? 1 : 0;
}

Value CombineSegments(graph::Builder& builder, const Value& data, const Value& ids,
                      int32_t segments, Combiner combiner, portable::Dropped dropped) {
  Require(ids.rank() <= data.rank() && Extents(data.shape, 0, ids.rank()) == ids.shape,
          "the segment ids are {}; they must match the leading dimensions of the data {}",
          ids.shape, data.shape);
  const Value initial = data.element == kFloat32 ? Scalar(builder, Identity<float>(combiner))
                                                 : Scalar(builder, Identity<int32_t>(combiner));
  return Scatter(builder, Joined({segments}, Extents(data.shape, ids.rank(), data.rank())), initial,
                 ids.View(Joined(ids.shape, {1})), data, combiner, dropped);
}

template <Combiner kCombiner>
void LowerUnsortedSegments(const Context& context) {
  context.SetOutput(0, CombineSegments(context.builder(), context.Input(0), IndexInput(context, 1),
                                       KnownInteger(context, 2, "number of segments"), kCombiner,
                                       portable::Dropped::kNegative));
}

// The ids are sorted, so the last gives the number of segments. Only it specialises the plan.
void LowerSegmentSum(const Context& context) {
  context.Input(1, "vector of segment ids", 1);
  const Value ids = IndexInput(context, 1);
  int32_t last = -1;
  if (ids.count() > 0) {
    last = *reinterpret_cast<const int32_t*>(context.Known(ids.View({}, ids.count() - 1)).data());
  }
  context.SetOutput(
      0, CombineSegments(context.builder(), context.Input(0), ids, CheckedExtent(int64_t{last} + 1),
                         Combiner::kAdd, portable::Dropped::kNone));
}

}  // namespace

Value Scatter(graph::Builder& builder, const Shape& shape, const Value& initial,
              const Value& indices, const Value& updates, Combiner combiner,
              portable::Dropped dropped) {
  CheckShape(shape);
  const int rank = static_cast<int>(shape.size());
  Require(indices.rank() >= 1 && indices.dim(-1) <= rank,
          "the indices are {}; their last dimension must be at most the rank of the output {}",
          indices.shape, shape);
  const int depth = indices.dim(-1);
  const Shape batch = Extents(indices.shape, 0, indices.rank() - 1);
  const Shape expected = Joined(batch, Extents(shape, depth, rank));
  Require(updates.shape == expected, "the updates are {}; for indices {} into {} they must be {}",
          updates.shape, indices.shape, shape, expected);
  const portable::ScatterShape layout = {.count = Product(shape, 0, rank),
                                         .initial_stride = initial.count() == 1 ? 0 : 1,
                                         .updates = static_cast<int32_t>(ElementCount(batch)),
                                         .slice = Product(shape, depth, rank),
                                         .placement = LeadingAxes(shape, depth)};
  const DataType working = WorkingType(updates.element);
  const Value result = WithWorkingType(working, [&]<typename T>(T) {
    Value output = builder.Temporary({working, shape});
    builder.Call(portable::Scatter<T>{layout, combiner, dropped}, Cast(builder, initial, working),
                 indices, Cast(builder, updates, working), output);
    return output;
  });
  return Cast(builder, result, updates.element);
}

Definitions ScatterOperators() {
  constexpr TypeSet kNumbers = {kFloat32, kInt32};
  constexpr TypeSet kMore = kNumbers | TypeSet{kInt8, kUInt8, kInt16, kInt64, kBool};
  static constexpr Definition kDefinitions[] = {
      {Builtin::SCATTER_ND, LowerScatterNd, kMore, 1},
      {Builtin::SPARSE_TO_DENSE, LowerSparseToDense, kMore, 2},
      {Builtin::SEGMENT_SUM, LowerSegmentSum, kNumbers},
      {Builtin::UNSORTED_SEGMENT_SUM, LowerUnsortedSegments<Combiner::kAdd>, kNumbers},
      {Builtin::UNSORTED_SEGMENT_PROD, LowerUnsortedSegments<Combiner::kMultiply>, kNumbers},
      {Builtin::UNSORTED_SEGMENT_MAX, LowerUnsortedSegments<Combiner::kMaximum>, kNumbers},
      {Builtin::UNSORTED_SEGMENT_MIN, LowerUnsortedSegments<Combiner::kMinimum>, kNumbers},
  };
  return kDefinitions;
}

}  // namespace twite::ops
