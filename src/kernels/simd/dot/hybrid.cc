#include "kernels/simd/dot/hybrid.h"

#include "kernels/simd/dot/float_finish.h"
#include "kernels/simd/dot/partial.h"
#include "kernels/simd/dot/requantize.h"
#include "kernels/simd/dot/tile_loop.h"

namespace twite::simd {
namespace {

constexpr int32_t kCodeOffset = hwy::IsSigned<hn::TFromD<Codes>>() ? 0 : 128;

struct HybridKernel {
  using Step = Int8Step;
  static constexpr int kHeaderRows = kHybridHeaderRows;

  template <bool kLanewise, int kVectors>
  static void Run(const TileJob& job) {
    Tiles<HybridKernel, false, kVectors>(job);
  }

  // The same operations as portable::HybridConv's, in the same order.
  template <bool kLanewise, int kRows, int kVectors>
  static HWY_INLINE void Finish(const TileJob& tile_job, ptrdiff_t first,
                                IntVector (&sums)[kRows][kVectors]) {
    const auto& job = static_cast<const HybridJob&>(tile_job);
    FloatVector reals[kRows][kVectors];
    TWITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const Grid& grid = job.grids[(first + row) * job.grid_step];
      const IntVector zero_point =
          hn::Set(Int32s(), static_cast<int32_t>(grid.zero_point) + kCodeOffset);
      const FloatVector scale = hn::Set(Floats(), grid.scale);
      TWITE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const auto header = [&](int which) {
          return job.block + (which * kVectors + v) * kVectorBytes;
        };
        const IntVector sum =
            sums[row][v] - zero_point * Int8Step::LoadSum(header(kHybridWeightSums));
        reals[row][v] =
            hn::ConvertTo(Floats(), sum) * scale * FloatStep::LoadSum(header(kHybridScales)) +
            FloatStep::LoadSum(header(kHybridBias));
      }
    }
    FinishFloats(job, first, reals);
  }
};

// Zeros follow the first `count` floats.
HWY_INLINE FloatVector LoadUpTo(const float* from, int32_t count) {
  if (count >= kLanes) return hn::LoadU(Floats(), from);
  if (count <= 0) return hn::Zero(Floats());
  return hn::BitCast(Floats(),
                     LoadFirst(reinterpret_cast<const uint8_t*>(from), count * kWordBytes));
}

TWITE_FLATTEN void Measure(const Runs& runs, Grid* grids) {
  const int32_t length = runs.length;
  for (ptrdiff_t run = 0; run < runs.count; ++run) {
    const float* const input = runs.input + run * length;
    FloatVector low = hn::Zero(Floats());
    FloatVector high = low;
    // Pairs halve the chain of dependent instructions.
    for (int32_t i = 0; i < length; i += 2 * kLanes) {
      const FloatVector a = LoadUpTo(input + i, length - i);
      const FloatVector b = LoadUpTo(input + i + kLanes, length - i - kLanes);
      low = hn::Min(hn::Min(a, b), low);
      high = hn::Max(hn::Max(a, b), high);
    }
    grids[run] = portable::DynamicQuantize::Span(hn::GetLane(hn::MinOfLanes(Floats(), low)),
                                                 hn::GetLane(hn::MaxOfLanes(Floats(), high)));
  }
}

void Quantize(const Runs& runs, const Grid* grids, int32_t grid_step) {
  const int32_t length = runs.length;
  for (ptrdiff_t run = 0; run < runs.count; ++run, grids += grid_step) {
    const float* const input = runs.input + run * length;
    uint8_t* const codes = runs.codes + run * length;
    const FloatVector inverse_scale = hn::Set(Floats(), grids->inverse_scale);
    const FloatVector zero_point = hn::Set(Floats(), grids->zero_point);
    const auto code = [&](int32_t i) {
      const FloatVector real = LoadUpTo(input + i, length - i);
      return hn::NearestInt(real * inverse_scale + zero_point) + hn::Set(Int32s(), kCodeOffset);
    };
    for (int32_t i = 0; i < length; i += 4 * kLanes) {
      hn::StoreU(Narrow(code(i), code(i + kLanes), code(i + 2 * kLanes), code(i + 3 * kLanes)),
                 Bytes(), codes + i);
    }
  }
}

}  // namespace

template <>
const HybridKernels& CompiledFor<HybridKernels, kTargetIsa>() {
  static constexpr HybridKernels kKernels = {AllTiles<HybridKernel>(), Measure, Quantize};
  return kKernels;
}

}  // namespace twite::simd
