#include "io/resize.h"

#include <algorithm>
#include <cmath>

namespace twite::io {
namespace {

constexpr int kFractionBits = 22;

// The source pixels that one target pixel averages, along one axis.
struct Taps {
  int first = 0;
  std::vector<int32_t> weights;

  uint8_t Apply(const uint8_t* line, size_t stride) const {
    int32_t sum = 1 << (kFractionBits - 1);
    for (size_t i = 0; i < weights.size(); ++i) sum += weights[i] * line[(first + i) * stride];
    return std::min(sum >> kFractionBits, 255);
  }
};

// A triangle around the target pixel's centre, widened when shrinking so that no pixel is skipped.
Taps TapsFor(int target, int target_size, int source_size) {
  const double scale = static_cast<double>(source_size) / target_size;
  const double radius = std::max(scale, 1.0);
  const double centre = (target + 0.5) * scale;
  Taps taps = {.first = std::max(static_cast<int>(std::lround(centre - radius)), 0)};
  const int end = std::min(static_cast<int>(std::lround(centre + radius)), source_size);

  const auto height = [&](int x) { return std::max(1 - std::abs(x + 0.5 - centre) / radius, 0.0); };
  double total = 0;
  for (int x = taps.first; x < end; ++x) total += height(x);
  for (int x = taps.first; x < end; ++x) {
    const double weight = std::ldexp(height(x) / total, kFractionBits);
    taps.weights.push_back(static_cast<int32_t>(std::lround(weight)));
  }
  return taps;
}

}  // namespace

Image Resize(const Image& image, const Rectangle& region, int width, int height) {
  std::vector<Taps> columns(width);
  for (int x = 0; x < width; ++x) columns[x] = TapsFor(x, width, region.width());
  Image narrowed(width, region.height(), image.channels);
  uint8_t* target = narrowed.pixels.data();
  for (int y = region.top; y < region.bottom; ++y) {
    const uint8_t* row = &image.pixels[image.Offset(region.left, y)];
    for (const Taps& taps : columns) {
      for (int c = 0; c < image.channels; ++c) *target++ = taps.Apply(row + c, image.channels);
    }
  }

  Image result(width, height, image.channels);
  const size_t row_bytes = result.Offset(0, 1);
  target = result.pixels.data();
  for (int y = 0; y < height; ++y) {
    const Taps taps = TapsFor(y, height, region.height());
    for (size_t i = 0; i < row_bytes; ++i) *target++ = taps.Apply(&narrowed.pixels[i], row_bytes);
  }
  return result;
}

}  // namespace twite::io
