// Tensors of the file graph, to and from TfLiteTensor.
#pragma once

#include <optional>
#include <span>

#include "abi/arrays.h"
#include "tflite/model.h"

namespace twite::abi {

TfLiteType ToAbi(DataType type);
// Nothing for kTfLiteNoType, or for a newer runtime's type.
std::optional<DataType> FromAbi(TfLiteType type);

// The tensor as LiteRT shows it before allocating. A constant is kTfLiteMmapRo, with its data as
// stored; a variable is kTfLiteArenaRwPersistent; strings and handles are kTfLiteDynamic; the rest
// are kTfLiteArenaRw. The name and the data are borrowed from `tensor`. The rest is the result's
// own, for TfLiteTensorFree.
TfLiteTensor ExportTensor(const tflite::Tensor& tensor);

// Sets `dims` alone, and keeps the array if the rank is the same.
void SetDims(TfLiteTensor& tensor, std::span<const int> shape);

// For a tensor whose memory is from malloc. Both throw std::bad_alloc, and neither keeps the data.
void ResizeData(TfLiteTensor& tensor, size_t bytes);
void SetData(TfLiteTensor& tensor, std::span<const std::byte> data);

inline Shape ShapeOf(const TfLiteTensor& tensor) {
  const std::span<const int> dims = Values(tensor.dims);
  return {dims.begin(), dims.end()};
}

// The way back, with the checks that the reader makes of a file. A kTfLiteMmapRo tensor's data is
// borrowed. Block scales keep the host's tensor indices. Throws Error for what it cannot express.
tflite::Tensor ImportTensor(const TfLiteTensor& tensor, int index);

}  // namespace twite::abi
