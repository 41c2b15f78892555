// Winograd's convolution, for layers at stride 1: the transforms on either side of the tiles.
//
// A patch of the image, read as a polynomial along each axis, is evaluated at a few points. There a
// convolution is one product for each point, which over all channels is a matrix product. With six
// points a 3x3 filter makes 4x4 outputs from 36 products in place of 144.
//
// For 8-bit layers it is exact. Patches and filters are evaluated as int16, without the divisions,
// and sums wrap; so what comes out is 576 times each sum, modulo 2^32. As 576 is 64 times an odd
// number, that gives back the sum's low 26 bits.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/portable/window.h"
#include "kernels/simd/dot/hybrid.h"

namespace twite::simd {

// What the integer forms need: weights, less their zero point, of at most this magnitude,
inline constexpr int32_t kWinogradMaxWeight = INT16_MAX / 144;
// and sums over raw codes that are below this in magnitude.
inline constexpr int32_t kWinogradSumLimit = 1 << 25;

// Of a patch's first output. Its others are a dilation apart.
struct Corner {
  int32_t row;
  int32_t column;
};

// Between the transforms and the tiles, data lies in a plane for each point. A plane holds the
// channels of each patch.
struct WinogradPlanes {
  portable::Window rows;
  portable::Window columns;
  const Corner* patches;
  int32_t patch_count;
  int32_t pixel_bytes;  // Of the image.
  int32_t bytes;        // How much of each pixel to transform.
  uint8_t* planes;
  ptrdiff_t plane_pitch;
  int32_t patch_pitch;  // Whole vectors.
};

struct WinogradInput {
  const uint8_t* image;
  uint8_t flip;  // What makes codes the kind that Int8Kernels take.
  uint8_t fill;  // The padding, before the flip.
};

// The pointers start at a block's first channel.
struct WinogradOutput {
  uint8_t* image;
  const uint8_t* residual;  // Floats. May be null.
  const uint8_t* header;    // The block's, as the direct tiles would take it.
  int32_t row_bytes;        // Of the header.
  FloatFinish real;
  Int8Finish int8;
  bool relu;  // Whether the header is for Int8Kernels::relu_tiles.
  Grid grid;  // Of a hybrid layer's input.
};

// From a block's weights, as the direct tiles would take them, to a block with a header of zeros
// for each point of one column. It may read and write up to a vector past the ends.
struct WinogradFilters {
  const uint8_t* weights;
  int32_t words;  // Of each tap.
  int32_t row_bytes;
  int32_t zero_point;
  int32_t column;
  uint8_t* matrices;
};

struct WinogradForm {
  int32_t taps;  // Along each axis, as are the next two.
  int32_t outputs;
  int32_t points;
  int32_t input_size;  // In bytes; also of a weight.
  int32_t point_size;
  int32_t output_size;
  int32_t header_rows;
  void (*to_planes)(const WinogradPlanes& job, WinogradInput input);
  void (*to_matrices)(const WinogradFilters& job);
  void (*from_planes)(const WinogradPlanes& job, const WinogradOutput& output);
};

// The float forms multiply with FloatKernels, and the others with PairKernels.
struct WinogradKernels {
  WinogradForm real[3];
  WinogradForm int8;
  WinogradForm hybrid;
};

}  // namespace twite::simd
