// The TfLiteType of a C++ type.
#pragma once

#include <complex>
#include <string>

#include "tensorflow/lite/c/common.h"

namespace tflite {

template <typename T>
constexpr TfLiteType typeToTfLiteType() {
  return kTfLiteNoType;
}

#define TWITE_MATCH(Type, value)                  \
  template <>                                     \
  constexpr TfLiteType typeToTfLiteType<Type>() { \
    return value;                                 \
  }
TWITE_MATCH(bool, kTfLiteBool)
TWITE_MATCH(int8_t, kTfLiteInt8)
TWITE_MATCH(uint8_t, kTfLiteUInt8)
TWITE_MATCH(int16_t, kTfLiteInt16)
TWITE_MATCH(uint16_t, kTfLiteUInt16)
TWITE_MATCH(int32_t, kTfLiteInt32)
TWITE_MATCH(uint32_t, kTfLiteUInt32)
TWITE_MATCH(int64_t, kTfLiteInt64)
TWITE_MATCH(uint64_t, kTfLiteUInt64)
TWITE_MATCH(TfLiteFloat16, kTfLiteFloat16)
TWITE_MATCH(TfLiteBFloat16, kTfLiteBFloat16)
TWITE_MATCH(float, kTfLiteFloat32)
TWITE_MATCH(double, kTfLiteFloat64)
TWITE_MATCH(std::complex<float>, kTfLiteComplex64)
TWITE_MATCH(std::complex<double>, kTfLiteComplex128)
TWITE_MATCH(std::string, kTfLiteString)
#undef TWITE_MATCH

}  // namespace tflite
