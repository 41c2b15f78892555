#include "kernels/simd/halves.h"

#include "kernels/simd/target.h"

namespace twite::simd {
namespace {

void Widen(const uint16_t* halves, size_t count, float* reals) {
  const hn::ScalableTag<float> wide;
  const hn::Rebind<hwy::float16_t, decltype(wide)> narrow;
  const hn::Rebind<uint16_t, decltype(wide)> bits;
  for (size_t i = 0; i < count; i += hn::Lanes(wide)) {
    const auto loaded = hn::BitCast(narrow, hn::LoadU(bits, halves + i));
    hn::StoreU(hn::PromoteTo(wide, loaded), wide, reals + i);
  }
}

}  // namespace

template <>
const HalfKernels& CompiledFor<HalfKernels, kTargetIsa>() {
  static constexpr HalfKernels kKernels = {Widen};
  return kKernels;
}

}  // namespace twite::simd
