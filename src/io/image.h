// Image files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace twite::io {

// A 200-megapixel photograph fits.
inline constexpr int64_t kMaxImagePixels = int64_t{1} << 28;

// 8-bit grey, RGB or RGBA pixels, top row first.
struct Image {
  Image() = default;
  Image(int width, int height, int channels)
      : width(width), height(height), channels(channels), pixels(Offset(0, height)) {}

  size_t Offset(int x, int y) const { return (static_cast<size_t>(y) * width + x) * channels; }

  int width = 0;
  int height = 0;
  int channels = 0;
  std::vector<uint8_t> pixels;
};

// Decodes PNG, JPEG, BMP, GIF or PNM to 1, 3 or 4 channels, upright by its rotation tag. Grey and
// RGB ignore transparency, as Pillow's `convert` does. Fails with kIoError.
Image DecodeImage(std::string_view file, int channels);

Image ToRgb(const Image& image);

// `extension` is ".png", ".jpg", ".jpeg" or ".bmp"; any other fails with kInvalidArgument.
std::string EncodeImage(const Image& image, std::string_view extension);

}  // namespace twite::io
