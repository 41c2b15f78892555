// Any function of one 8-bit value.
#pragma once

#include <stdint.h>

namespace twite {
namespace portable {

// The table has 256 entries, indexed by the input's bits whatever its signedness.
struct Table {
  int32_t count;

  void Run(const uint8_t* input, const uint8_t* table, uint8_t* output) const {
    for (int32_t i = 0; i < count; ++i) output[i] = table[input[i]];
  }
};

}  // namespace portable
}  // namespace twite
