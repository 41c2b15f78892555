#include "kernels/simd/dot/pair_tiles.h"

#include "kernels/simd/dot/multiply_pairs.h"
#include "kernels/simd/dot/tile_loop.h"

namespace twite::simd {
namespace {

struct PairKernel {
  using Step = PairStep;
  static constexpr int kHeaderRows = 1;

  template <bool kLanewise, int kVectors>
  static void Run(const TileJob& job) {
    Tiles<PairKernel, false, kVectors>(job);
  }

  template <bool kLanewise, int kRows, int kVectors>
  static HWY_INLINE void Finish(const TileJob& job, ptrdiff_t first,
                                IntVector (&sums)[kRows][kVectors]) {
    uint8_t* const output = job.output;
    TWITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      auto* const to = reinterpret_cast<int32_t*>(output + job.positions[first + row].output);
      TWITE_UNROLL
      for (int v = 0; v < kVectors; ++v) hn::Store(sums[row][v], Int32s(), to + v * kLanes);
    }
  }
};

}  // namespace

template <>
const PairKernels& CompiledFor<PairKernels, kTargetIsa>() {
  static constexpr PairKernels kKernels = {AllTiles<PairKernel>()};
  return kKernels;
}

}  // namespace twite::simd
