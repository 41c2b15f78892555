#include "tflite/constants.h"

#include <algorithm>
#include <cstdint>

#include "tflite/sparsity.h"

namespace twite::tflite {
namespace {

// The first `count` elements of a sub-byte type, which fill each byte from its low bits up.
SharedBytes Unpack(const SharedBytes& packed, DataType type, size_t count) {
  const int bits = BitsPerElement(type);
  const int mask = (1 << bits) - 1;
  const int sign = type == DataType::kUInt4 ? 0 : 1 << (bits - 1);
  AlignedBytes unpacked(count);
  auto* elements = unpacked.as<int8_t>();
  const std::byte* bytes = packed.data();
  for (size_t i = 0; i < count; ++i) {
    const size_t bit = i * bits;
    const int code = std::to_integer<int>(bytes[bit / 8] >> (bit % 8)) & mask;
    elements[i] = static_cast<int8_t>((code ^ sign) - sign);
  }
  return std::move(unpacked).Freeze();
}

// A C++ bool may hold only 0 or 1, but a file may hold any byte.
SharedBytes NormalizeBools(const SharedBytes& bytes) {
  AlignedBytes bools(bytes.size());
  std::ranges::transform(bytes.span(), bools.as<bool>(),
                         [](std::byte byte) { return byte != std::byte{0}; });
  return std::move(bools).Freeze();
}

}  // namespace

DataType UnpackedType(DataType type) { return BitsPerElement(type) < 8 ? DataType::kInt8 : type; }

bool IsStoredDense(const Tensor& tensor) {
  const int bits = BitsPerElement(tensor.element);
  return bits >= 8 && tensor.element != DataType::kBool && !tensor.sparsity &&
         reinterpret_cast<uintptr_t>(tensor.data.data()) % (bits / 8) == 0;
}

SharedBytes DenseData(const Tensor& tensor) {
  SharedBytes data = tensor.data;
  if (data.empty()) return data;
  const DataType type = UnpackedType(tensor.element);
  if (type != tensor.element) {
    const size_t stored = data.size() * 8 / BitsPerElement(tensor.element);
    data = Unpack(data, tensor.element, std::min<size_t>(stored, tensor.count()));
  }
  if (type == DataType::kBool) data = NormalizeBools(data);

  const size_t element_size = BitsPerElement(type) / 8;
  if (tensor.sparsity) return Densify(*tensor.sparsity, tensor.shape, data.data(), element_size);
  const bool aligned = reinterpret_cast<uintptr_t>(data.data()) % element_size == 0;
  return aligned ? data : SharedBytes::Copy(data.span());
}

}  // namespace twite::tflite
