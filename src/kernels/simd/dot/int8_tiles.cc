#include "kernels/simd/dot/partial.h"
#include "kernels/simd/dot/requantize.h"
#include "kernels/simd/dot/tile_loop.h"

namespace twite::simd {
namespace {

struct Int8Kernel {
  using Step = Int8Step;
  static constexpr int kHeaderRows = kInt8HeaderRows;

  template <bool kLanewise, int kVectors>
  static void Run(const TileJob& job) {
    WithRescaling<Tiles<Int8Kernel, kLanewise, kVectors>>(job);
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void Finish(const TileJob& job, int32_t first,
                                IntVector (&sums)[kRows][kVectors]) {
    if (job.position_terms != nullptr) {
      TWITE_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const IntVector term = hn::Set(Int32s(), job.position_terms[first + row]);
        TWITE_UNROLL
        for (int v = 0; v < kVectors; ++v) sums[row][v] = hn::Add(sums[row][v], term);
      }
    }
    if (HWY_UNLIKELY(job.adjust != nullptr)) Adjust(job, sums);
    if (job.int8.plain) {
      Store<true>(job, first, sums);
    } else {
      Store<false>(job, first, sums);
    }
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void Adjust(const TileJob& job, IntVector (&sums)[kRows][kVectors]) {
    int32_t spilled[kRows * kVectors][kLanes];
    TWITE_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      hn::StoreU(sums[i / kVectors][i % kVectors], Int32s(), spilled[i]);
    }
    job.adjust(job.adjust_context, &spilled[0][0], kRows);
    TWITE_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i / kVectors][i % kVectors] = hn::LoadU(Int32s(), spilled[i]);
    }
  }

  template <bool kPlain, int kRows, int kVectors>
  static HWY_INLINE void Store(const TileJob& job, int32_t first,
                               IntVector (&sums)[kRows][kVectors]) {
    constexpr int kRowBytes = kVectors * kVectorBytes;
    TWITE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Rescaler rescaler(job.block + kRowBytes + v * kVectorBytes, kRowBytes,
                              job.int8.zero_point);
      TWITE_UNROLL
      for (int row = 0; row < kRows; ++row) sums[row][v] = rescaler.Apply<!kPlain>(sums[row][v]);
    }

    const Destination to = {job.output, job.positions + first, job.channels, job.int8};
    StoreRows<kPlain, 0>(to, sums);
  }

  // Copied from the job, which the compiler must assume that any store of bytes changes.
  struct Destination {
    uint8_t* output;
    const Position* positions;
    int channels;
    Int8Finish finish;
  };

  // Four vectors of sums make one of bytes, so narrow blocks finish several positions at once.
  template <bool kPlain, int kRow, int kRows, int kVectors>
  static HWY_INLINE void StoreRows(const Destination& to, IntVector (&sums)[kRows][kVectors]) {
    constexpr int kTogether = 4 / kVectors;
    IntVector parts[4];
    TWITE_UNROLL
    for (int i = 0; i < 4; ++i) {
      parts[i] = sums[HWY_MIN(kRow + i * kTogether / 4, kRows - 1)][i % kVectors];
    }
    ByteVector bytes = Narrow(parts[0], parts[1], parts[2], parts[3]);
    if constexpr (!kPlain) bytes = ClampAndFlip(bytes, to.finish);
    StorePieces<kVectorBytes / kTogether, HWY_MIN(kTogether, kRows - kRow)>(to, kRow, bytes);
    if constexpr (kRow + kTogether < kRows) StoreRows<kPlain, kRow + kTogether>(to, sums);
  }

  template <int kSize, int kCount>
  static HWY_INLINE void StorePieces(const Destination& to, int row, ByteVector bytes) {
    if constexpr (kCount > 1) StorePieces<kSize, kCount - 1>(to, row, bytes);
    StorePiece<kSize, kCount - 1>(bytes, to.output + to.positions[row + kCount - 1].output,
                                  to.channels);
  }

  static HWY_INLINE ByteVector ClampAndFlip(ByteVector bytes, const Int8Finish& finish) {
    const auto code = [](uint8_t bits) { return hn::BitCast(Codes(), hn::Set(Bytes(), bits)); };
    const auto clamped =
        hn::Min(hn::Max(hn::BitCast(Codes(), bytes), code(finish.min)), code(finish.max));
    return hn::BitCast(Bytes(), hn::Xor(clamped, code(finish.flip)));
  }
};

constexpr uint8_t kOnes[kWordBytes] = {1, 1, 1, 1};

void SumWeights(const uint8_t* weights, int32_t rows, int vectors, int32_t* sums) {
  const Int8Step::Operand ones = Int8Step::BroadcastActivation(kOnes);
  for (ptrdiff_t v = 0; v < vectors; ++v) {
    IntVector sum = hn::Zero(Int32s());
    for (ptrdiff_t row = 0; row < rows; ++row) {
      const uint8_t* words = weights + (row * vectors + v) * kVectorBytes;
      Int8Step::Accumulate(sum, ones, Int8Step::LoadWeights(words));
    }
    hn::StoreU(sum, Int32s(), sums + v * kLanes);
  }
}

// A whole vector of input at a time wherever the taps are neighbours, as a pixel's channels are.
void SumInputs(const TileJob& job, int32_t factor, int32_t* terms) {
  alignas(kVectorBytes) uint8_t all_ones[kVectorBytes];
  hn::Store(hn::Set(Bytes(), 1), Bytes(), all_ones);
  const Int8Step::Operand ones = Int8Step::LoadWeights(all_ones);
  for (int32_t i = 0; i < job.position_count; ++i) terms[i] = 0;
  for (int32_t first = 0, last = 0; first < job.tap_count; first = last) {
    const int32_t start = job.taps[first].input;
    while (last < job.tap_count && job.taps[last].input == start + (last - first) * kWordBytes) {
      ++last;
    }
    const int32_t whole = (last - first - 1) / kLanes * kVectorBytes;
    const int32_t rest = (last - first) * kWordBytes - whole;
    for (int32_t i = 0; i < job.position_count; ++i) {
      const uint8_t* run = job.input + job.positions[i].input + start;
      IntVector sum = hn::Zero(Int32s());
      for (int32_t done = 0; done < whole; done += kVectorBytes) {
        Int8Step::Accumulate(sum, Int8Step::LoadActivations(run + done), ones);
      }
      const ByteVector tail = LoadFirst(run + whole, rest);
      Int8Step::Accumulate(sum, Int8Step::LoadActivations(reinterpret_cast<const uint8_t*>(&tail)),
                           ones);
      const auto total = static_cast<uint32_t>(hn::GetLane(hn::SumOfLanes(Int32s(), sum)));
      terms[i] = static_cast<int32_t>(terms[i] + total * factor);
    }
  }
}

}  // namespace

template <>
const Int8Kernels& CompiledFor<Int8Kernels, kTargetIsa>() {
  static constexpr Int8Kernels kKernels = {
      .tiles = AllTiles<Int8Kernel>(),
      .unsigned_activations = !hwy::IsSigned<hn::TFromD<Codes>>(),
      .rescales_in_float = kRescalesInFloat,
      .lane_scale = MakeLaneScale,
      .sum_weights = SumWeights,
      .sum_inputs = SumInputs};
  return kKernels;
}

}  // namespace twite::simd
