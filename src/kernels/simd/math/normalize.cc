#include "kernels/simd/math/normalize.h"

#include "kernels/simd/math/lanes.h"

namespace twite::simd {
namespace {

// Several rows at once cover the latency of their sums.
template <int kRows>
HWY_INLINE void Normalize(const NormalizeJob& job, ptrdiff_t first) {
  const ptrdiff_t width = job.width;
  const float* const input = job.input + first * width;
  FloatVector means[kRows];
  FloatVector scales[kRows];
  TWITE_UNROLL
  for (int row = 0; row < kRows; ++row) means[row] = hn::Zero(Floats());
  const auto centred = [&](int row, ptrdiff_t at, int32_t lanes) {
    const FloatVector x = LoadSome(Floats(), input + row * width + at, lanes) - means[row];
    return lanes == kLanes ? x : hn::IfThenElseZero(hn::FirstN(Floats(), lanes), x);
  };
  const auto average = [&](FloatVector(&results)[kRows], const auto& add) {
    FloatVector sums[kRows];
    TWITE_UNROLL
    for (int row = 0; row < kRows; ++row) sums[row] = hn::Zero(Floats());
    ForEachVector<kLanes>(job.width, [&](ptrdiff_t at, int32_t lanes) {
      TWITE_UNROLL
      for (int row = 0; row < kRows; ++row) sums[row] = add(sums[row], centred(row, at, lanes));
    });
    TWITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      results[row] = hn::SumOfLanes(Floats(), sums[row]) / Splat(static_cast<float>(width));
    }
  };
  if (job.centred) average(means, [](FloatVector sum, FloatVector x) { return sum + x; });
  average(scales, [](FloatVector sum, FloatVector x) { return hn::MulAdd(x, x, sum); });
  TWITE_UNROLL
  for (int row = 0; row < kRows; ++row) {
    scales[row] = Splat(1.0F) / hn::Sqrt(scales[row] + Splat(job.epsilon));
  }
  ForEachVector<kLanes>(job.width, [&](ptrdiff_t at, int32_t lanes) {
    const FloatVector gain = job.gain ? LoadSome(Floats(), job.gain + at, lanes) : Splat(1.0F);
    const FloatVector shift = job.shift ? LoadSome(Floats(), job.shift + at, lanes) : Splat(0.0F);
    TWITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      StoreSome(hn::MulAdd(centred(row, at, lanes) * scales[row], gain, shift), Floats(),
                job.output + (first + row) * width + at, lanes);
    }
  });
}

TWITE_FLATTEN void NormalizeRows(const NormalizeJob& given) {
  const NormalizeJob job = given;
  ptrdiff_t done = 0;
  for (; job.rows - done >= 4; done += 4) Normalize<4>(job, done);
  for (; done < job.rows; ++done) Normalize<1>(job, done);
}

TWITE_FLATTEN void MeasureColumns(const ColumnsJob& given, float* moments) {
  const ColumnsJob job = given;
  ForEachVector<kLanes>(job.width, [&](ptrdiff_t at, int32_t lanes) {
    const auto sum = [&](const auto& term) {
      const auto of = [&](ptrdiff_t row) {
        return term(LoadSome(Floats(), job.input + row * job.width + at, lanes));
      };
      FloatVector total = hn::Zero(Floats());
      ptrdiff_t row = 0;
      for (; row + 4 <= job.rows; row += 4)
        total += (of(row) + of(row + 1)) + (of(row + 2) + of(row + 3));
      for (; row < job.rows; ++row) total += of(row);
      return total;
    };
    const FloatVector mean =
        sum([](FloatVector x) { return x; }) / Splat(static_cast<float>(job.rows));
    StoreSome(mean, Floats(), moments + at, lanes);
    StoreSome(sum([&](FloatVector x) { return (x - mean) * (x - mean); }), Floats(),
              moments + job.width + at, lanes);
  });
}

TWITE_FLATTEN void ScaleColumns(const ColumnsJob& given, const float* terms) {
  const ColumnsJob job = given;
  for (ptrdiff_t row = 0; row < job.rows; ++row) {
    ForEachVector<kLanes>(job.width, [&](ptrdiff_t at, int32_t lanes) {
      const auto load = [&](const float* rows, ptrdiff_t index) {
        return LoadSome(Floats(), rows + index * job.width + at, lanes);
      };
      StoreSome(hn::MulAdd(load(job.input, row) - load(terms, 0), load(terms, 1), load(terms, 2)),
                Floats(), job.output + row * job.width + at, lanes);
    });
  }
}

}  // namespace

template <>
const NormalizeKernels& CompiledFor<NormalizeKernels, kTargetIsa>() {
  static constexpr NormalizeKernels kKernels = {NormalizeRows, MeasureColumns, ScaleColumns};
  return kKernels;
}

}  // namespace twite::simd
