#include "abi/tensors.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "tflite/tensor_checks.h"

namespace twite::abi {
namespace {

struct TypeEntry {
  TfLiteType type;
  const char* name;
};

// In the order of DataType.
constexpr TypeEntry kTypes[] = {
    {kTfLiteFloat32, "FLOAT32"},
    {kTfLiteFloat16, "FLOAT16"},
    {kTfLiteInt32, "INT32"},
    {kTfLiteUInt8, "UINT8"},
    {kTfLiteInt64, "INT64"},
    {kTfLiteString, "STRING"},
    {kTfLiteBool, "BOOL"},
    {kTfLiteInt16, "INT16"},
    {kTfLiteComplex64, "COMPLEX64"},
    {kTfLiteInt8, "INT8"},
    {kTfLiteFloat64, "FLOAT64"},
    {kTfLiteComplex128, "COMPLEX128"},
    {kTfLiteUInt64, "UINT64"},
    {kTfLiteResource, "RESOURCE"},
    {kTfLiteVariant, "VARIANT"},
    {kTfLiteUInt32, "UINT32"},
    {kTfLiteUInt16, "UINT16"},
    {kTfLiteInt4, "INT4"},
    {kTfLiteBFloat16, "BFLOAT16"},
    {kTfLiteInt2, "INT2"},
    {kTfLiteUInt4, "UINT4"},
    {kTfLiteFloat8E4M3FN, "FLOAT8_E4M3FN"},
    {kTfLiteFloat8E5M2, "FLOAT8_E5M2"},
};
static_assert(std::size(kTypes) == kDataTypeCount);

template <typename Array>
auto ToVector(const Array* array) {
  const auto values = Values(array);
  return std::vector(values.begin(), values.end());
}

// These two link each block into `out` as it is made, so that a failure leaks nothing.
void ExportQuantization(const tflite::Tensor& tensor, TfLiteTensor& out) {
  if (const auto& blocks = tensor.blockwise) {
    auto* blockwise = Calloc<TfLiteBlockwiseQuantization>();
    *blockwise = {blocks->scales, blocks->zero_points, blocks->block_size};
    out.quantization = {kTfLiteBlockwiseQuantization, blockwise};
  } else if (tensor.quantized()) {
    const Quantization& quantization = tensor.quantization;
    auto* affine = Calloc<TfLiteAffineQuantization>();
    out.quantization = {kTfLiteAffineQuantization, affine};
    affine->scale = MakeFloatArray(quantization.scales).release();
    affine->zero_point = MakeIntArray(quantization.zero_points).release();
    affine->quantized_dimension = quantization.axis;
    if (quantization.scales.size() == 1) out.params = {tensor.scale(), tensor.zero_point()};
  }
}

void ExportSparsity(const tflite::Sparsity& sparsity, TfLiteTensor& out) {
  TfLiteSparsity& made = *(out.sparsity = Calloc<TfLiteSparsity>());
  made.traversal_order = MakeIntArray(sparsity.traversal_order).release();
  if (!sparsity.block_map.empty()) made.block_map = MakeIntArray(sparsity.block_map).release();
  made.dim_metadata = Calloc<TfLiteDimensionMetadata>(sparsity.dimensions.size());
  for (const tflite::Sparsity::Dimension& dimension : sparsity.dimensions) {
    TfLiteDimensionMetadata& level = made.dim_metadata[made.dim_metadata_size++];
    level.dense_size = dimension.dense_size;
    if (!dimension.compressed) continue;
    level.format = kTfLiteDimSparseCSR;
    level.array_segments = MakeIntArray(dimension.segments).release();
    level.array_indices = MakeIntArray(dimension.indices).release();
  }
}

void ImportQuantization(const TfLiteTensor& tensor, tflite::Tensor& out) {
  const auto [kind, params] = tensor.quantization;
  if (kind == kTfLiteNoQuantization || params == nullptr) {
    if (tensor.params.scale != 0)
      out.quantization = {{tensor.params.scale}, {tensor.params.zero_point}};
  } else if (kind == kTfLiteAffineQuantization) {
    const auto& affine = *static_cast<TfLiteAffineQuantization*>(params);
    out.quantization = tflite::FitQuantization(
        {ToVector(affine.scale), ToVector(affine.zero_point), affine.quantized_dimension},
        out.shape);
  } else if (kind == kTfLiteBlockwiseQuantization) {
    const auto& blocks = *static_cast<TfLiteBlockwiseQuantization*>(params);
    tflite::CheckBlockSize(blocks.blocksize);
    out.blockwise = {blocks.scale, blocks.zero_point, blocks.blocksize};
  } else {
    Unsupported("has quantisation of kind {}; per tensor, axis or block is implemented", int{kind});
  }
}

tflite::Sparsity ImportSparsity(const TfLiteSparsity& sparsity) {
  tflite::Sparsity result = {ToVector(sparsity.traversal_order), ToVector(sparsity.block_map)};
  for (int i = 0; i < sparsity.dim_metadata_size; ++i) {
    const TfLiteDimensionMetadata& level = sparsity.dim_metadata[i];
    // The host sets only the fields that the format has.
    if (level.format == kTfLiteDimSparseCSR) {
      result.dimensions.push_back(
          {true, 0, ToVector(level.array_segments), ToVector(level.array_indices)});
    } else {
      result.dimensions.push_back({false, level.dense_size});
    }
  }
  return result;
}

void ImportData(const TfLiteTensor& tensor, tflite::Tensor& out) {
  out.data = SharedBytes({static_cast<const std::byte*>(tensor.data.data), tensor.bytes}, nullptr);
  if (tensor.sparsity != nullptr && out.element != DataType::kString) {
    out.sparsity = ImportSparsity(*tensor.sparsity);
  }
  tflite::FitData(out);
}

}  // namespace

TfLiteType ToAbi(DataType type) { return kTypes[static_cast<int>(type)].type; }

std::optional<DataType> FromAbi(TfLiteType type) {
  const TypeEntry* entry = std::ranges::find(kTypes, type, &TypeEntry::type);
  if (entry == std::end(kTypes)) return std::nullopt;
  return static_cast<DataType>(entry - kTypes);
}

TfLiteTensor ExportTensor(const tflite::Tensor& tensor) {
  TfLiteTensor out = {.type = ToAbi(tensor.element),
                      .allocation_type = kTfLiteArenaRw,
                      .bytes = tensor.bytes(),
                      .name = tensor.name.c_str(),
                      .buffer_handle = kTfLiteNullBufferHandle,
                      .is_variable = tensor.is_variable};
  if (!tensor.data.empty()) {
    out.allocation_type = kTfLiteMmapRo;
    out.data.raw_const = reinterpret_cast<const char*>(tensor.data.data());
    out.bytes = tensor.data.size();
  } else if (out.type == kTfLiteString || out.type == kTfLiteResource ||
             out.type == kTfLiteVariant) {
    out.allocation_type = kTfLiteDynamic;
    out.bytes = 0;
  } else if (tensor.is_variable) {
    out.allocation_type = kTfLiteArenaRwPersistent;
  }
  try {
    SetDims(out, tensor.shape);
    // Converters store a signature only if it has a free dimension.
    const bool is_free = std::ranges::count(tensor.shape_signature, -1) > 0;
    out.dims_signature = MakeIntArray(is_free ? tensor.shape_signature : Shape()).release();
    ExportQuantization(tensor, out);
    if (tensor.sparsity) ExportSparsity(*tensor.sparsity, out);
  } catch (const std::bad_alloc&) {
    TfLiteTensorFree(&out);
    throw;
  }
  return out;
}

void SetDims(TfLiteTensor& tensor, std::span<const int> shape) {
  if (tensor.dims != nullptr && tensor.dims->size == std::ssize(shape)) {
    std::copy_n(shape.data(), shape.size(), tensor.dims->data);
  } else {
    TfLiteIntArrayFree(std::exchange(tensor.dims, MakeIntArray(shape).release()));
  }
}

void ResizeData(TfLiteTensor& tensor, size_t bytes) {
  if (TfLiteTensorResizeMaybeCopy(bytes, &tensor, false) != kTfLiteOk) throw std::bad_alloc();
}

void SetData(TfLiteTensor& tensor, std::span<const std::byte> data) {
  ResizeData(tensor, data.size());
  std::copy_n(data.data(), data.size(), static_cast<std::byte*>(tensor.data.data));
}

tflite::Tensor ImportTensor(const TfLiteTensor& tensor, int index) {
  tflite::Tensor out;
  out.index = index;
  out.name = tensor.name == nullptr ? "" : tensor.name;
  try {
    const std::optional<DataType> element = FromAbi(tensor.type);
    if (!element) Unsupported("has the unknown type {}", static_cast<int>(tensor.type));
    out.element = *element;
    out.shape = ShapeOf(tensor);
    CheckShape(out.shape);
    out.shape_signature = ToVector(tensor.dims_signature);
    if (out.shape_signature.size() != out.shape.size()) out.shape_signature = out.shape;
    out.has_rank = !out.shape.empty();
    out.is_variable = tensor.is_variable;
    ImportQuantization(tensor, out);
    if (tensor.allocation_type == kTfLiteMmapRo && tensor.data.data != nullptr)
      ImportData(tensor, out);
  } catch (const Error& error) {
    throw error.At(tflite::DescribeTensor(out));
  }
  return out;
}

}  // namespace twite::abi

const char* TfLiteTypeGetName(TfLiteType type) {
  const std::optional<twite::DataType> known = twite::abi::FromAbi(type);
  if (known) return twite::abi::kTypes[static_cast<int>(*known)].name;
  return type == kTfLiteNoType ? "NOTYPE" : "Unknown type";
}
