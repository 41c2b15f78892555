// The two innermost loops of a strided copy, and the innermost of a gather.
#pragma once

#include <cstddef>
#include <cstdint>

namespace twite::simd {

// Moves rows x columns runs of `bytes` each. Strides are in bytes.
struct MovePlane {
  struct Loop {
    ptrdiff_t extent;
    ptrdiff_t input_stride;
    ptrdiff_t output_stride;
  };

  Loop rows;
  Loop columns;
  size_t bytes;
};

using MoveKernel = void (*)(const MovePlane& plane, const uint8_t* input, uint8_t* output);

// Moves the runs with these indices, so that they follow one another.
using PickKernel = void (*)(const uint8_t* input, const int32_t* picks, int32_t count, size_t bytes,
                            uint8_t* output);

// The side of a transposed tile, in bytes.
inline constexpr ptrdiff_t kTileBytes = 16;
inline constexpr ptrdiff_t kMinPixels = 64;

struct MoveKernels {
  // For any plane with runs of this size.
  MoveKernel (*runs)(size_t bytes);
  // For runs of 1, 2, 4 or 8 bytes that are neighbours down a column of the input and along a row
  // of the output. Both extents must be at least a tile's.
  MoveKernel (*transpose)(size_t bytes);
  // For runs of 1 or 4 bytes, 2 to 4 rows that are channels, and at least kMinPixels columns. On
  // one side a row's runs are neighbours, and on the other all runs are, pixel after pixel.
  MoveKernel (*to_pixels)(size_t bytes, ptrdiff_t channels);
  MoveKernel (*to_planes)(size_t bytes, ptrdiff_t channels);
  // For runs of 4 bytes that are neighbours along a row on one side, and 8 bytes apart on the
  // other.
  MoveKernel from_alternate_words;
  MoveKernel to_alternate_words;
  PickKernel (*picks)(size_t bytes);
  // Whether every index is from 0 up to `limit`, which is positive.
  bool (*all_below)(const int32_t* indices, int32_t count, int32_t limit);
};

}  // namespace twite::simd
