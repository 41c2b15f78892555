#include "kernels/simd/dot/float_finish.h"
#include "kernels/simd/dot/tile_loop.h"

namespace twite::simd {
namespace {

struct FloatKernel {
  using Step = FloatStep;
  static constexpr int kHeaderRows = kFloatHeaderRows;

  template <bool kLanewise, int kVectors>
  static void Run(const TileJob& job) {
    Tiles<FloatKernel, kLanewise, kVectors>(job);
  }

  template <bool kLanewise, int kRows, int kVectors>
  static HWY_INLINE void Finish(const TileJob& job, ptrdiff_t first,
                                FloatVector (&sums)[kRows][kVectors]) {
    FinishFloats(job, first, sums);
  }
};

}  // namespace

template <>
const FloatKernels& CompiledFor<FloatKernels, kTargetIsa>() {
  static constexpr FloatKernels kKernels = {AllTiles<FloatKernel>()};
  return kKernels;
}

}  // namespace twite::simd
