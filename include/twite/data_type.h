// The types of tensor elements. Freestanding, as kernels for firmware use them too.
#pragma once

#include <stdint.h>

namespace twite {

// Numbered as in the .tflite file.
enum class DataType : uint8_t {
  kFloat32,
  kFloat16,
  kInt32,
  kUInt8,
  kInt64,
  kString,
  kBool,
  kInt16,
  kComplex64,
  kInt8,
  kFloat64,
  kComplex128,
  kUInt64,
  kResource,
  kVariant,
  kUInt32,
  kUInt16,
  kInt4,
  kBFloat16,
  kInt2,
  kUInt4,
  kFloat8E4M3FN,
  kFloat8E5M2,
};

}  // namespace twite
