// Elementwise kernels on one contiguous run. Broadcasting, chaining and threads are the caller's.
#pragma once

#include <cstdint>

#include "kernels/portable/convert.h"
#include "kernels/portable/elementwise.h"
#include "kernels/portable/functions.h"
#include "kernels/portable/quantized.h"

namespace twite::simd {

// No set's vector is longer.
inline constexpr int32_t kMaxVectorBytes = 64;

struct MapSettings {
  const void* operation = nullptr;
  // 0 for a binary kernel's input that is one value, repeated over a vector.
  int32_t a_stride = 1;
  int32_t b_stride = 1;
  // 0x80 for an int8 operand that is stored as uint8.
  uint8_t a_flip = 0;
  uint8_t b_flip = 0;
  uint8_t output_flip = 0;
};

// A unary kernel ignores `b`. The output may be an input of its own size, but overlaps no other.
using MapFunction = void (*)(const MapSettings& settings, const void* a, const void* b,
                             void* output, int32_t count);

template <typename... Kernels>
struct KernelList {
  static constexpr int kCount = sizeof...(Kernels);
};

template <typename Operation>
using FloatUnary = portable::Unary<Operation, float>;
template <typename Operation>
using FloatBinary = portable::Binary<Operation, float>;

// The portable kernels that have a vector form, which takes the same operation struct. To add one,
// list it here and give its operation a Vectorize in vectorize.h.
using VectorizedKernels = KernelList<
    FloatBinary<portable::Clamped<portable::Add>>,
    FloatBinary<portable::Clamped<portable::Subtract>>,
    FloatBinary<portable::Clamped<portable::Multiply>>,
    FloatBinary<portable::Clamped<portable::Divide>>, FloatBinary<portable::SquaredDifference>,
    FloatBinary<portable::Maximum>, FloatBinary<portable::Minimum>, FloatBinary<portable::Prelu>,
    portable::Binary<portable::Compare, float, uint8_t>, FloatUnary<portable::Clip>,
    FloatUnary<portable::Negate>, FloatUnary<portable::Absolute>, FloatUnary<portable::Floor>,
    FloatUnary<portable::Ceiling>, FloatUnary<portable::RoundToEven>,
    FloatUnary<portable::SquareRoot>, FloatUnary<portable::InverseSquareRoot>,
    FloatUnary<portable::Exponential>, FloatUnary<portable::Logarithm>,
    FloatUnary<portable::Logistic>, FloatUnary<portable::Swish>, FloatUnary<portable::Tanh>,
    FloatUnary<portable::Elu>, FloatUnary<portable::HardSwish>, FloatUnary<portable::Gelu>,
    FloatUnary<portable::TanhGelu>,
    portable::Unary<portable::Magnitude, portable::Complex<float>, float>,
    portable::Unary<portable::Identity, uint8_t, float>,
    portable::Unary<portable::Identity, int16_t, float>,
    portable::Unary<portable::Identity, int32_t, float>,
    portable::Unary<portable::Identity, int32_t, int64_t>,
    portable::Unary<portable::Quantize, float, int8_t>,
    portable::Unary<portable::Quantize, float, int16_t>,
    portable::Unary<portable::Dequantize, int8_t, float>,
    portable::Unary<portable::Dequantize, int16_t, float>,
    portable::Unary<portable::Requantize, int8_t, int16_t>,
    portable::Unary<portable::Requantize, int16_t, int8_t>,
    portable::Unary<portable::Requantize, int16_t>,
    portable::Binary<portable::QuantizedAdd, int8_t>,
    portable::Binary<portable::QuantizedAdd, int16_t>,
    portable::Binary<portable::QuantizedMultiply, int8_t>,
    portable::Binary<portable::QuantizedMultiply, int16_t>,
    portable::Binary<portable::QuantizedSquaredDifference, int8_t>,
    portable::Binary<portable::QuantizedPrelu, int8_t>, portable::Binary<portable::Maximum, int8_t>,
    portable::Binary<portable::Minimum, int8_t>>;

// An 8-bit addition as one linear form of its codes, which are taken as uint8:
//
//   (a * a_weight + b * b_weight + bias) >> fraction_bits
//
// That is the exact result unless its fraction has no bit of `sure_bits`, which is rare. A vector
// with such a lane is done again with `exact`.
struct LinearAdd {
  portable::QuantizedAdd exact;
  int32_t a_weight;  // Each is below 2^22 in size.
  int32_t b_weight;
  int32_t bias;
  int32_t fraction_bits;
  int32_t sure_bits;
};

// A multiplier as the tiles rescale by it: a header of one lane, from Int8Kernels::write_scales.
struct TileScale {
  int32_t header[4];
};

// 8-bit products, on whole vectors of bytes.
struct ByteProduct {
  portable::QuantizedMultiply exact;  // With a shift of at most 8.
  TileScale scale;
};
struct ByteSquare {
  portable::QuantizedSquaredDifference exact;  // With 7 bits of headroom.
  TileScale a_scale;
  TileScale b_scale;
};

// Lays broadcast elements out as a run. It may write kMaxVectorBytes past the end.
using RepeatFunction = void (*)(const void* input, int32_t width, int32_t rows, void* output);

struct MapKernels {
  MapFunction vectorized[VectorizedKernels::kCount];
  MapFunction linear_add;       // The operation is a LinearAdd,
  MapFunction byte_product;     // a ByteProduct,
  MapFunction byte_square;      // a ByteSquare,
  MapFunction table;            // 256 bytes,
  MapFunction permuting_table;  // the same, for Isa::kZen5,
  MapFunction exclusive_or;     // or one byte. The last three ignore flips.

  // For runs of 1, with the kernel's operands.
  void (*select_bytes)(portable::Select<uint8_t> select, void* const* operands);
  void (*select_words)(portable::Select<uint32_t> select, void* const* operands);

  TileScale (*tile_scale)(portable::Multiplier multiplier);

  RepeatFunction repeat_row;  // `width` bytes, `rows` times.
  // Each of `rows` elements, `width` times. By the size of an element: 1, 2 or 4 bytes.
  RepeatFunction repeat_elements[3];
};

}  // namespace twite::simd
