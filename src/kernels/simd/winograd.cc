#include "kernels/simd/winograd.h"

#include <type_traits>

#include "kernels/simd/dot/float_finish.h"
#include "kernels/simd/dot/hybrid_finish.h"
#include "kernels/simd/math/lanes.h"
#include "kernels/simd/winograd_points.h"

namespace twite::simd {
namespace {

// Or the compiler keeps an offset for each plane, and spills them.
template <typename Byte>
HWY_INLINE void KeepStepping(Byte*& pointer) {
  asm("" : "+r"(pointer));
}

template <typename Vector>
HWY_INLINE void StoreWhole(Vector vector, uint8_t* to) {
  hn::StoreU(hn::BitCast(Bytes(), vector), Bytes(), to);
}

// Where each of a patch's pixels lies in an image, which has fewer than 2^30 bytes.
template <int kSide>
class Pixels {
 public:
  HWY_INLINE Pixels(const WinogradPlanes& job, Corner corner, int32_t height, int32_t width) {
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

// A domain says how images and weights become vectors that can be evaluated.
struct Reals : RealPoints {
  using Vector = FloatVector;
  static constexpr int kInputSize = sizeof(float);
  static constexpr int kGrowth = 1;  // From an input's size to a point's.

  template <bool kWhole>
  static HWY_INLINE Vector LoadPixel(const uint8_t* pixel, int bytes, uint8_t /*flip*/) {
    return kWhole ? FloatStep::LoadSum(pixel) : LoadFloats(pixel, bytes);
  }
  static HWY_INLINE Vector LoadWeights(const uint8_t* words, int /*part*/) {
    return FloatStep::LoadSum(words);
  }
};

struct Integers : WholePoints {
  using Vector = hn::Vec<Int16s>;
  static constexpr int kInputSize = 1;
  static constexpr int kGrowth = 2;

  template <bool kWhole>
  static HWY_INLINE Vector LoadPixel(const uint8_t* pixel, int bytes, uint8_t flip) {
    const hn::Half<Bytes> half;
    const auto stored =
        kWhole ? hn::LoadU(half, pixel) : hn::LowerHalf(half, LoadFirst(pixel, bytes));
    return hn::PromoteTo(Int16s(), hn::BitCast(hn::Half<Codes>(), stored ^ hn::Set(half, flip)));
  }
  // The first or the second pair of each word.
  static HWY_INLINE Vector LoadWeights(const uint8_t* words, int part) {
    alignas(16) static constexpr uint8_t kDoubled[2][16] = {
        {0, 0, 1, 1, 4, 4, 5, 5, 8, 8, 9, 9, 12, 12, 13, 13},
        {2, 2, 3, 3, 6, 6, 7, 7, 10, 10, 11, 11, 14, 14, 15, 15}};
    const ByteVector doubled =
        hn::TableLookupBytes(hn::LoadU(Bytes(), words), hn::LoadDup128(Bytes(), kDoubled[part]));
    return hn::ShiftRight<8>(hn::BitCast(Int16s(), doubled));
  }
};

// load(row, column) gives one vector of a pixel of the patch.
template <typename Domain, int kPoints, typename Load>
HWY_INLINE void VectorToPlanes(const Load& load, uint8_t* plane, ptrdiff_t plane_pitch) {
  using Vector = typename Domain::Vector;
  Vector half[kPoints][kPoints];
  TWITE_UNROLL
  for (int i = 0; i < kPoints; ++i) {
    Vector row[kPoints];
    TWITE_UNROLL
    for (int j = 0; j < kPoints; ++j) row[j] = load(i, j);
    EvaluatePatch<Domain>(row);
    TWITE_UNROLL
    for (int j = 0; j < kPoints; ++j) half[j][i] = row[j];
  }
  TWITE_UNROLL
  for (int j = 0; j < kPoints; ++j) {
    Vector column[kPoints];
    TWITE_UNROLL
    for (int i = 0; i < kPoints; ++i) column[i] = half[j][i];
    EvaluatePatch<Domain>(column);
    TWITE_UNROLL
    for (int i = 0; i < kPoints; ++i, plane += plane_pitch) {
      StoreWhole(column[i], plane);
      KeepStepping(plane);
    }
  }
}

// The first `bytes` of a patch that needs neither padding nor a flip. They are whole vectors.
template <typename Domain, int kPoints>
HWY_NOINLINE void InnerToPlanes(const WinogradPlanes& job, const uint8_t* corner, int32_t bytes,
                                uint8_t* plane) {
  const ptrdiff_t across = ptrdiff_t{job.columns.dilation} * job.pixel_bytes;
  const ptrdiff_t down = ptrdiff_t{job.rows.dilation} * job.columns.input * job.pixel_bytes;
  const ptrdiff_t plane_pitch = job.plane_pitch;
  for (int32_t at = 0; at < bytes; at += kVectorBytes / Domain::kGrowth, plane += kVectorBytes) {
    const uint8_t* row = corner + at;
    const auto load = [&](int i, int j) __attribute__((always_inline)) {
      if (i > 0 && j == 0) KeepStepping(row += down);
      return Domain::template LoadPixel<true>(row + j * across, 0, 0);
    };
    VectorToPlanes<Domain, kPoints>(load, plane, plane_pitch);
  }
}

template <typename Domain, int kPoints>
void ToPlanes(const WinogradPlanes& given, WinogradInput input) {
  constexpr int kStep = kVectorBytes / Domain::kGrowth;
  alignas(kVectorBytes) uint8_t padding[kVectorBytes];
  hn::Store(hn::Set(Bytes(), input.fill), Bytes(), padding);
  const WinogradPlanes job = given;
  const int32_t whole_bytes = job.bytes / kStep * kStep;
  for (ptrdiff_t patch = 0; patch < job.patch_count; ++patch) {
    const auto [row, column] = job.patches[patch];
    const Pixels<kPoints> pixels(job, {row - job.rows.pad, column - job.columns.pad},
                                 job.rows.input, job.columns.input);
    uint8_t* const planes = job.planes + patch * job.patch_pitch;
    int32_t at = 0;
    if (input.flip == 0 && (pixels(0, 0) | pixels(kPoints - 1, kPoints - 1)) >= 0) {
      InnerToPlanes<Domain, kPoints>(given, input.image + pixels(0, 0), whole_bytes, planes);
      at = whole_bytes;
    }
    const auto transform = [&](auto whole) __attribute__((always_inline)) {
      const uint8_t* const image = input.image + at;
      const auto load = [&](int i, int j) __attribute__((always_inline)) {
        return Domain::template LoadPixel<whole>(pixels(i, j) < 0 ? padding : image + pixels(i, j),
                                                 job.bytes - at, input.flip);
      };
      VectorToPlanes<Domain, kPoints>(load, planes + ptrdiff_t{at} * Domain::kGrowth,
                                      job.plane_pitch);
    };
    for (; at < whole_bytes; at += kStep) transform(std::true_type());
    if (at < job.bytes) transform(std::false_type());
  }
}

// Goes through memory in order, so that a vector that overhangs a short row does no harm.
template <typename Domain, int kTaps, int kPoints, int kColumn = 0>
void ToMatrices(const WinogradFilters& given) {
  if constexpr (kColumn + 1 < kPoints) {
    if (given.column != kColumn) return ToMatrices<Domain, kTaps, kPoints, kColumn + 1>(given);
  }
  using Vector = typename Domain::Vector;
  const WinogradFilters job = given;
  const ptrdiff_t tap_bytes = ptrdiff_t{job.words} * job.row_bytes;
  const ptrdiff_t matrix_bytes = job.row_bytes + tap_bytes * Domain::kGrowth;
  Vector taps[kTaps];
  for (Vector& tap : taps) {
    tap = hn::Set(hn::DFromV<Vector>(), static_cast<hn::TFromV<Vector>>(job.zero_point));
  }
  const Vector zero_point = EvaluateFilter<Domain, kPoints>(taps, kColumn);
  for (int32_t row = 0; row < job.words * Domain::kGrowth; ++row) {
    for (ptrdiff_t at = 0; at < job.row_bytes; at += kVectorBytes) {
      const uint8_t* from = job.weights + ptrdiff_t{row / Domain::kGrowth} * job.row_bytes + at;
      Vector half[kTaps];
      TWITE_UNROLL
      for (int y = 0; y < kTaps; ++y) {
        TWITE_UNROLL
        for (int x = 0; x < kTaps; ++x, from += tap_bytes) {
          taps[x] = Domain::LoadWeights(from, row % Domain::kGrowth);
        }
        half[y] = EvaluateFilter<Domain, kPoints>(taps, kColumn);
        if constexpr (Domain::kGrowth > 1) half[y] = hn::Sub(half[y], zero_point);
      }
      uint8_t* to = job.matrices + ptrdiff_t{row + 1} * job.row_bytes + at;
      TWITE_UNROLL
      for (int i = 0; i < kPoints; ++i, to += matrix_bytes) {
        StoreWhole(EvaluateFilter<Domain, kPoints>(half, i), to);
      }
    }
  }
  for (ptrdiff_t i = 0; i < kPoints; ++i) {
    std::memset(job.matrices + i * matrix_bytes, 0, job.row_bytes);
  }
}

// One vector of channels, of one row of a patch's outputs.
template <int kOutputs>
struct OutputRow {
  const WinogradOutput& output;
  const Pixels<kOutputs>& pixels;
  int row;
  ptrdiff_t channel;
  int bytes;

  HWY_INLINE const uint8_t* header() const { return output.header + channel * kWordBytes; }

  // Adds the residual, activates and stores.
  HWY_INLINE void Finish(FloatVector (&sums)[kOutputs][1]) const {
    const ptrdiff_t at = channel * kWordBytes;
    TWITE_UNROLL
    for (int j = 0; j < kOutputs; ++j) {
      if (output.residual == nullptr || pixels(row, j) < 0) break;
      sums[j][0] = hn::Add(sums[j][0], LoadFloats(output.residual + pixels(row, j) + at, bytes));
    }
    Activate(output.real, channel, sums);
    TWITE_UNROLL
    for (int j = 0; j < kOutputs; ++j) {
      if (pixels(row, j) < 0) break;
      StoreVector(hn::BitCast(Bytes(), sums[j][0]), output.image + pixels(row, j) + at, bytes);
    }
  }

  template <int kColumn = 0>
  HWY_INLINE void StoreCodes(ByteVector codes) const {
    if (pixels(row, kColumn) < 0) return;
    uint8_t* const to = output.image + pixels(row, kColumn) + channel;
    if (HWY_LIKELY(bytes == kLanes)) {
      StorePiece<kLanes, kColumn>(codes, to);
    } else {
      StorePiece<kLanes, kColumn>(codes, to, bytes);
    }
    if constexpr (kColumn + 1 < kOutputs) StoreCodes<kColumn + 1>(codes);
  }
};

// An ending turns a row of interpolated sums into outputs.
struct FloatEnding {
  using Domain = Reals;
  using Step = FloatStep;
  static constexpr int kOutputSize = sizeof(float);
  static constexpr int kHeaderRows = kFloatHeaderRows;

  template <int kOutputs>
  static HWY_INLINE void Finish(const OutputRow<kOutputs>& row, const FloatVector* sums) {
    FloatVector reals[kOutputs][1];
    TWITE_UNROLL
    for (int j = 0; j < kOutputs; ++j) reals[j][0] = sums[j] + FloatStep::LoadSum(row.header());
    row.Finish(reals);
  }
};

HWY_INLINE IntVector WithoutGain(IntVector sum) {
  constexpr int32_t kInverseOfNine = 954437177;  // Modulo 2^32.
  static_assert(Integers::kGain * Integers::kGain == 9 << 6 && 9U * kInverseOfNine == 1);
  return hn::ShiftRight<6>(hn::Mul(sum, Splat(kInverseOfNine)));
}

struct HybridEnding {
  using Domain = Integers;
  using Step = Int8Step;
  static constexpr int kOutputSize = sizeof(float);
  static constexpr int kHeaderRows = kHybridHeaderRows;

  static HWY_INLINE void Finish(const OutputRow<4>& row, const IntVector* sums) {
    FloatVector reals[4][1];
    TWITE_UNROLL
    for (int j = 0; j < 4; ++j) {
      reals[j][0] =
          Dequantize(WithoutGain(sums[j]), row.output.grid, row.header(), row.output.row_bytes);
    }
    row.Finish(reals);
  }
};

struct Int8Ending {
  using Domain = Integers;
  using Step = Int8Step;
  static constexpr int kOutputSize = 1;
  static constexpr int kHeaderRows = kInt8HeaderRows;

  static HWY_INLINE void Finish(const OutputRow<4>& row, const IntVector* sums) {
    IntVector biased[4];
    TWITE_UNROLL
    for (int j = 0; j < 4; ++j) biased[j] = WithoutGain(sums[j]) + Step::LoadSum(row.header());
    row.StoreCodes(row.output.relu ? Rescale<true>(row, biased)
                                   : ClampAndFlip(Rescale<false>(row, biased), row.output.int8));
  }

  template <bool kRelu>
  static HWY_INLINE ByteVector Rescale(const OutputRow<4>& row, const IntVector (&sums)[4]) {
    const Rescaler rescaler(row.header() + row.output.row_bytes, row.output.row_bytes,
                            kRelu ? kLowestCode : row.output.int8.zero_point);
    return Narrow(rescaler.Apply<kRelu>(sums[0]), rescaler.Apply<kRelu>(sums[1]),
                  rescaler.Apply<kRelu>(sums[2]), rescaler.Apply<kRelu>(sums[3]));
  }
};

template <typename Ending, int kOutputs, int kPoints>
HWY_INLINE void VectorFromPlanes(const uint8_t* plane, ptrdiff_t plane_pitch,
                                 OutputRow<kOutputs> row) {
  using Sum = typename Ending::Step::Sum;
  Sum half[kOutputs][kPoints];
  TWITE_UNROLL
  for (int j = 0; j < kPoints; ++j) {
    Sum column[kPoints];
    TWITE_UNROLL
    for (int i = 0; i < kPoints; ++i, plane += plane_pitch) {
      column[i] = Ending::Step::LoadSum(plane);
      KeepStepping(plane);
    }
    Interpolate<typename Ending::Domain, kOutputs>(column);
    TWITE_UNROLL
    for (int i = 0; i < kOutputs; ++i) half[i][j] = column[i];
  }
  TWITE_UNROLL
  for (int i = 0; i < kOutputs; ++i) {
    Interpolate<typename Ending::Domain, kOutputs>(half[i]);
    row.row = i;
    Ending::Finish(row, half[i]);
  }
}

struct OutputJob {
  WinogradPlanes planes;
  WinogradOutput output;
};

template <typename Ending, int kOutputs, int kPoints>
HWY_NOINLINE void PatchesFromPlanes(const OutputJob& given) {
  constexpr int kStep = kLanes * Ending::kOutputSize;
  const WinogradPlanes job = given.planes;
  const WinogradOutput output = given.output;
  for (ptrdiff_t patch = 0; patch < job.patch_count; ++patch) {
    const Pixels<kOutputs> pixels(job, job.patches[patch], job.rows.output, job.columns.output);
    const uint8_t* const plane = job.planes + patch * job.patch_pitch;
    for (int32_t left = job.bytes, channel = 0; left > 0; left -= kStep, channel += kLanes) {
      VectorFromPlanes<Ending, kOutputs, kPoints>(plane + ptrdiff_t{channel} * kWordBytes,
                                                  job.plane_pitch,
                                                  {output, pixels, 0, channel, Fewer(left, kStep)});
    }
  }
}

template <typename Ending, int kOutputs, int kPoints>
void FromPlanes(const WinogradPlanes& job, const WinogradOutput& output) {
  constexpr auto kPatches = PatchesFromPlanes<Ending, kOutputs, kPoints>;
  if constexpr (Ending::kOutputSize == 1) {
    WithRescaling<kPatches>(OutputJob{job, output});
  } else {
    kPatches({job, output});
  }
}

template <typename Ending, int kTaps, int kPoints>
constexpr WinogradForm Form() {
  using Domain = typename Ending::Domain;
  constexpr int kOutputs = kPoints - kTaps + 1;
  return {.taps = kTaps,
          .outputs = kOutputs,
          .points = kPoints,
          .input_size = Domain::kInputSize,
          .point_size = Domain::kInputSize * Domain::kGrowth,
          .output_size = Ending::kOutputSize,
          .header_rows = Ending::kHeaderRows,
          .to_planes = ToPlanes<Domain, kPoints>,
          .to_matrices = ToMatrices<Domain, kTaps, kPoints>,
          .from_planes = FromPlanes<Ending, kOutputs, kPoints>};
}

}  // namespace

template <>
const WinogradKernels& CompiledFor<WinogradKernels, kTargetIsa>() {
  static constexpr WinogradKernels kKernels = {
      {Form<FloatEnding, 3, 4>(), Form<FloatEnding, 3, 6>(), Form<FloatEnding, 5, 6>()},
      Form<Int8Ending, 3, 6>(),
      Form<HybridEnding, 3, 6>()};
  return kKernels;
}

}  // namespace twite::simd
