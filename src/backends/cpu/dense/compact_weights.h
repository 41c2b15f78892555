// Finding out how few bits a layer's weights need, and storing them so. Nothing is ever rounded.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "graph/lazy_bytes.h"
#include "kernels/simd/dot/few_rows.h"

namespace twite::cpu {

// The smallest format for float weights with `depth` in each channel. Many were float16 or int8 in
// the file.
simd::WeightFormat SmallestRealFormat(const graph::LazyBytes& weights, int32_t depth);

// Whether int8 weights are all from -8 to 7.
bool FitsNibbles(const graph::LazyBytes& weights);

// It wraps.
int32_t SumOf(std::span<const int8_t> weights);

// These take weights that fit the format.

void ToFloat16(std::span<const float> weights, uint16_t* halves);

// For one channel. It gives the scale.
float ToScaledInt8(std::span<const float> weights, int8_t* codes);

// Eight weights: the first four in the bytes' low halves, and the rest in the high ones.
inline uint32_t ToNibbles(const int8_t* weights) {
  uint32_t pair[2];
  std::memcpy(pair, weights, sizeof(pair));
  return (pair[0] & 0x0f0f0f0f) | (pair[1] << 4 & 0xf0f0f0f0);
}

}  // namespace twite::cpu
