// MediaPipe's geometry: sampling an image at computed points, and the matrices that give them.
// A matrix is 4x4, and only its affine part in the plane is used.
#pragma once

#include <math.h>
#include <stdint.h>

#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

constexpr int32_t kTransformSize = 16;

struct PlanePoint {
  float x;
  float y;

  PlanePoint Transformed(const float* matrix) const {
    return {matrix[0] * x + matrix[1] * y + matrix[3], matrix[4] * x + matrix[5] * y + matrix[7]};
  }
  PlanePoint Rotated(float cosine, float sine) const {
    return {cosine * x - sine * y, sine * x + cosine * y};
  }
};

// Bilinear interpolation in one image, with zeros all around it.
struct ImageSampler {
  int32_t height;
  int32_t width;
  int32_t channels;

  int32_t size() const { return height * width * channels; }

  void Clear(float* pixel) const {
    for (int32_t i = 0; i < channels; ++i) pixel[i] = 0;
  }

  void Sample(const float* image, PlanePoint at, float* pixel) const {
    Clear(pixel);
    const bool near = at.x > -1 && at.y > -1 && at.x < static_cast<float>(width) &&
                      at.y < static_cast<float>(height);
    if (!near) return;
    const float left = floorf(at.x);
    const float top = floorf(at.y);
    for (int32_t corner = 0; corner < 4; ++corner) {
      const int32_t x = static_cast<int32_t>(left) + (corner & 1);
      const int32_t y = static_cast<int32_t>(top) + (corner >> 1);
      if (x < 0 || y < 0 || x >= width || y >= height) continue;
      const float weight = ((corner & 1) != 0 ? at.x - left : left + 1 - at.x) *
                           ((corner & 2) != 0 ? at.y - top : top + 1 - at.y);
      const float* source = image + (y * width + x) * channels;
      for (int32_t i = 0; i < channels; ++i) pixel[i] += weight * source[i];
    }
  }
};

// Samples each image at its own list of (x, y).
struct Resample {
  int32_t batch;
  int32_t points;
  ImageSampler sampler;

  void Run(const float* images, const float* warp, float* output) const {
    for (int32_t image = 0; image < batch; ++image, images += sampler.size()) {
      for (int32_t i = 0; i < points; ++i, warp += 2, output += sampler.channels) {
        sampler.Sample(images, {warp[0], warp[1]}, output);
      }
    }
  }
};

// The matrix maps the centre of each output pixel into the image. Nothing blends with the outside.
struct AffineWarp {
  int32_t batch;
  int32_t height;
  int32_t width;
  ImageSampler sampler;

  void Run(const float* images, const float* matrix, float* output) const {
    const auto right = static_cast<float>(sampler.width - 1);
    const auto bottom = static_cast<float>(sampler.height - 1);
    for (int32_t image = 0; image < batch; ++image, matrix += kTransformSize) {
      for (int32_t y = 0; y < height; ++y) {
        for (int32_t x = 0; x < width; ++x, output += sampler.channels) {
          const PlanePoint centre = {static_cast<float>(x) + 0.5F, static_cast<float>(y) + 0.5F};
          const PlanePoint mapped = centre.Transformed(matrix);
          const PlanePoint at = {mapped.x - 0.5F, mapped.y - 0.5F};
          if (at.x >= 0 && at.y >= 0 && at.x <= right && at.y <= bottom) {
            sampler.Sample(images + image * sampler.size(), at, output);
          } else {
            sampler.Clear(output);
          }
        }
      }
    }
  }
};

// A third coordinate is left as it is.
struct TransformLandmarks {
  int32_t batch;
  int32_t landmarks;
  int32_t dimensions;

  void Run(const float* input, const float* matrix, float* output) const {
    for (int32_t image = 0; image < batch; ++image, matrix += kTransformSize) {
      for (int32_t i = 0; i < landmarks; ++i, input += dimensions, output += dimensions) {
        const PlanePoint point = PlanePoint{input[0], input[1]}.Transformed(matrix);
        output[0] = point.x;
        output[1] = point.y;
        if (dimensions == 3) output[2] = input[2];
      }
    }
  }
};

// The matrix for an AffineWarp that crops around some (x, y, z) landmarks, turned so that the line
// between two of them is at `angle`.
struct CropAroundLandmarks {
  int32_t batch;
  int32_t landmarks;
  int32_t subset_size;
  int32_t left;
  int32_t right;
  float angle;
  PlanePoint margin;  // The crop over the landmarks' extent.
  PlanePoint output_size;

  void Run(const float* input, const int32_t* subset, float* matrix) const {
    for (int32_t image = 0; image < batch; ++image, matrix += kTransformSize) {
      const float* points = input + 3 * landmarks * image;
      const float turn = angle - atan2f(points[3 * right + 1] - points[3 * left + 1],
                                        points[3 * right] - points[3 * left]);
      const float cosine = cosf(turn);
      const float sine = sinf(turn);
      PlanePoint low = {INFINITY, INFINITY};
      PlanePoint high = {-INFINITY, -INFINITY};
      for (int32_t i = 0; i < subset_size; ++i) {
        const float* landmark = points + 3 * subset[i];
        const PlanePoint point = PlanePoint{landmark[0], landmark[1]}.Rotated(cosine, sine);
        low = {Min(low.x, point.x), Min(low.y, point.y)};
        high = {Max(high.x, point.x), Max(high.y, point.y)};
      }
      const PlanePoint crop = {margin.x * (high.x - low.x), margin.y * (high.y - low.y)};
      const PlanePoint corner = {(low.x + high.x - crop.x) / 2, (low.y + high.y - crop.y) / 2};
      for (int32_t i = 0; i < kTransformSize; ++i) matrix[i] = i % 5 == 0 ? 1.0F : 0.0F;
      SetColumn(matrix, PlanePoint{crop.x / output_size.x, 0}.Rotated(cosine, -sine));
      SetColumn(matrix + 1, PlanePoint{0, crop.y / output_size.y}.Rotated(cosine, -sine));
      SetColumn(matrix + 3, corner.Rotated(cosine, -sine));
    }
  }

  static void SetColumn(float* column, PlanePoint value) {
    column[0] = value.x;
    column[4] = value.y;
  }
};

}  // namespace portable
}  // namespace twite
