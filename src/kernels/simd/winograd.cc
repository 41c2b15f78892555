#include "kernels/simd/winograd.h"

#include "kernels/simd/dot/float_finish.h"

namespace twite::simd {
namespace {

constexpr float kNear = kWinogradNear;
constexpr float kFar = kWinogradFar;

HWY_INLINE FloatVector Times(float factor, FloatVector x, FloatVector plus) {
  return hn::MulAdd(hn::Set(Floats(), factor), x, plus);
}

// Or the compiler keeps an offset for each plane, and spills them.
template <typename Byte>
HWY_INLINE void KeepStepping(Byte*& pointer) {
  asm("" : "+r"(pointer));
}

// Multiplies by the polynomials that vanish at all points but one.
HWY_INLINE void Evaluate(FloatVector (&x)[4]) {
  const FloatVector sum = hn::Add(x[2], x[1]);
  const FloatVector difference = hn::Sub(x[2], x[1]);
  x[0] = hn::Sub(x[2], x[0]);
  x[3] = hn::Sub(x[3], x[1]);
  x[1] = sum;
  x[2] = difference;
}

HWY_INLINE void Evaluate(FloatVector (&x)[6]) {
  constexpr float kNear2 = kNear * kNear;
  constexpr float kFar2 = kFar * kFar;
  const FloatVector near_even = Times(-kFar2, x[2], x[4]);
  const FloatVector near_odd = Times(-kFar2, x[1], x[3]);
  const FloatVector far_even = Times(-kNear2, x[2], x[4]);
  const FloatVector far_odd = Times(-kNear2, x[1], x[3]);
  x[0] = Times(kNear2 * kFar2, x[0], Times(-kNear2 - kFar2, x[2], x[4]));
  x[5] = Times(kNear2 * kFar2, x[1], Times(-kNear2 - kFar2, x[3], x[5]));
  x[1] = Times(kNear, near_odd, near_even);
  x[2] = Times(-kNear, near_odd, near_even);
  x[3] = Times(kFar, far_odd, far_even);
  x[4] = Times(-kFar, far_odd, far_even);
}

// Output i is the sum of the products, each times its point to the power i. The outputs replace the
// first of them.
template <int kOutputs, int kPoints>
HWY_INLINE void Interpolate(FloatVector (&x)[kPoints]) {
  const FloatVector near[2] = {hn::Add(x[1], x[2]), hn::Sub(x[1], x[2])};
  if constexpr (kPoints == 4) {
    x[0] = hn::Add(x[0], near[0]);
    x[1] = hn::Add(x[3], near[1]);
  } else {
    const FloatVector far[2] = {hn::Add(x[3], x[4]), hn::Sub(x[3], x[4])};
    x[0] = hn::Add(hn::Add(x[0], near[0]), far[0]);
    float near_power = kNear;
    float far_power = kFar;
    TWITE_UNROLL
    for (int i = 1; i < kOutputs; ++i, near_power *= kNear, far_power *= kFar) {
      const FloatVector part = i == kOutputs - 1
                                   ? Times(far_power, far[i % 2], x[5])
                                   : hn::Mul(hn::Set(Floats(), far_power), far[i % 2]);
      x[i] = Times(near_power, near[i % 2], part);
    }
  }
}

// Where each of a patch's pixels lies in an image, which has fewer than 2^30 bytes.
template <int kSide>
class Pixels {
 public:
  HWY_INLINE Pixels(const WinogradJob& job, Corner corner, int32_t height, int32_t width) {
    Locate(corner.row, job.rows.dilation, height, width * job.pixel_bytes, rows_);
    Locate(corner.column, job.columns.dilation, width, job.pixel_bytes, columns_);
  }

  // Negative outside the image.
  HWY_INLINE ptrdiff_t operator()(int row, int column) const {
    return rows_[row] + columns_[column];
  }

 private:
  static HWY_INLINE void Locate(ptrdiff_t at, ptrdiff_t step, size_t extent, ptrdiff_t pitch,
                                ptrdiff_t (&offsets)[kSide]) {
    TWITE_UNROLL
    for (int i = 0; i < kSide; ++i, at += step) {
      offsets[i] = static_cast<size_t>(at) < extent ? at * pitch : INT32_MIN;
    }
  }

  ptrdiff_t rows_[kSide];
  ptrdiff_t columns_[kSide];
};

template <int kPoints, bool kWhole>
HWY_INLINE void VectorToPlanes(const Pixels<kPoints>& pixels, const uint8_t* image,
                               const uint8_t* zeros, int bytes, uint8_t* plane,
                               ptrdiff_t plane_pitch) {
  FloatVector half[kPoints][kPoints];
  TWITE_UNROLL
  for (int i = 0; i < kPoints; ++i) {
    FloatVector row[kPoints];
    TWITE_UNROLL
    for (int j = 0; j < kPoints; ++j) {
      const uint8_t* const pixel = pixels(i, j) < 0 ? zeros : image + pixels(i, j);
      row[j] = kWhole ? FloatStep::LoadSum(pixel) : LoadFloats(pixel, bytes);
    }
    Evaluate(row);
    TWITE_UNROLL
    for (int j = 0; j < kPoints; ++j) half[j][i] = row[j];
  }
  TWITE_UNROLL
  for (int j = 0; j < kPoints; ++j) {
    FloatVector column[kPoints];
    TWITE_UNROLL
    for (int i = 0; i < kPoints; ++i) column[i] = half[j][i];
    Evaluate(column);
    TWITE_UNROLL
    for (int i = 0; i < kPoints; ++i, plane += plane_pitch) {
      hn::Store(column[i], Floats(), reinterpret_cast<float*>(plane));
      KeepStepping(plane);
    }
  }
}

template <int kPoints>
void ToPlanes(const WinogradJob& given, const uint8_t* image) {
  alignas(kVectorBytes) static constexpr uint8_t kZeros[kVectorBytes] = {};
  const WinogradJob job = given;
  for (ptrdiff_t patch = 0; patch < job.patch_count; ++patch) {
    const auto [row, column] = job.patches[patch];
    const Pixels<kPoints> pixels(job, {row - job.rows.pad, column - job.columns.pad},
                                 job.rows.input, job.columns.input);
    uint8_t* const planes = job.planes + patch * job.patch_pitch;
    int32_t at = 0;
    for (; job.bytes - at >= kVectorBytes; at += kVectorBytes) {
      VectorToPlanes<kPoints, true>(pixels, image + at, kZeros, kVectorBytes, planes + at,
                                    job.plane_pitch);
    }
    if (at < job.bytes) {
      VectorToPlanes<kPoints, false>(pixels, image + at, kZeros, job.bytes - at, planes + at,
                                     job.plane_pitch);
    }
  }
}

template <int kOutputs, int kPoints>
HWY_INLINE void VectorFromPlanes(const uint8_t* plane, ptrdiff_t plane_pitch,
                                 const Pixels<kOutputs>& pixels, ptrdiff_t at, int bytes,
                                 const WinogradOutput& output) {
  FloatVector half[kOutputs][kPoints];
  TWITE_UNROLL
  for (int j = 0; j < kPoints; ++j) {
    FloatVector column[kPoints];
    TWITE_UNROLL
    for (int i = 0; i < kPoints; ++i, plane += plane_pitch) {
      column[i] = FloatStep::LoadSum(plane);
      KeepStepping(plane);
    }
    Interpolate<kOutputs>(column);
    TWITE_UNROLL
    for (int i = 0; i < kOutputs; ++i) half[i][j] = column[i];
  }
  const FloatVector bias = hn::LoadU(Floats(), output.bias + at / kWordBytes);
  TWITE_UNROLL
  for (int i = 0; i < kOutputs; ++i) {
    Interpolate<kOutputs>(half[i]);
    FloatVector sums[kOutputs][1];
    TWITE_UNROLL
    for (int j = 0; j < kOutputs; ++j) {
      sums[j][0] = hn::Add(half[i][j], bias);
      if (output.residual != nullptr && pixels(i, j) >= 0) {
        sums[j][0] = hn::Add(sums[j][0], LoadFloats(output.residual + pixels(i, j) + at, bytes));
      }
    }
    Activate(output.finish, at / kWordBytes, sums);
    TWITE_UNROLL
    for (int j = 0; j < kOutputs; ++j) {
      if (pixels(i, j) < 0) break;
      StoreVector(hn::BitCast(Bytes(), sums[j][0]), output.image + pixels(i, j) + at, bytes);
    }
  }
}

template <int kOutputs, int kPoints>
void FromPlanes(const WinogradJob& given, const WinogradOutput& given_output) {
  const WinogradJob job = given;
  const WinogradOutput output = given_output;
  for (ptrdiff_t patch = 0; patch < job.patch_count; ++patch) {
    const Pixels<kOutputs> pixels(job, job.patches[patch], job.rows.output, job.columns.output);
    for (int32_t at = 0; at < job.bytes; at += kVectorBytes) {
      VectorFromPlanes<kOutputs, kPoints>(job.planes + patch * job.patch_pitch + at,
                                          job.plane_pitch, pixels, at,
                                          HWY_MIN(job.bytes - at, kVectorBytes), output);
    }
  }
}

template <int kTaps, int kPoints>
constexpr WinogradForm Form() {
  constexpr int kOutputs = kPoints - kTaps + 1;
  return {kTaps, kOutputs, kPoints, ToPlanes<kPoints>, FromPlanes<kOutputs, kPoints>};
}

}  // namespace

template <>
const WinogradKernels& CompiledFor<WinogradKernels, kTargetIsa>() {
  static constexpr WinogradKernels kKernels = {{Form<3, 4>(), Form<3, 6>(), Form<5, 6>()}};
  return kKernels;
}

}  // namespace twite::simd
