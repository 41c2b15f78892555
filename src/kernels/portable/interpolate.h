// Functions of one 16-bit value, by linear interpolation in a table. ops/math/tables.h makes the
// tables.
#pragma once

#include <stdint.h>

#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

// Any function, from 513 samples that span the codes evenly.
struct SampledFunction {
  using Entry = int16_t;
  enum { kEntries = 513 };

  int32_t operator()(int32_t code, const Entry* table) const {
    const Entry* below = table + 256 + (code >> 7);
    const auto rise = static_cast<int16_t>(below[1] - below[0]);
    return static_cast<int16_t>(below[0] + ((rise * (code & 127) + 64) >> 7));
  }
};

// Brings a code to units of 1 / (3 * 4096). The multiplier is below 2^15 and the shift below 32.
struct SigmoidInput {
  int32_t multiplier;
  int32_t shift;

  int32_t Apply(int32_t code) const {
    return (code * multiplier + static_cast<int32_t>((1U << shift) >> 1)) >> shift;
  }
};

// Entry i of the sigmoid table is 2^16 / (1 + e^(-i / 24)).
constexpr int32_t kSigmoidEntries = 256;

// The table at position / 2^bits, with `bits` more fraction bits; `beyond` past its end.
inline int32_t SigmoidAt(const uint16_t* table, int32_t position, int32_t bits, int32_t beyond) {
  const int32_t index = position >> bits;
  if (index >= kSigmoidEntries - 1) return beyond;
  const int32_t below = table[index];
  return (below << bits) + (position & ((1 << bits) - 1)) * (table[index + 1] - below);
}

// These two give 15 fraction bits.
struct Int16Logistic {
  using Entry = uint16_t;

  SigmoidInput input;

  int32_t operator()(int32_t code, const Entry* table) const {
    const int32_t x = input.Apply(code);
    const int32_t upper = SigmoidAt(table, x < 0 ? -x : x, 9, 0x7FFF << 10);
    return (x < 0 ? (1 << 25) - upper + 511 : upper + 512) >> 10;
  }
};

// tanh x = 2 logistic(2x) - 1.
struct Int16Tanh {
  using Entry = uint16_t;

  SigmoidInput input;

  int32_t operator()(int32_t code, const Entry* table) const {
    const int32_t x = input.Apply(code);
    const int32_t magnitude = SigmoidAt(table, x < 0 ? -x : x, 8, 0xFFFF << 8) - (1 << 23);
    return (x < 0 ? 127 - magnitude : magnitude + 128) >> 8;
  }
};

template <typename Function>
struct Interpolate {
  int32_t count;
  Function function;

  void Run(const int16_t* input, const typename Function::Entry* table, int16_t* output) const {
    for (int32_t i = 0; i < count; ++i) output[i] = static_cast<int16_t>(function(input[i], table));
  }
};

}  // namespace portable
}  // namespace twite
