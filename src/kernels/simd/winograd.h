// Winograd's convolution, for float layers at stride 1: the transforms on either side of the tiles.
//
// A patch of the image, read as a polynomial along each axis, is evaluated at a few points. There a
// convolution is one product for each point, which over all channels is a matrix product. With six
// points a 3x3 filter makes 4x4 outputs from 36 products in place of 144.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/portable/window.h"
#include "kernels/simd/dot/tiles.h"

namespace twite::simd {

// The points are 0, these with both signs, and infinity. They lose about a tenth as much precision
// as the usual 1 and 2. Four points take 1 in their place.
inline constexpr float kWinogradNear = 0.625F;
inline constexpr float kWinogradFar = 1.5F;

// Of a patch's first output. Its others are a dilation apart.
struct Corner {
  int32_t row;
  int32_t column;
};

// Between the transforms and the tiles, data lies in a plane for each point. A plane holds the
// channels of each patch.
struct WinogradJob {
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

// All four start at the job's first channel.
struct WinogradOutput {
  uint8_t* image;
  const uint8_t* residual;  // May be null.
  const float* bias;        // In whole vectors.
  FloatFinish finish;
};

struct WinogradForm {
  int32_t taps;  // Along each axis, as are the next two.
  int32_t outputs;
  int32_t points;
  void (*to_planes)(const WinogradJob& job, const uint8_t* image);
  void (*from_planes)(const WinogradJob& job, const WinogradOutput& output);
};

struct WinogradKernels {
  WinogradForm forms[3];
};

}  // namespace twite::simd
