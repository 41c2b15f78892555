#include "kernels/simd/dot/hybrid.h"

#include "kernels/simd/dot/float_finish.h"
#include "kernels/simd/dot/hybrid_finish.h"
#include "kernels/simd/dot/partial.h"
#include "kernels/simd/dot/tile_loop.h"
#include "kernels/simd/math/lanes.h"

namespace twite::simd {
namespace {

struct HybridKernel {
  using Step = Int8Step;
  static constexpr int kHeaderRows = kHybridHeaderRows;

  template <bool kLanewise, int kVectors>
  static void Run(const TileJob& job) {
    Tiles<HybridKernel, false, kVectors>(job);
  }

  template <bool kLanewise, int kRows, int kVectors>
  static HWY_INLINE void Finish(const TileJob& tile_job, ptrdiff_t first,
                                IntVector (&sums)[kRows][kVectors]) {
    const auto& job = static_cast<const HybridJob&>(tile_job);
    FloatVector reals[kRows][kVectors];
    TWITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const Grid& grid = job.grids[(first + row) * job.grid_step];
      TWITE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        reals[row][v] =
            Dequantize(sums[row][v], grid, job.block + v * kVectorBytes, kVectors * kVectorBytes);
      }
    }
    FinishFloats(job, first, reals);
  }
};

// The high half of each byte, where it lies: 16 times a 4-bit weight.
HWY_INLINE Int8Step::Operand HighHalves(IntVector words) {
  const IntVector weights = words & hn::Set(Int32s(), ~0x0f0f0f0f);
  return Int8Step::LoadWeights(reinterpret_cast<const uint8_t*>(&weights));
}

template <int kRows>
HWY_INLINE void PanelRows(const PanelJob& job, ptrdiff_t first) {
  constexpr int kRowBytes = kPanelVectors * kVectorBytes;
  const ptrdiff_t block_size = job.dense.block_size;
  const ptrdiff_t depth = job.dense.blocks * block_size;
  const uint8_t* codes = job.codes + first * depth;
  const uint8_t* words = job.panel + kPanelHeaderRows * kRowBytes;
  FloatVector totals[kRows * kPanelVectors];
  IntVector sums[kRows * kPanelVectors];
  TWITE_UNROLL
  for (int i = 0; i < kRows * kPanelVectors; ++i) totals[i] = hn::Zero(Floats());
  for (const uint8_t* const end = codes + depth; codes != end; words += kRowBytes) {
    TWITE_UNROLL
    for (int i = 0; i < kRows * kPanelVectors; ++i) sums[i] = hn::Zero(Int32s());
    const uint8_t* const block_end = codes + block_size;
    do {
      TWITE_UNROLL
      for (int half = 0; half < 2; ++half, codes += kWordBytes) {
        TWITE_UNROLL
        for (int v = 0; v < kPanelVectors; ++v) {
          const IntVector both = Int8Step::LoadSum(words + v * kVectorBytes);
          const auto weights = HighHalves(half == 0 ? hn::ShiftLeft<4>(both) : both);
          TWITE_UNROLL
          for (int row = 0; row < kRows; ++row) {
            Int8Step::Accumulate(sums[row * kPanelVectors + v],
                                 Int8Step::BroadcastActivation(codes + row * depth), weights);
          }
        }
      }
      words += kRowBytes;
    } while (codes != block_end);
    TWITE_UNROLL
    for (int i = 0; i < kRows * kPanelVectors; ++i) {
      const FloatVector scales = FloatStep::LoadSum(words + i % kPanelVectors * kVectorBytes);
      totals[i] = hn::MulAdd(hn::ConvertTo(Floats(), sums[i]), scales, totals[i]);
    }
  }

  TWITE_UNROLL
  for (int i = 0; i < kRows * kPanelVectors; ++i) {
    const ptrdiff_t row = first + i / kPanelVectors;
    const int lane = i % kPanelVectors * kLanes;
    if (lane >= job.channels) continue;
    const uint8_t* const header = job.panel + lane * kWordBytes;
    const FloatVector centred =
        hn::NegMulAdd(Splat(job.grids[row].zero_point + kCodeOffset),
                      FloatStep::LoadSum(header + kPanelWeightSums * kRowBytes), totals[i]);
    const FloatVector real = hn::MulAdd(centred, Splat(job.grids[row].scale),
                                        FloatStep::LoadSum(header + kPanelBias * kRowBytes));
    StoreSome(Clamp(real, Splat(job.dense.range.min), Splat(job.dense.range.max)), Floats(),
              job.output + row * job.dense.units + lane, Fewer(job.channels - lane, kLanes));
  }
}

void Panel(const PanelJob& job) {
  constexpr int kRows = kRegisters / 8;
  ptrdiff_t done = 0;
  for (; job.rows - done >= kRows; done += kRows) PanelRows<kRows>(job, done);
  for (; done < job.rows; ++done) PanelRows<1>(job, done);
}

// Zeros follow the first `count` floats.
HWY_INLINE FloatVector LoadUpTo(const float* from, int32_t count) {
  if (count >= kLanes) return hn::LoadU(Floats(), from);
  if (count <= 0) return hn::Zero(Floats());
  return hn::BitCast(Floats(),
                     LoadFirst(reinterpret_cast<const uint8_t*>(from), count * kWordBytes));
}

// The least and the greatest of zero and some floats, in each lane. Neither is ever NaN.
struct LaneExtremes {
  FloatVector low = hn::Zero(Floats());
  FloatVector high = hn::Zero(Floats());
};

HWY_INLINE LaneExtremes ExtremesOfRun(const float* input, int32_t count) {
  LaneExtremes lanes;
  const auto take = [&](FloatVector a, FloatVector b) {
    lanes = {hn::Min(hn::Min(a, b), lanes.low), hn::Max(hn::Max(a, b), lanes.high)};
  };
  // Pairs halve the chain of dependent instructions.
  int32_t i = 0;
  for (; count - i >= 2 * kLanes; i += 2 * kLanes) {
    take(hn::LoadU(Floats(), input + i), hn::LoadU(Floats(), input + i + kLanes));
  }
  if (i < count)
    take(LoadUpTo(input + i, count - i), LoadUpTo(input + i + kLanes, count - i - kLanes));
  return lanes;
}

// Each of kRuns neighbouring runs gets an equal share of the lanes, in order.
template <int kRuns>
HWY_INLINE LaneExtremes ExtremesOfRuns(const float* input, int32_t length) {
  if constexpr (kRuns == 1) {
    return ExtremesOfRun(input, length);
  } else {
    const Floats d;
    const LaneExtremes a = ExtremesOfRuns<kRuns / 2>(input, length);
    const LaneExtremes b =
        ExtremesOfRuns<kRuns / 2>(input + ptrdiff_t{length} * (kRuns / 2), length);
    return {hn::Min(hn::ConcatEven(d, b.low, a.low), hn::ConcatOdd(d, b.low, a.low)),
            hn::Max(hn::ConcatEven(d, b.high, a.high), hn::ConcatOdd(d, b.high, a.high))};
  }
}

TWITE_FLATTEN portable::FloatRange Extremes(const float* input, int32_t count) {
  const auto [low, high] = ExtremesOfRun(input, count);
  return {hn::GetLane(hn::MinOfLanes(Floats(), low)), hn::GetLane(hn::MaxOfLanes(Floats(), high))};
}

// portable::DynamicQuantize::Span, for a run in each lane.
HWY_INLINE void StoreGrids(LaneExtremes runs, Grid* grids) {
  const FloatVector scale = runs.high * Splat(1.0F / 255) - runs.low * Splat(1.0F / 255);
  const FloatVector inverse = hn::IfThenElseZero(scale > Splat(1e-37F), Splat(1.0F) / scale);
  const FloatVector zero = hn::Max(Splat(-128.0F) - runs.low * inverse, Splat(-128.0F));
  static_assert(sizeof(Grid) == 3 * sizeof(float));
  hn::StoreInterleaved3(scale, inverse, hn::Round(hn::Min(zero, Splat(127.0F))), Floats(),
                        &grids->scale);
}

TWITE_FLATTEN void Measure(const Runs& runs, Grid* grids) {
  ptrdiff_t run = 0;
  for (; runs.count - run >= kLanes; run += kLanes) {
    StoreGrids(ExtremesOfRuns<kLanes>(runs.input + run * runs.length, runs.length), grids + run);
  }
  for (; run < runs.count; ++run) {
    const auto [low, high] = Extremes(runs.input + run * runs.length, runs.length);
    grids[run] = portable::DynamicQuantize::Span(low, high);
  }
}

// Highway's form also mends overflow, which a value on its own grid cannot reach.
HWY_INLINE IntVector NearestOrLowest(FloatVector x) {
#if defined(__AVX512F__)
  return {_mm512_cvtps_epi32(x.raw)};
#elif defined(__x86_64__)
  return {_mm256_cvtps_epi32(x.raw)};
#else
  return hn::NearestInt(x);
#endif
}

TWITE_FLATTEN void Quantize(const Runs& runs, const Grid* grids, int32_t grid_step) {
  const int32_t length = runs.length;
  for (ptrdiff_t run = 0; run < runs.count; ++run, grids += grid_step) {
    const float* const input = runs.input + run * length;
    uint8_t* const codes = runs.codes + run * length;
    const FloatVector inverse_scale = hn::Set(Floats(), grids->inverse_scale);
    const FloatVector zero_point = hn::Set(Floats(), grids->zero_point);
    ForEachVector<4 * kLanes>(length, [&](ptrdiff_t first, int32_t count) {
      const auto code = [&](int32_t i) {
        const FloatVector real = LoadUpTo(input + first + i, count - i);
        return NearestOrLowest(real * inverse_scale + zero_point) + hn::Set(Int32s(), kCodeOffset);
      };
      hn::StoreU(Narrow(code(0), code(kLanes), code(2 * kLanes), code(3 * kLanes)), Bytes(),
                 codes + first);
    });
  }
}

}  // namespace

template <>
const HybridKernels& CompiledFor<HybridKernels, kTargetIsa>() {
  static constexpr HybridKernels kKernels = {AllTiles<HybridKernel>(), Extremes, Measure, Quantize,
                                             Panel};
  return kKernels;
}

}  // namespace twite::simd
