#include "kernels/simd/fft.h"

#include "kernels/simd/math/lanes.h"

namespace twite::simd {
namespace {

// Unlike Highway's vectors, the compiler's own mix with scalars, as the portable code needs.
using Lanes = float __attribute__((vector_size(kVectorBytes)));

// Each round rotates the bits of an element's position by one.
HWY_INLINE void Transpose(FloatVector (&tile)[kLanes]) {
  TWITE_UNROLL
  for (int span = 1; span < kLanes; span *= 2) {
    FloatVector mixed[kLanes];
    TWITE_UNROLL
    for (int i = 0; i < kLanes / 2; ++i) {
      mixed[i] = hn::ConcatEven(Floats(), tile[2 * i + 1], tile[2 * i]);
      mixed[i + kLanes / 2] = hn::ConcatOdd(Floats(), tile[2 * i + 1], tile[2 * i]);
    }
    TWITE_UNROLL
    for (int i = 0; i < kLanes; ++i) tile[i] = mixed[i];
  }
}

TWITE_FLATTEN void Real(const portable::RealFft& fft, const float* input, const float* twiddles,
                        float* output, void* scratch) {
  auto* const floats = static_cast<float*>(scratch);
  const int32_t count = fft.length + 2;
  const int32_t samples = Fewer(fft.input_length, fft.length);
  FloatVector tile[kLanes];
  for (int32_t first = 0; first < fft.length; first += kLanes) {
    const int32_t some = Fewer(samples - first, kLanes);
    TWITE_UNROLL
    for (ptrdiff_t row = 0; row < kLanes; ++row) {
      tile[row] = row < fft.rows && some > 0
                      ? LoadSome(Floats(), input + row * fft.input_length + first, some)
                      : Splat(0.0F);
    }
    if (some > 0) Transpose(tile);
    TWITE_UNROLL
    for (ptrdiff_t i = 0; i < kLanes; ++i)
      hn::Store(tile[i], Floats(), floats + (first + i) * kLanes);
  }
  portable::RealFftInPlace(static_cast<Lanes*>(scratch), fft.length, twiddles);
  for (int32_t first = 0; first < count; first += kLanes) {
    TWITE_UNROLL
    for (ptrdiff_t i = 0; i < kLanes; ++i)
      tile[i] = hn::Load(Floats(), floats + (first + i) * kLanes);
    Transpose(tile);
    TWITE_UNROLL
    for (ptrdiff_t row = 0; row < kLanes; ++row) {
      if (row >= fft.rows) break;
      StoreSome(tile[row], Floats(), output + row * count + first, Fewer(count - first, kLanes));
    }
  }
}

}  // namespace

template <>
const FftKernels& CompiledFor<FftKernels, kTargetIsa>() {
  static constexpr FftKernels kKernels = {kLanes, Real};
  return kKernels;
}

}  // namespace twite::simd
