#include "io/array.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "kernels/portable/convert.h"

namespace twite::io {
namespace {

bool IsSigned(DataType type) {
  return type == DataType::kInt8 || type == DataType::kInt16 || type == DataType::kInt32 ||
         type == DataType::kInt64;
}

// The lowest and highest code that a double holds exactly.
std::pair<double, double> CodeRange(DataType type) {
  if (type == DataType::kBool) return {0, 1};
  const double end = std::ldexp(1.0, BitsPerElement(type) - (IsSigned(type) ? 1 : 0));
  return {IsSigned(type) ? -end : 0, std::floor(std::nextafter(end, 0.0))};
}

double Decode(DataType type, uint64_t bits, size_t bytes) {
  switch (type) {
    case DataType::kFloat16:
      return portable::FromFloat16()(static_cast<uint16_t>(bits));
    case DataType::kBFloat16:
      return portable::FromBFloat16()(static_cast<uint16_t>(bits));
    case DataType::kFloat32:
      return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case DataType::kFloat64:
      return std::bit_cast<double>(bits);
    default:
      if (!IsSigned(type)) return static_cast<double>(bits);
      const size_t unused = 64 - 8 * bytes;
      return static_cast<double>(static_cast<int64_t>(bits << unused) >> unused);
  }
}

// An integer must be whole and in range.
uint64_t Encode(DataType type, double value) {
  switch (type) {
    case DataType::kFloat16:
      return portable::ToFloat16()(static_cast<float>(value));
    case DataType::kBFloat16:
      return portable::ToBFloat16()(static_cast<float>(value));
    case DataType::kFloat32:
      return std::bit_cast<uint32_t>(static_cast<float>(value));
    case DataType::kFloat64:
      return std::bit_cast<uint64_t>(value);
    default:
      return IsSigned(type) ? static_cast<int64_t>(value) : static_cast<uint64_t>(value);
  }
}

// Calls `visit(element index, scale, zero point)` for each element of a quantised tensor.
template <typename Visit>
void ForEachQuantized(const TensorType& type, size_t count, Visit visit) {
  const auto& [scales, zero_points, axis] = type.quantization;
  size_t run = 1;
  for (int later = axis + 1; later < type.rank(); ++later) run *= type.dim(later);
  for (size_t i = 0; i < count; ++i) {
    const size_t channel = scales.size() == 1 ? 0 : i / run % scales.size();
    visit(i, double{scales[channel]}, zero_points[channel]);
  }
}

size_t ElementBytes(DataType type) {
  if (!IsReal(type)) Unsupported("{} values cannot be converted to or from real numbers", type);
  return BitsPerElement(type) / 8;
}

}  // namespace

bool IsFloat(DataType type) {
  return type == DataType::kFloat32 || type == DataType::kFloat64 || type == DataType::kFloat16 ||
         type == DataType::kBFloat16;
}

bool IsInteger(DataType type) {
  return IsSigned(type) || type == DataType::kUInt8 || type == DataType::kUInt16 ||
         type == DataType::kUInt32 || type == DataType::kUInt64;
}

bool IsReal(DataType type) { return IsFloat(type) || IsInteger(type) || type == DataType::kBool; }

bool IsQuantized(const TensorType& type) { return IsInteger(type.element) && type.quantized(); }

std::pair<double, double> RealRange(const TensorType& type) {
  const auto [low, high] = CodeRange(type.element);
  if (!IsQuantized(type)) return {low, high};
  return {type.scale() * (low - type.zero_point()), type.scale() * (high - type.zero_point())};
}

std::vector<double> RealValues(const Array& array) {
  const size_t size = ElementBytes(array.type.element);
  std::vector<double> values(array.bytes.size() / size);
  for (size_t i = 0; i < values.size(); ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, &array.bytes[i * size], size);
    values[i] = Decode(array.type.element, bits, size);
  }
  if (IsQuantized(array.type)) {
    ForEachQuantized(array.type, values.size(), [&](size_t i, double scale, int32_t zero_point) {
      values[i] = scale * (values[i] - zero_point);
    });
  }
  return values;
}

Array FromRealValues(const TensorType& type, std::vector<double> values) {
  const size_t size = ElementBytes(type.element);
  if (IsQuantized(type)) {
    ForEachQuantized(type, values.size(), [&](size_t i, double scale, int32_t zero_point) {
      values[i] = std::round(values[i] / scale) + zero_point;
    });
  }
  if (!IsFloat(type.element)) {
    const auto [low, high] = CodeRange(type.element);
    for (double& code : values)
      code = std::isnan(code) ? 0 : std::clamp(std::round(code), low, high);
  }
  Array array = {type, std::vector<std::byte>(values.size() * size)};
  for (size_t i = 0; i < values.size(); ++i) {
    const uint64_t bits = Encode(type.element, values[i]);
    std::memcpy(&array.bytes[i * size], &bits, size);
  }
  return array;
}

}  // namespace twite::io
