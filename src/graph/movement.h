// Moving data within the core graph. Everything here is a strided copy, or a free view where the
// elements already lie in the right order. Callers have checked their arguments.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "graph/builder.h"
#include "kernels/portable/copy.h"

namespace twite::graph {

// Elements of a tensor in some other order: element (i, j, ...) of the walk is the tensor's element
// start + i * strides[0] + j * strides[1] + ... in row-major order.
struct Walk {
  std::vector<int64_t> strides;
  int64_t start = 0;
};

// The walk that visits a tensor of this shape in its own order.
Walk RowMajor(const Shape& shape);

// The fewest loops that take `extents` elements, at least one, from one walk to the other. The
// walks' starts are left to the operands.
portable::Copy PlanCopy(DataType element, const Shape& extents, const Walk& from, const Walk& to);

// Copies `extents` elements, of which there may be up to 16 axes, between two walks.
void CopyStrided(Builder& builder, const Shape& extents, const Value& source, const Walk& from,
                 const Value& destination, const Walk& to);

// Copies all of `source` into a value of the same size.
void CopyInto(Builder& builder, const Value& source, const Value& destination);

// The elements that `walk` visits over `extents`, as a tensor of `shape`, which has as many.
Value Rearrange(Builder& builder, const Value& source, const Shape& extents, const Walk& walk,
                const Shape& shape);

// Axis i of the result is axis permutation[i] of the source.
Value Transpose(Builder& builder, const Value& source, const std::vector<int>& permutation);

// `count` indices of one axis, from `begin`.
Value Slice(Builder& builder, const Value& source, int axis, int32_t begin, int32_t count);

// Repeats axes of extent 1, and adds leading ones, as NumPy does.
Value Broadcast(Builder& builder, const Value& source, const Shape& shape);

// Joins values that differ only along `axis`. The result has the first one's quantisation.
Value Concatenate(Builder& builder, const std::vector<Value>& parts, int axis);

// Adds {before, after} elements to each axis. `fill` is one element; absent means a real zero.
Value Pad(Builder& builder, const Value& source, const std::vector<std::array<int32_t, 2>>& amounts,
          const Value& fill = {});

}  // namespace twite::graph
