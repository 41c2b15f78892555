// Operators that pick slices by index.
#include "ops/indexing/gather.h"

#include <algorithm>
#include <optional>

#include "graph/movement.h"
#include "kernels/portable/gather.h"
#include "ops/movement/operands.h"
#include "ops/registry.h"
#include "tflite/options.h"

namespace twite::ops {
namespace {

// The difference between neighbours, if it is always the same and every index is in range.
std::optional<int64_t> CommonStep(std::span<const int32_t> indices, int32_t extent) {
  const int64_t step = indices.size() > 1 ? int64_t{indices[1]} - indices[0] : 0;
  for (size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] < 0 || indices[i] >= extent || (i > 0 && indices[i] - indices[i - 1] != step)) {
      return std::nullopt;
    }
  }
  return step;
}

void LowerGather(const Context& context) {
  const auto options = context.options<tflite::GatherOptions>();
  const Value input = context.Input(0);
  const Value indices = IndexInput(context, 1);
  const int axis = NormalizeAxis(options.axis, input.rank());
  const int batch_axes = options.batch_dims + (options.batch_dims < 0 ? indices.rank() : 0);
  Require(batch_axes >= 0 && batch_axes <= axis && batch_axes <= indices.rank() &&
              Extents(input.shape, 0, batch_axes) == Extents(indices.shape, 0, batch_axes),
          "the input {} and the indices {} must share {} batch dimensions before axis {}",
          input.shape, indices.shape, options.batch_dims, axis);
  context.SetOutput(0, Gather(context.builder(), input, indices, axis, batch_axes));
}

void LowerGatherNd(const Context& context) {
  const Value input = context.Input(0);
  const Value indices = IndexInput(context, 1);
  Require(indices.rank() >= 1 && indices.dim(-1) <= input.rank(),
          "the indices are {}; their last dimension must be at most the rank of the input {}",
          indices.shape, input.shape);
  const int depth = indices.dim(-1);
  const Shape batch = Extents(indices.shape, 0, indices.rank() - 1);
  const Value output = context.builder().Temporary(
      {input.element, Joined(batch, Extents(input.shape, depth, input.rank()))});
  const int32_t slice = Product(input.shape, depth, input.rank());
  context.Call(portable::GatherSlices{static_cast<int32_t>(ElementCount(batch)),
                                      depth,
                                      slice,
                                      {LeadingAxes(input.shape, depth),
                                       {BitsPerElement(input.element) / 8, slice}}},
               input, indices, output);
  context.SetOutput(0, output);
}

void LowerReverseSequence(const Context& context) {
  const auto options = context.options<tflite::ReverseSequenceOptions>();
  const Value input = context.Input(0);
  const Value lengths = IndexInput(context, 1);
  const int sequence = NormalizeAxis(options.seq_dim, input.rank());
  const int batch = NormalizeAxis(options.batch_dim, input.rank());
  Require(sequence != batch, "axis {} cannot be both the batch and the sequence", batch);
  Require(lengths.shape == Shape{input.dim(batch)}, "the lengths are {}; they must be [{}]",
          lengths.shape, input.dim(batch));
  const auto [first, second] = std::minmax(sequence, batch);
  const Value output = context.builder().Temporary(input);
  context.Call(portable::ReverseSequences{.element_size = BitsPerElement(input.element) / 8,
                                          .outer = Product(input.shape, 0, first),
                                          .first = input.dim(first),
                                          .middle = Product(input.shape, first + 1, second),
                                          .second = input.dim(second),
                                          .inner = Product(input.shape, second + 1, input.rank()),
                                          .batch_first = batch == first},
               input, lengths, output);
  context.SetOutput(0, output);
}

}  // namespace

Value Gather(graph::Builder& builder, const Value& input, const Value& indices, int axis,
             int batch_axes) {
  const portable::Gather gather = {.element_size = BitsPerElement(input.element) / 8,
                                   .batches = Product(input.shape, 0, batch_axes),
                                   .outer = Product(input.shape, batch_axes, axis),
                                   .extent = input.dim(axis),
                                   .count = Product(indices.shape, batch_axes, indices.rank()),
                                   .inner = Product(input.shape, axis + 1, input.rank())};
  const Shape shape = Joined(
      Joined(Extents(input.shape, 0, axis), Extents(indices.shape, batch_axes, indices.rank())),
      Extents(input.shape, axis + 1, input.rank()));
  if (gather.batches == 1 && gather.count > 0 && builder.Fold(indices)) {
    const auto known = builder.Contents<int32_t>(indices);
    if (const auto step = CommonStep(known, gather.extent)) {
      const int64_t inner = gather.inner;
      const graph::Walk walk = {{gather.extent * inner, *step * inner, 1}, known[0] * inner};
      return graph::Rearrange(builder, input, {gather.outer, gather.count, gather.inner}, walk,
                              shape);
    }
  }
  Value output = builder.Temporary({input.element, shape, input.quantization});
  builder.Call(gather, input, indices, output);
  return output;
}

portable::Placement LeadingAxes(const Shape& shape, int depth) {
  portable::Placement placement = {.rank = depth};
  const int rank = static_cast<int>(shape.size());
  for (int axis = 0; axis < depth; ++axis) {
    placement.axes[axis] = {axis, shape[axis], Product(shape, axis + 1, rank)};
  }
  return placement;
}

Definitions GatherOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::GATHER, LowerGather, TypeSet::Any()},
      {Builtin::GATHER_ND, LowerGatherNd, TypeSet::Any()},
      {Builtin::REVERSE_SEQUENCE, LowerReverseSequence, TypeSet::Any()},
  };
  return kDefinitions;
}

}  // namespace twite::ops
