#include "backends/cpu/conv/geometry.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/math.h"

namespace twite::cpu {
namespace {

using portable::ConvShape;
using portable::Window;

Window Identity(int32_t extent) { return {extent, extent, 1, 1, 1, 0}; }

std::optional<Widening> WidenBy(ConvShape shape, bool keep_rows, int32_t factor) {
  if (!keep_rows && shape.pointwise() && shape.columns.input == 1 &&
      shape.rows.input % factor == 0) {
    shape.rows = Identity(shape.rows.input / factor);
    shape.columns = Identity(factor);
  }
  const Window& columns = shape.columns;
  const bool depthwise = IsDepthwise(shape);
  if (columns.output % factor != 0 || columns.taps > 1024 || columns.stride > 1024) return {};
  if (depthwise ? columns.stride != 1 : shape.groups != 1 || columns.dilation != 1) return {};
  ConvShape wide = shape;
  if (!depthwise) wide.columns.taps += (factor - 1) * columns.stride;
  wide.columns.stride *= factor;
  wide.columns.output /= factor;
  wide.output_channels *= factor;
  return Widening{shape, wide, factor};
}

// Of a dense int8 layer, in multiplies for each original pixel.
double Cost(const Widening& widening, int lanes) {
  constexpr double kFinishCost = 4;
  const ConvShape& shape = widening.shape;
  const int32_t vectors = DivideRoundingUp(shape.output_channels, lanes);
  const int64_t row_bytes = int64_t{shape.columns.taps} * shape.depth();
  const auto words =
      static_cast<double>(shape.rows.taps * DivideRoundingUp(row_bytes, simd::kWordBytes));
  // A block of one vector loads as often as it multiplies, and stores in quarters.
  const double narrowness = vectors == 1 ? 1.15 : 1;
  return vectors * (words + kFinishCost) * narrowness / widening.factor;
}

// In multiplies for each pixel.
double Cost(const ConvShape& shape, const simd::SplitTiles& split) {
  const auto& [ways, tiles] = split;
  const int32_t run = shape.depth() % ways == 0 ? shape.depth() : UnbrokenRun(shape);
  if (run < ways) return INFINITY;
  const double words = static_cast<double>(shape.filter_size()) / run * DivideRoundingUp(run, ways);
  const int64_t vectors =
      DivideRoundingUp(int64_t{shape.output_channels} / shape.groups * ways, tiles.lanes);
  // A block of one vector waits for its loads, the more so if they cross cache lines.
  const double loads = ways == tiles.lanes && shape.depth() % ways != 0 ? 2.2 : 1.25;
  double gathering = 0;
  for (int64_t left = vectors, way = 1; way < ways; way *= 2) {
    left = DivideRoundingUp<int64_t>(left, 2);
    gathering += 2.0 * static_cast<double>(left);
  }
  return words * std::max(static_cast<double>(vectors), loads) + gathering;
}

}  // namespace

ConvShape AlongRows(ConvShape shape) {
  if (shape.pointwise()) {
    shape.rows = Identity(shape.output_pixels());
    shape.columns = Identity(1);
    shape.batch = 1;
  } else if (ConvShape::IsIdentity(shape.rows) && shape.rows.input == 1) {
    shape.rows = shape.columns;
    shape.columns = Identity(1);
  }
  return shape;
}

bool FitsTiles(const ConvShape& shape) {
  if (shape.filter_size() == 0) return false;
  if (shape.output_pixels() == 0 || shape.rows.input == 0 || shape.columns.input == 0) return false;
  const auto padded = [](const Window& window) {
    // Depthwise planes may reach four rows past the last window.
    return std::max<double>(window.input, window.Span(window.output)) + window.stride +
           4.0 * window.dilation;
  };
  constexpr double kWordsInReach = 1 << 28;
  const double channels = std::max(shape.input_channels, shape.output_channels);
  const double area = padded(shape.rows) * padded(shape.columns);
  const double real_area = static_cast<double>(shape.rows.input) * shape.columns.input;
  const double image_area =
      std::max<double>(shape.rows.Span(shape.rows.output), shape.rows.input) *
      std::max<double>(shape.columns.Span(shape.columns.output), shape.columns.input);
  return image_area * channels < kWordsInReach && area < kWordsInReach &&
         image_area < 64 * real_area + 65536;
}

Widening Widen(const ConvShape& given, bool keep_rows, int element_size, int lanes) {
  const ConvShape shape = keep_rows ? given : AlongRows(given);
  Widening best = {shape, shape};
  if (shape.output_channels > 2 * lanes) return best;
  // A wider float filter's zeros would spread an infinity or NaN to the neighbouring pixels.
  if (element_size > 1 && !IsDepthwise(shape)) return best;
  for (int32_t factor = 2; factor * shape.output_channels <= simd::kMaxTileVectors * lanes;
       ++factor) {
    const std::optional<Widening> wide = WidenBy(shape, keep_rows, factor);
    if (!wide) continue;
    if (IsDepthwise(shape)) {
      // No work is added, so fill the vectors; bytes also gain from whole-vector stores.
      const auto idle = [&](const Widening& w) {
        return static_cast<double>(RoundUp(w.shape.output_channels, lanes)) / w.factor;
      };
      if (idle(*wide) < idle(best) || (element_size == 1 && idle(*wide) == idle(best)))
        best = *wide;
    } else if (Cost(*wide, lanes) < Cost(best, lanes)) {
      best = *wide;
    }
  }
  return best;
}

int32_t UnbrokenRun(const ConvShape& shape) {
  if (shape.groups != 1 || (shape.columns.dilation != 1 && shape.columns.taps > 1))
    return shape.depth();
  const bool one_column = ConvShape::IsIdentity(shape.columns) && shape.columns.input == 1;
  return one_column && shape.rows.dilation == 1 ? shape.filter_size()
                                                : shape.columns.taps * shape.depth();
}

simd::SplitTiles ChooseSplit(const ConvShape& shape, const simd::FloatKernels& kernels) {
  simd::SplitTiles best = {1, kernels.tiles};
  if (IsDepthwise(shape) || shape.output_channels / shape.groups > 3 * kernels.tiles.lanes)
    return best;
  for (const simd::SplitTiles& split : kernels.split) {
    if (Cost(shape, split) < Cost(shape, best)) best = split;
  }
  return best;
}

}  // namespace twite::cpu
