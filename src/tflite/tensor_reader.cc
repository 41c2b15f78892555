#include "tflite/tensor_reader.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "tflite/tensor_checks.h"

namespace twite::tflite {
namespace {

SharedBytes ReadData(Source& source, const schema::Tensor& stored, const Tensor& tensor) {
  SharedBytes data = source.Buffer(stored.buffer());
  if (stored.external_buffer() != 0) {
    Require(data.empty(), "has both its own data and an external buffer");
    data = source.ExternalBuffer(stored.external_buffer());
  }
  // Variables start from zero whatever is stored, as in TFLite Micro. Handles have no content.
  const bool ignored = tensor.is_variable || tensor.element == DataType::kResource ||
                       tensor.element == DataType::kVariant;
  return ignored ? SharedBytes() : data;
}

// A shape that is only a hint is dropped, not refused, if it is past the limits.
void ReadShape(Source& source, const schema::Tensor& stored, bool is_hint, Tensor& tensor) {
  Shape& shape = tensor.shape;
  Shape& signature = tensor.shape_signature;
  shape = source.Copy(stored.shape());
  signature = source.Copy(stored.shape_signature());
  tensor.has_rank = stored.has_rank();
  if (signature.size() != shape.size()) signature = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const bool is_free = signature[axis] < 0 || shape[axis] == -1;
    if (shape[axis] == -1 && tensor.data.empty()) shape[axis] = 1;
    signature[axis] = is_free ? -1 : shape[axis];
  }
  try {
    CheckShape(shape);
    CheckLimit("dimensions", shape.size(), "rank", source.limits().rank);
  } catch (const Error&) {
    if (!is_hint) throw;
    shape = signature = {};
    tensor.has_rank = false;
  }
}

BlockwiseQuantization ReadBlockwise(const schema::BlockwiseQuantization& stored, int tensor_count) {
  Require(stored.scales() >= 0 && stored.scales() < tensor_count && stored.zero_points() >= -1 &&
              stored.zero_points() < tensor_count,
          "its block scales and zero points are tensors {} and {}, but the subgraph has {}",
          stored.scales(), stored.zero_points(), tensor_count);
  CheckBlockSize(stored.block_size());
  return {stored.scales(), stored.zero_points(), stored.block_size()};
}

Quantization ReadAffine(Source& source, const schema::Quantization& stored, const Shape& shape) {
  Quantization given = {.scales = source.Copy(stored.scales()), .axis = stored.axis()};
  if (given.scales.empty()) return {};
  for (const int64_t zero_point : source.Copy(stored.zero_points())) {
    if (!std::in_range<int32_t>(zero_point))
      Invalid("zero point {} does not fit 32 bits", zero_point);
    given.zero_points.push_back(static_cast<int32_t>(zero_point));
  }
  return FitQuantization(std::move(given), shape);
}

void ReadQuantization(Source& source, const schema::Quantization& stored, int tensor_count,
                      Tensor& tensor) {
  if (const auto* blockwise = stored.details_as_BlockwiseQuantization()) {
    tensor.blockwise = ReadBlockwise(*blockwise, tensor_count);
  } else if (stored.details_type() == schema::QuantizationDetails::NONE) {
    tensor.quantization = ReadAffine(source, stored, tensor.shape);
  } else {
    Unsupported("has custom or multi-axis quantisation; per tensor, axis or block is implemented");
  }
}

template <typename Indices>
std::vector<int32_t> Widen(Source& source, const void* table) {
  const auto values = source.Copy(static_cast<const Indices*>(table)->values());
  return {values.begin(), values.end()};
}

std::vector<int32_t> ReadIndices(Source& source, schema::Indices type, const void* table) {
  using enum schema::Indices;
  if (table && type == Int32Indices) return Widen<schema::Int32Indices>(source, table);
  if (table && type == UInt16Indices) return Widen<schema::UInt16Indices>(source, table);
  if (table && type == UInt8Indices) return Widen<schema::UInt8Indices>(source, table);
  Invalid("a compressed sparse axis lacks its segments or indices");
}

Sparsity ReadSparsity(Source& source, const schema::Sparsity& stored) {
  Sparsity sparsity{source.Copy(stored.traversal_order()), source.Copy(stored.block_map())};
  for (int i = 0; i < Count(stored.dimensions()); ++i) {
    const schema::SparseDimension& axis = *stored.dimensions()->Get(i);
    Require(axis.format() <= 1, "sparse format {} is neither dense nor compressed", axis.format());
    Sparsity::Dimension dimension{axis.format() == 1, axis.dense_size()};
    if (dimension.compressed) {
      dimension.segments = ReadIndices(source, axis.segments_type(), axis.segments());
      dimension.indices = ReadIndices(source, axis.indices_type(), axis.indices());
    }
    sparsity.dimensions.push_back(std::move(dimension));
  }
  return sparsity;
}

}  // namespace

void ReadTensor(Source& source, const schema::Tensor& stored, bool is_input, int tensor_count,
                Tensor& tensor) {
  if (stored.type() >= kDataTypeCount) {
    Unsupported("has type {}; the known types are 0 to {}", stored.type(), kDataTypeCount - 1);
  }
  tensor.element = static_cast<DataType>(stored.type());
  tensor.is_variable = stored.is_variable();
  tensor.data = ReadData(source, stored, tensor);
  const bool is_hint =
      !is_input && !tensor.is_variable && tensor.data.empty() && !stored.sparsity();
  ReadShape(source, stored, is_hint, tensor);
  if (stored.quantization()) ReadQuantization(source, *stored.quantization(), tensor_count, tensor);

  if (stored.sparsity()) {
    Require(tensor.element != DataType::kString && !tensor.is_variable,
            "only a constant of numbers can be sparse");
    tensor.sparsity = ReadSparsity(source, *stored.sparsity());
  }
  if (!tensor.sparsity && tensor.data.empty()) return;
  FitData(tensor);
  if (tensor.element == DataType::kString) source.Charge(tensor.count());
}

}  // namespace twite::tflite
