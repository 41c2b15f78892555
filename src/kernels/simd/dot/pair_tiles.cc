#include "kernels/simd/dot/pair_tiles.h"

#include <cfloat>

#include "kernels/simd/dot/float_finish.h"
#include "kernels/simd/dot/multiply_pairs.h"
#include "kernels/simd/dot/tile_loop.h"
#include "kernels/simd/math/lanes.h"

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

struct RoundedKernel {
  using Step = PairStep;
  static constexpr int kHeaderRows = kRoundedHeaderRows;

  template <bool kLanewise, int kVectors>
  static void Run(const TileJob& job) {
    Tiles<RoundedKernel, false, kVectors>(job);
  }

  template <bool kLanewise, int kRows, int kVectors>
  static HWY_INLINE void Finish(const TileJob& job, ptrdiff_t first,
                                IntVector (&sums)[kRows][kVectors]) {
    const uint8_t* const scales = job.block + kRoundedScales * kVectors * kVectorBytes;
    FloatVector reals[kRows][kVectors];
    TWITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const FloatVector scale =
          Splat(reinterpret_cast<const float*>(job.position_terms)[first + row]);
      TWITE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        reals[row][v] = hn::ConvertTo(Floats(), sums[row][v]) * scale *
                        FloatStep::LoadSum(scales + v * kVectorBytes);
      }
    }
    FinishFloats(job, first, reals);
  }
};

// The addition makes up for squares that were too small for a float.
HWY_INLINE FloatVector ScaleFor(FloatVector squares, int32_t depth) {
  return hn::Sqrt(squares + Splat(static_cast<float>(depth) * FLT_MIN)) * Splat(1.0F / 32766);
}

// The low half of each word is the nearest integer, as floats of this size are whole numbers.
HWY_INLINE IntVector Rounded(FloatVector x, FloatVector inverse_scale) {
  return hn::BitCast(Int32s(), hn::MulAdd(x, inverse_scale, Splat(0x1.8p23F)));
}

// Several rows at once cover the latency of their sums.
template <int kRows>
HWY_INLINE void RoundSomeRows(const RoundedRows& job, ptrdiff_t first) {
  const auto load = [&](int row, ptrdiff_t at, int32_t lanes) __attribute__((always_inline)) {
    return lanes > 0 ? LoadSome(Floats(), job.input + (first + row) * job.stride + at,
                                Fewer(lanes, kLanes))
                     : Splat(0.0F);
  };
  FloatVector squares[kRows];
  TWITE_UNROLL
  for (int row = 0; row < kRows; ++row) squares[row] = Splat(0.0F);
  ForEachVector<kLanes>(job.depth, [&](ptrdiff_t at, int32_t lanes) {
    TWITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const FloatVector x = load(row, at, lanes);
      squares[row] = hn::MulAdd(x, x, squares[row]);
    }
  });
  // One row's sum in each of the first lanes.
  FloatVector sums = Splat(0.0F);
  TWITE_UNROLL
  for (int row = kRows - 1; row >= 0; --row) {
    sums =
        hn::IfThenElse(hn::FirstN(Floats(), row + 1), hn::SumOfLanes(Floats(), squares[row]), sums);
  }
  const FloatVector scale = ScaleFor(sums, job.depth);
  StoreSome(scale, Floats(), job.scales + first, kRows);
  alignas(kVectorBytes) float inverses[kLanes];
  hn::Store(Splat(1.0F) / scale, Floats(), inverses);
  const ptrdiff_t row_bytes = ptrdiff_t{(job.depth + 1) / 2} * kWordBytes;
  for (int row = 0; row < kRows; ++row) {
    const FloatVector inverse = Splat(inverses[row]);
    auto* const to = reinterpret_cast<int16_t*>(job.words + (first + row) * row_bytes);
    ForEachVector<2 * kLanes>(job.depth, [&](ptrdiff_t at, int32_t lanes) {
      const auto halves = [&](int32_t from) {
        return hn::BitCast(Int16s(), Rounded(load(row, at + from, lanes - from), inverse));
      };
      hn::StoreU(hn::ConcatEven(Int16s(), halves(kLanes), halves(0)), Int16s(), to + at);
    });
  }
}

TWITE_FLATTEN void RoundRows(const RoundedRows& given) {
  const RoundedRows job = given;
  ptrdiff_t done = 0;
  for (; job.rows - done >= 4; done += 4) RoundSomeRows<4>(job, done);
  for (; done < job.rows; ++done) RoundSomeRows<1>(job, done);
}

void RoundBlock(uint8_t* block, int32_t depth, int vectors) {
  const ptrdiff_t width = ptrdiff_t{vectors} * kLanes;
  for (ptrdiff_t lane = 0; lane < width; lane += kLanes) {
    float* const header = reinterpret_cast<float*>(block) + lane;
    float* const rows = header + kRoundedHeaderRows * width;
    const auto load = [&](ptrdiff_t row) {
      return row < depth ? hn::LoadU(Floats(), rows + row * width) : Splat(0.0F);
    };
    FloatVector squares = Splat(0.0F);
    for (ptrdiff_t row = 0; row < depth; row += 2) {
      squares += hn::MulAdd(load(row), load(row), load(row + 1) * load(row + 1));
    }
    const FloatVector scale = ScaleFor(squares, depth);
    const FloatVector inverse = Splat(1.0F) / scale;
    hn::StoreU(Splat(0.0F), Floats(), header + kRoundedZeros * width);
    hn::StoreU(scale, Floats(), header + kRoundedScales * width);
    for (ptrdiff_t row = 0; row < depth; row += 2) {
      const IntVector pairs = (Rounded(load(row), inverse) & Splat(0xffff)) |
                              hn::ShiftLeft<16>(Rounded(load(row + 1), inverse));
      hn::StoreU(hn::BitCast(Floats(), pairs), Floats(), rows + row / 2 * width);
    }
  }
}

}  // namespace

template <>
const PairKernels& CompiledFor<PairKernels, kTargetIsa>() {
  static constexpr PairKernels kKernels = {AllTiles<PairKernel>(), AllTiles<RoundedKernel>(),
                                           RoundRows, RoundBlock};
  return kKernels;
}

}  // namespace twite::simd
