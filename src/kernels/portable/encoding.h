// Reads real numbers from a tensor whose type is a parameter, for kernels that read too few of
// them to be worth compiling once for each type.
#pragma once

#include <stdint.h>

namespace twite {
namespace portable {

struct Encoding {
  int32_t element_size;  // 1 is int8, 2 is int16 and 4 is float.
  int32_t zero_point;
  float scale;

  float At(const uint8_t* tensor, int32_t index) const {
    if (element_size == 4) return reinterpret_cast<const float*>(tensor)[index];
    const int32_t code = element_size == 1 ? reinterpret_cast<const int8_t*>(tensor)[index]
                                           : reinterpret_cast<const int16_t*>(tensor)[index];
    return static_cast<float>(code - zero_point) * scale;
  }
};

}  // namespace portable
}  // namespace twite
