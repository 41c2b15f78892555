#include "tflite/tensor_checks.h"

#include <utility>

#include "base/error.h"
#include "base/math.h"
#include "tflite/sparsity.h"
#include "tflite/strings.h"

namespace twite::tflite {

Quantization FitQuantization(Quantization given, const Shape& shape) {
  const size_t count = given.scales.size();
  if (count == 0) return {};

  // Converters and hosts may keep one zero point, or none, when all are the same.
  std::vector<int32_t>& zero_points = given.zero_points;
  Require(zero_points.size() == count || zero_points.size() <= 1,
          "has {} scales but {} zero points", count, zero_points.size());
  zero_points.resize(count, zero_points.empty() ? 0 : int32_t{zero_points[0]});

  // Old converters gave a depthwise bias the axis of its filter.
  const int32_t axis = shape.size() == 1 ? 0 : given.axis;
  const bool has_axis = axis >= 0 && axis < std::ssize(shape);
  Require(count == 1 || (has_axis && std::cmp_equal(count, shape[axis])),
          "has {} scales along axis {}, but its shape is {}", count, axis, shape);
  given.axis = has_axis ? axis : 0;
  return given;
}

void CheckBlockSize(int32_t block_size) {
  Require(block_size > 0, "its block size is {}; it must be positive", block_size);
}

void FitData(Tensor& tensor) {
  if (tensor.element == DataType::kString) {
    const size_t count = DecodeStrings(tensor.data.span()).size();
    Require(std::cmp_equal(count, tensor.count()), "holds {} strings, but its shape is {}", count,
            tensor.shape);
    return;
  }
  const int64_t count =
      tensor.sparsity ? CheckSparsity(*tensor.sparsity, tensor.shape) : tensor.count();
  const size_t size = DivideRoundingUp<size_t>(count * BitsPerElement(tensor.element), 8);
  Require(tensor.data.size() >= size, "{} needs {} bytes of data, but has {}",
          static_cast<const TensorType&>(tensor), size, tensor.data.size());
  tensor.data = tensor.data.Part(tensor.data.span().first(size));
  // A sparse one that is all zeros stores nothing, but must still look like a constant.
  if (tensor.sparsity && size == 0) tensor.data = AlignedBytes(1).Freeze();
}

}  // namespace twite::tflite
