#include "graph/movement.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"

namespace twite::graph {
namespace {

int32_t ElementSize(const Value& value) { return BitsPerElement(value.element) / 8; }

Value RealZero(Builder& builder, const Value& like) {
  std::array<std::byte, 16> element = {};
  const int64_t code = like.zero_point();
  if (like.element != DataType::kFloat32) std::memcpy(element.data(), &code, sizeof(code));
  return builder.Constant({like.element, {}},
                          SharedBytes::Copy(std::span(element).first(ElementSize(like))));
}

Value Like(Builder& builder, const Value& source, Shape shape) {
  return builder.Temporary({source.element, std::move(shape), source.quantization});
}

}  // namespace

Walk RowMajor(const Shape& shape) {
  Walk walk = {std::vector<int64_t>(shape.size(), 1)};
  for (size_t axis = shape.size(); axis > 1; --axis) {
    walk.strides[axis - 2] = walk.strides[axis - 1] * shape[axis - 1];
  }
  return walk;
}

// Drops axes of extent 1, and merges neighbours that both walks cross without a jump.
portable::Copy PlanCopy(DataType element, const Shape& extents, const Walk& from, const Walk& to) {
  portable::Copy copy = {.element_size = BitsPerElement(element) / 8, .run = 1};
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1) continue;
    portable::Copy::Loop loop = {extents[axis], static_cast<int32_t>(from.strides[axis]),
                                 static_cast<int32_t>(to.strides[axis])};
    if (copy.rank > 0) {
      const portable::Copy::Loop& outer = copy.loops[copy.rank - 1];
      if (outer.input_stride == int64_t{loop.extent} * loop.input_stride &&
          outer.output_stride == int64_t{loop.extent} * loop.output_stride) {
        loop.extent *= outer.extent;
        --copy.rank;
      }
    }
    if (copy.rank == portable::kMaxCopyRank) {
      Unsupported("a copy over {} needs more than {} loops", extents, portable::kMaxCopyRank);
    }
    copy.loops[copy.rank++] = loop;
  }
  if (copy.rank > 0) {
    portable::Copy::Loop& inner = copy.loops[copy.rank - 1];
    if (inner.input_stride == 1 && inner.output_stride == 1) {
      copy.run = inner.extent;
      inner = {};
      --copy.rank;
    }
  }
  return copy;
}

void CopyStrided(Builder& builder, const Shape& extents, const Value& source, const Walk& from,
                 const Value& destination, const Walk& to) {
  const auto count = static_cast<int32_t>(ElementCount(extents));
  if (count == 0) return;
  builder.Call(PlanCopy(source.element, extents, from, to), source.View({count}, from.start),
               destination.View({count}, to.start));
}

void CopyInto(Builder& builder, const Value& source, const Value& destination) {
  const Walk walk = RowMajor(source.shape);
  CopyStrided(builder, source.shape, source, walk, destination, walk);
}

Value Rearrange(Builder& builder, const Value& source, const Shape& extents, const Walk& walk,
                const Shape& shape) {
  CheckShape(shape);
  if (ElementCount(shape) == 0) return Like(builder, source, shape);
  const Walk in_order = RowMajor(extents);
  if (PlanCopy(source.element, extents, walk, in_order).rank == 0)
    return source.View(shape, walk.start);
  Value result = Like(builder, source, shape);
  CopyStrided(builder, extents, source, walk, result, in_order);
  return result;
}

Value Transpose(Builder& builder, const Value& source, const std::vector<int>& permutation) {
  const Walk original = RowMajor(source.shape);
  Walk walk;
  Shape shape;
  for (const int axis : permutation) {
    walk.strides.push_back(original.strides[axis]);
    shape.push_back(source.shape[axis]);
  }
  Value result = Rearrange(builder, source, shape, walk, shape);
  if (result.quantization.scales.size() > 1) {
    const auto moved = std::ranges::find(permutation, source.quantization.axis);
    result.quantization.axis = static_cast<int32_t>(moved - permutation.begin());
  }
  return result;
}

Value Slice(Builder& builder, const Value& source, int axis, int32_t begin, int32_t count) {
  Walk walk = RowMajor(source.shape);
  walk.start = begin * walk.strides[axis];
  Shape shape = source.shape;
  shape[axis] = count;
  return Rearrange(builder, source, shape, walk, shape);
}

Value Broadcast(Builder& builder, const Value& source, const Shape& shape) {
  Shape aligned = source.shape;
  aligned.insert(aligned.begin(), shape.size() - aligned.size(), 1);
  Walk walk = RowMajor(aligned);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (aligned[axis] == 1) walk.strides[axis] = 0;
  }
  return Rearrange(builder, source, shape, walk, shape);
}

Value Concatenate(Builder& builder, const std::vector<Value>& parts, int axis) {
  if (parts.size() == 1) return parts[0];
  int64_t total = 0;
  for (const Value& part : parts) total += part.shape[axis];
  Shape shape = parts[0].shape;
  shape[axis] = CheckedExtent(total);
  Value result = Like(builder, parts[0], shape);
  Walk to = RowMajor(shape);
  for (const Value& part : parts) {
    CopyStrided(builder, part.shape, part, RowMajor(part.shape), result, to);
    to.start += part.shape[axis] * to.strides[axis];
  }
  return result;
}

Value Pad(Builder& builder, const Value& source, const std::vector<std::array<int32_t, 2>>& amounts,
          const Value& fill) {
  portable::Pad pad = {.element_size = ElementSize(source), .rank = source.rank()};
  Shape shape;
  for (int axis = 0; axis < source.rank(); ++axis) {
    const auto [before, after] = amounts[axis];
    pad.axes[axis] = {before, source.shape[axis], after};
    shape.push_back(CheckedExtent(int64_t{before} + source.shape[axis] + after));
  }
  if (shape == source.shape) return source;
  Value result = Like(builder, source, shape);
  builder.Call(pad, source, fill.present() ? fill : RealZero(builder, source), result);
  return result;
}

}  // namespace twite::graph
