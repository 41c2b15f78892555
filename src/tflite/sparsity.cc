#include "tflite/sparsity.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/error.h"

namespace twite::tflite {
namespace {

// What one level of the tree indexes in the dense tensor.
struct Level {
  int64_t extent = 0;
  int64_t stride = 0;
};

std::vector<Level> Levels(const Sparsity& sparsity, const Shape& shape) {
  const std::vector<int32_t>& order = sparsity.traversal_order;
  const auto rank = static_cast<int>(shape.size());
  const size_t depth = shape.size() + sparsity.block_map.size();
  Require(sparsity.block_map.size() <= shape.size() && order.size() == depth &&
              sparsity.dimensions.size() == depth,
          "sparsity with {} block axes orders {} axes and describes {}, but the shape is {}",
          sparsity.block_map.size(), order.size(), sparsity.dimensions.size(), shape);
  std::vector<int32_t> identity(depth);
  std::iota(identity.begin(), identity.end(), 0);
  Require(std::ranges::is_permutation(order, identity),
          "the sparse traversal order {} must list each axis once", order);

  std::vector<Level> axes(depth);
  int64_t stride = 1;
  for (int axis = rank - 1; axis >= 0; --axis) {
    axes[axis] = {shape[axis], stride};
    stride *= shape[axis];
  }
  for (size_t level = 0; level < depth; ++level) {
    if (order[level] < rank) continue;
    const int32_t axis = sparsity.block_map[order[level] - rank];
    Require(axis >= 0 && axis < rank && std::ranges::count(sparsity.block_map, axis) == 1,
            "the sparse block map {} must list distinct axes of {}", sparsity.block_map, shape);
    const int32_t block = sparsity.dimensions[level].dense_size;
    Require(block > 0 && shape[axis] % block == 0,
            "sparse blocks of {} do not divide axis {} of {}", block, axis, shape);
    axes[order[level]] = {block, axes[axis].stride};
    axes[axis] = {shape[axis] / block, axes[axis].stride * block};
  }

  std::vector<Level> levels(depth);
  for (size_t level = 0; level < depth; ++level) levels[level] = axes[order[level]];
  return levels;
}

void CheckCompressed(const Sparsity::Dimension& dimension, int64_t parents, int64_t extent) {
  const std::vector<int32_t>& segments = dimension.segments;
  Require(std::ssize(segments) == parents + 1, "a sparse axis has {} segment bounds; it needs {}",
          segments.size(), parents + 1);
  Require(segments.front() == 0 && std::ranges::is_sorted(segments) &&
              segments.back() == std::ssize(dimension.indices),
          "the segment bounds of a sparse axis must rise from 0 to its {} indices",
          dimension.indices.size());
  for (const int32_t index : dimension.indices) {
    Require(index >= 0 && index < extent, "sparse index {} is outside an axis of {}", index,
            extent);
  }
}

struct Scatter {
  // Visits the children of the `parent`th node of the level above, whose first element is `offset`.
  void Visit(size_t level, int64_t parent, int64_t offset) const {
    if (level == levels.size()) {
      std::memcpy(dense + offset * element_size, values + parent * element_size, element_size);
      return;
    }
    const Sparsity::Dimension& dimension = sparsity.dimensions[level];
    const auto [extent, stride] = levels[level];
    if (dimension.compressed) {
      for (int32_t i = dimension.segments[parent]; i < dimension.segments[parent + 1]; ++i) {
        Visit(level + 1, i, offset + dimension.indices[i] * stride);
      }
    } else {
      for (int64_t i = 0; i < extent; ++i) {
        Visit(level + 1, parent * extent + i, offset + i * stride);
      }
    }
  }

  const Sparsity& sparsity;
  std::vector<Level> levels;
  const std::byte* values;
  std::byte* dense;
  size_t element_size;
};

}  // namespace

int64_t CheckSparsity(const Sparsity& sparsity, const Shape& shape) {
  Require(ElementCount(shape) > 0, "a sparse tensor of shape {} has no elements", shape);
  const std::vector<Level> levels = Levels(sparsity, shape);
  int64_t count = 1;
  for (size_t level = 0; level < levels.size(); ++level) {
    const Sparsity::Dimension& dimension = sparsity.dimensions[level];
    const int64_t extent = levels[level].extent;
    if (dimension.compressed) {
      CheckCompressed(dimension, count, extent);
      count = std::ssize(dimension.indices);
    } else {
      Require(dimension.dense_size == extent, "sparse level {} has size {}, but shape {} needs {}",
              level, dimension.dense_size, shape, extent);
      count *= extent;
    }
  }
  Require(count <= ElementCount(shape), "{} sparse values do not fit shape {}", count, shape);
  return count;
}

SharedBytes Densify(const Sparsity& sparsity, const Shape& shape, const std::byte* values,
                    size_t element_size) {
  AlignedBytes dense(ElementCount(shape) * element_size);
  Scatter{sparsity, Levels(sparsity, shape), values, dense.data(), element_size}.Visit(0, 0, 0);
  return std::move(dense).Freeze();
}

}  // namespace twite::tflite
