// Other ways to read a convolution's shape, which give the same bytes and suit the tiles better.
#pragma once

#include <cstdint>

#include "graph/conv.h"
#include "kernels/simd/dot/tiles.h"

namespace twite::cpu {

using graph::IsDepthwise;
using graph::IsPadded;

// The same convolution with its long axis as rows, which are what gets split into bands: a 1x1
// convolution becomes one column of all its pixels, and a single row becomes a single column.
portable::ConvShape AlongRows(portable::ConvShape shape);

// Whether the tiles' 32-bit offsets reach across it, and its padding is in proportion to its data.
bool FitsTiles(const portable::ConvShape& shape);

// With few channels most lanes would idle, so `factor` neighbouring output pixels count as one
// pixel of `factor` times the channels. A dense int8 filter grows to cover them all, with zeros.
struct Widening {
  portable::ConvShape original;  // Perhaps with a 1x1 convolution's column folded into rows.
  portable::ConvShape shape;
  int32_t factor = 1;
};

// The cheapest widening; it does not depend on the number of threads. Unless `keep_rows` is set, it
// starts from AlongRows.
Widening Widen(const portable::ConvShape& shape, bool keep_rows, int element_size, int lanes);

// How many of a filter's elements at a time meet neighbouring elements of the image.
int32_t UnbrokenRun(const portable::ConvShape& shape);

// The cheapest tiles for a dense float layer, whatever the size of its image.
simd::SplitTiles ChooseSplit(const portable::ConvShape& shape, const simd::FloatKernels& kernels);

}  // namespace twite::cpu
