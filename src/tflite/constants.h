// Decoding the layouts in which a file stores constants.
#pragma once

#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "tflite/model.h"

namespace twite::tflite {

// The type in which DenseData gives elements: int8 for int4, uint4 and int2; otherwise the same.
DataType UnpackedType(DataType type);

// Gives a byte to each of the first elements of a sub-byte type, low bits first.
void UnpackCodes(std::span<const std::byte> packed, DataType type, std::span<std::byte> codes);

// Whether DenseData would give the tensor's own bytes.
bool IsStoredDense(const Tensor& tensor);

// A constant's elements in row-major order, one UnpackedType each and aligned to it. Sparse tensors
// are densified and sub-byte ones unpacked; plain aligned data is shared, not copied.
SharedBytes DenseData(const Tensor& tensor);

}  // namespace twite::tflite
