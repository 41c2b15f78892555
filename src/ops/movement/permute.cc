// Operators that visit a tensor's elements in another order.
#include <algorithm>
#include <numeric>

#include "base/limits.h"
#include "graph/movement.h"
#include "ops/movement/operands.h"
#include "ops/movement/pad.h"
#include "ops/registry.h"
#include "tflite/options.h"

namespace twite::ops {
namespace {

// Sees `source` as `split`, which may have more axes than a tensor can, permutes those, and sees
// the result as `shape`.
Value Shuffle(graph::Builder& builder, const Value& source, const Shape& split,
              const std::vector<int>& permutation, const Shape& shape) {
  if (source.count() == 0) return builder.Temporary({source.element, shape});
  const graph::Walk original = graph::RowMajor(split);
  graph::Walk walk;
  Shape extents;
  for (const int axis : permutation) {
    walk.strides.push_back(original.strides[axis]);
    extents.push_back(split[axis]);
  }
  return graph::Rearrange(builder, source, extents, walk, shape);
}

void LowerTranspose(const Context& context) {
  const Value input = context.Input(0);
  const std::vector<int32_t> given = context.KnownIntegers(1);
  std::vector<int> permutation;
  for (const int32_t axis : given) permutation.push_back(NormalizeAxis(axis, input.rank()));
  std::vector<int> axes(input.rank());
  std::iota(axes.begin(), axes.end(), 0);
  Require(std::ranges::is_permutation(permutation, axes), "{} must name each axis of {} once",
          given, input.shape);
  context.SetOutput(0, graph::Transpose(context.builder(), input, permutation));
}

void LowerTile(const Context& context) {
  const Value input = context.Input(0);
  const std::vector<int32_t> multiples = context.KnownIntegers(1);
  Require(std::ssize(multiples) == input.rank(), "there are {} multiples, but the input is {}",
          multiples.size(), input.shape);
  const graph::Walk original = graph::RowMajor(input.shape);
  graph::Walk walk;
  Shape extents;
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    extents.insert(extents.end(), {CheckedExtent(multiples[axis]), input.dim(axis)});
    walk.strides.insert(walk.strides.end(), {0, original.strides[axis]});
    shape.push_back(CheckedExtent(int64_t{multiples[axis]} * input.dim(axis)));
  }
  context.SetOutput(0, graph::Rearrange(context.builder(), input, extents, walk, shape));
}

void LowerReverse(const Context& context) {
  const Value input = context.Input(0);
  graph::Walk walk = graph::RowMajor(input.shape);
  for (const int32_t given : context.KnownIntegers(1)) {
    const int axis = NormalizeAxis(given, input.rank());
    Require(walk.strides[axis] >= 0, "axis {} is named twice", axis);
    walk.start += (input.dim(axis) - 1) * walk.strides[axis];
    walk.strides[axis] *= -1;
  }
  context.SetOutput(0, graph::Rearrange(context.builder(), input, input.shape, walk, input.shape));
}

void LowerSpaceToDepth(const Context& context) {
  const Value input = context.Input(0, "input", 4);
  const int32_t block = context.options<tflite::SpaceToDepthOptions>().block_size;
  Require(block > 0 && input.dim(1) % block == 0 && input.dim(2) % block == 0,
          "the input {} cannot be cut into blocks of {} by {}", input.shape, block, block);
  const int32_t rows = input.dim(1) / block;
  const int32_t columns = input.dim(2) / block;
  const int32_t depth =
      CheckedExtent(int64_t{CheckedExtent(int64_t{block} * block)} * input.dim(3));
  context.SetOutput(0, Shuffle(context.builder(), input,
                               {input.dim(0), rows, block, columns, block, input.dim(3)},
                               {0, 1, 3, 2, 4, 5}, {input.dim(0), rows, columns, depth}));
}

void LowerDepthToSpace(const Context& context) {
  const Value input = context.Input(0, "input", 4);
  const int32_t block = context.options<tflite::DepthToSpaceOptions>().block_size;
  Require(block > 0 && input.dim(3) % (int64_t{block} * block) == 0,
          "the channels of {} cannot be spread over blocks of {} by {}", input.shape, block, block);
  const int32_t depth = input.dim(3) / block / block;
  const Shape shape = {input.dim(0), CheckedExtent(int64_t{input.dim(1)} * block),
                       CheckedExtent(int64_t{input.dim(2)} * block), depth};
  context.SetOutput(0, Shuffle(context.builder(), input,
                               Joined(Extents(input.shape, 0, 3), {block, block, depth}),
                               {0, 1, 3, 2, 4, 5}, shape));
}

// The block's extent along each axis that follows the batch.
Shape KnownBlock(const Context& context, const Value& input) {
  Shape block = KnownShape(context, 1);
  Require(std::ssize(block) < input.rank() && ElementCount(block) > 0,
          "the block {} must be positive, and have fewer axes than the input {}", block,
          input.shape);
  return block;
}

void LowerSpaceToBatch(const Context& context) {
  const Value input = context.Input(0);
  const Shape block = KnownBlock(context, input);
  const int spatial = static_cast<int>(block.size());
  auto amounts = KnownAmounts(context, 2, spatial);
  amounts.insert(amounts.begin(), {0, 0});
  amounts.resize(input.rank());
  const Value padded = graph::Pad(context.builder(), input, amounts);

  // [batch, (grid, block)..., rest] becomes [block..., batch, grid..., rest].
  Shape shape = padded.shape;
  shape[0] = CheckedExtent(ElementCount(block) * input.dim(0));
  Shape split = {input.dim(0)};
  std::vector<int> permutation(2 * spatial + 2);
  for (int i = 0; i < spatial; ++i) {
    Require(shape[i + 1] % block[i] == 0, "the padded input {} cannot be cut into blocks of {}",
            padded.shape, block);
    shape[i + 1] /= block[i];
    split.insert(split.end(), {shape[i + 1], block[i]});
    permutation[i] = 2 * i + 2;
    permutation[spatial + 1 + i] = 2 * i + 1;
  }
  split.push_back(Product(shape, spatial + 1, input.rank()));
  permutation.back() = 2 * spatial + 1;
  context.SetOutput(0, Shuffle(context.builder(), padded, split, permutation, shape));
}

void LowerBatchToSpace(const Context& context) {
  const Value input = context.Input(0);
  const Shape block = KnownBlock(context, input);
  const int spatial = static_cast<int>(block.size());
  const auto crops = KnownAmounts(context, 2, spatial);
  Require(input.dim(0) % ElementCount(block) == 0,
          "the batch of {} cannot be spread over blocks of {}", input.shape, block);

  // [block..., batch, grid..., rest] becomes [batch, (grid, block)..., rest].
  Shape shape = input.shape;
  shape[0] /= static_cast<int32_t>(ElementCount(block));
  Shape split = Joined(block, Extents(shape, 0, spatial + 1));
  split.push_back(Product(shape, spatial + 1, input.rank()));
  std::vector<int> permutation = {spatial};
  for (int i = 0; i < spatial; ++i) {
    shape[i + 1] = CheckedExtent(int64_t{shape[i + 1]} * block[i]);
    permutation.insert(permutation.end(), {spatial + 1 + i, i});
  }
  permutation.push_back(2 * spatial + 1);
  const Value whole = Shuffle(context.builder(), input, split, permutation, shape);

  graph::Walk walk = graph::RowMajor(shape);
  for (int i = 0; i < spatial; ++i) {
    const int64_t kept = int64_t{shape[i + 1]} - crops[i][0] - crops[i][1];
    Require(kept >= 0, "{} and {} cannot be cropped from axis {} of {}", crops[i][0], crops[i][1],
            i + 1, whole.shape);
    shape[i + 1] = static_cast<int32_t>(kept);
    walk.start += crops[i][0] * walk.strides[i + 1];
  }
  context.SetOutput(0, graph::Rearrange(context.builder(), whole, shape, walk, shape));
}

}  // namespace

Definitions PermuteOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::TRANSPOSE, LowerTranspose, TypeSet::Any()},
      {Builtin::TILE, LowerTile, TypeSet::Any()},
      {Builtin::REVERSE_V2, LowerReverse, TypeSet::Any()},
      {Builtin::SPACE_TO_DEPTH, LowerSpaceToDepth, TypeSet::Any()},
      {Builtin::DEPTH_TO_SPACE, LowerDepthToSpace, TypeSet::Any()},
      {Builtin::SPACE_TO_BATCH_ND, LowerSpaceToBatch, TypeSet::Any()},
      {Builtin::BATCH_TO_SPACE_ND, LowerBatchToSpace, TypeSet::Any()},
  };
  return kDefinitions;
}

}  // namespace twite::ops
