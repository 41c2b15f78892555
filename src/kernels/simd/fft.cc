#include "kernels/simd/fft.h"

#include "kernels/simd/target.h"

namespace twite::simd {
namespace {

constexpr int kLanes = hn::MaxLanes(hn::ScalableTag<float>());

// Unlike Highway's vectors, the compiler's own mix with scalars, as the portable code needs.
using Lanes = float __attribute__((vector_size(kLanes * sizeof(float))));

TWITE_FLATTEN void Real(const portable::RealFft& fft, const float* input, const float* twiddles,
                        float* output, void* scratch) {
  auto* const vectors = static_cast<Lanes*>(scratch);
  auto* const floats = static_cast<float*>(scratch);
  const ptrdiff_t count = fft.length + 2;
  const ptrdiff_t samples = HWY_MIN(fft.input_length, fft.length);
  for (ptrdiff_t i = fft.rows < kLanes ? 0 : samples; i < count; ++i) vectors[i] = Lanes{};
  for (int32_t row = 0; row < fft.rows; ++row, input += fft.input_length) {
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < samples; ++i) floats[i * kLanes + row] = input[i];
  }
  portable::RealFftInPlace(vectors, fft.length, twiddles);
  for (int32_t row = 0; row < fft.rows; ++row, output += count) {
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < count; ++i) output[i] = floats[i * kLanes + row];
  }
}

}  // namespace

template <>
const FftKernels& CompiledFor<FftKernels, kTargetIsa>() {
  static constexpr FftKernels kKernels = {kLanes, Real};
  return kKernels;
}

}  // namespace twite::simd
