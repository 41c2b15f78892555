// A tensor that owns its elements, and its elements as real numbers.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "twite/tensor.h"

namespace twite::io {

struct Array {
  TensorType type;
  std::vector<std::byte> bytes;      // Row-major and little-endian. Empty for strings.
  std::vector<std::string> strings;  // The elements, if they are strings.
};

bool IsFloat(DataType type);
bool IsInteger(DataType type);

// Whether RealValues and FromRealValues take the type: a float, an integer or bool.
bool IsReal(DataType type);

// Old converters leave a scale on some float tensors, where it means nothing.
bool IsQuantized(const TensorType& type);

// The lowest and highest real value of an integer tensor, by its first scale if it is quantised.
std::pair<double, double> RealRange(const TensorType& type);

// Dequantises, if the array is quantised.
std::vector<double> RealValues(const Array& array);

// Quantises, if `type` is quantised. Integers round to the nearest and saturate.
Array FromRealValues(const TensorType& type, std::vector<double> values);

}  // namespace twite::io
