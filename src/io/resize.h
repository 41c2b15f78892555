// Cropping and resizing images.
#pragma once

#include "io/image.h"

namespace twite::io {

// In pixels. The right and bottom edges are just outside it.
struct Rectangle {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  int width() const { return right - left; }
  int height() const { return bottom - top; }
};

// Scales `region`, which must lie within the image, to the given size with an antialiased bilinear
// filter, width first. Each pass equals Pillow's to the bit, so that a model scores here as it did
// in the script that evaluated it; other libraries' filters differ at the edges and in rounding.
Image Resize(const Image& image, const Rectangle& region, int width, int height);

}  // namespace twite::io
