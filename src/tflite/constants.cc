#include "tflite/constants.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "base/addresses.h"
#include "tflite/sparsity.h"

namespace twite::tflite {
namespace {

// A C++ bool may hold only 0 or 1, but a file may hold any byte.
SharedBytes NormalizeBools(const SharedBytes& bytes) {
  AlignedBytes bools(bytes.size());
  std::ranges::transform(bytes.span(), bools.as<bool>(),
                         [](std::byte byte) { return byte != std::byte{0}; });
  return std::move(bools).Freeze();
}

}  // namespace

DataType UnpackedType(DataType type) { return BitsPerElement(type) < 8 ? DataType::kInt8 : type; }

void UnpackCodes(std::span<const std::byte> packed, DataType type, std::span<std::byte> codes) {
  const int bits = BitsPerElement(type);
  const int mask = (1 << bits) - 1;
  const int sign = type == DataType::kUInt4 ? 0 : 1 << (bits - 1);
  // The codes in each byte. All four entries are stored, and the next byte's overwrite any spare.
  std::array<std::array<std::byte, 4>, 256> table = {};
  const size_t each = 8 / bits;
  for (int byte = 0; byte < 256; ++byte) {
    for (size_t i = 0; i < each; ++i) {
      table[byte][i] = static_cast<std::byte>(((byte >> i * bits & mask) ^ sign) - sign);
    }
  }
  size_t done = 0;
  for (size_t byte = 0; done + 4 <= codes.size(); ++byte, done += each) {
    std::memcpy(&codes[done], table[std::to_integer<uint8_t>(packed[byte])].data(), 4);
  }
  for (; done < codes.size(); ++done) {
    codes[done] = table[std::to_integer<uint8_t>(packed[done / each])][done % each];
  }
}

bool IsStoredDense(const Tensor& tensor) {
  const int bits = BitsPerElement(tensor.element);
  return bits >= 8 && tensor.element != DataType::kBool && !tensor.sparsity &&
         IsAligned(tensor.data.data(), bits / 8);
}

SharedBytes DenseData(const Tensor& tensor) {
  SharedBytes data = tensor.data;
  if (data.empty()) return data;
  const DataType type = UnpackedType(tensor.element);
  if (type != tensor.element) {
    const size_t stored = data.size() * 8 / BitsPerElement(tensor.element);
    AlignedBytes codes(std::min<size_t>(stored, tensor.count()));
    UnpackCodes(data.span(), tensor.element, codes.span());
    data = std::move(codes).Freeze();
  }
  if (type == DataType::kBool) data = NormalizeBools(data);

  const size_t element_size = BitsPerElement(type) / 8;
  if (tensor.sparsity) return Densify(*tensor.sparsity, tensor.shape, data.data(), element_size);
  const bool aligned = IsAligned(data.data(), element_size);
  return aligned ? data : SharedBytes::Copy(data.span());
}

}  // namespace twite::tflite
