#include "twite/tensor.h"

#include <array>

namespace twite {
namespace {

struct TypeFacts {
  std::string_view name;
  int bits;
};

constexpr std::array<TypeFacts, kDataTypeCount> kTypes = {{
    {"float32", 32}, {"float16", 16},      {"int32", 32},      {"uint8", 8},      {"int64", 64},
    {"string", 32},  {"bool", 8},          {"int16", 16},      {"complex64", 64}, {"int8", 8},
    {"float64", 64}, {"complex128", 128},  {"uint64", 64},     {"resource", 32},  {"variant", 32},
    {"uint32", 32},  {"uint16", 16},       {"int4", 4},        {"bfloat16", 16},  {"int2", 2},
    {"uint4", 4},    {"float8_e4m3fn", 8}, {"float8_e5m2", 8},
}};

}  // namespace

std::string_view Name(DataType type) { return kTypes[static_cast<size_t>(type)].name; }

int BitsPerElement(DataType type) { return kTypes[static_cast<size_t>(type)].bits; }

int64_t ElementCount(const Shape& shape) {
  uint64_t count = 1;  // Unsigned, as a shape that has not been checked yet may overflow.
  for (const int32_t extent : shape) count *= static_cast<uint64_t>(extent);
  return static_cast<int64_t>(count);
}

std::string ToString(const Shape& shape) {
  std::string text = "[";
  for (const int32_t extent : shape) {
    if (text.size() > 1) text += ',';
    text += extent == -1 ? "?" : std::to_string(extent);
  }
  return text + "]";
}

std::string ToString(const TensorType& type) {
  return std::string(Name(type.element)) + ToString(type.shape);
}

}  // namespace twite
