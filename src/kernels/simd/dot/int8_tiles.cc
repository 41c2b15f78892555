#include "kernels/scales.h"
#include "kernels/simd/dot/partial.h"
#include "kernels/simd/dot/requantize.h"
#include "kernels/simd/dot/tile_loop.h"

namespace twite::simd {
namespace {

template <bool kRelu>
struct Int8Kernel {
  using Step = Int8Step;
  static constexpr int kHeaderRows = kInt8HeaderRows;

  template <bool kLanewise, int kVectors>
  static void Run(const TileJob& job) {
    WithRescaling<Tiles<Int8Kernel, kLanewise, kVectors>>(job);
  }

  template <bool kLanewise, int kRows, int kVectors>
  static HWY_INLINE void Finish(const TileJob& job, ptrdiff_t first,
                                IntVector (&sums)[kRows][kVectors]) {
    if (!kLanewise && job.position_terms != nullptr) {
      TWITE_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const IntVector term = hn::Set(Int32s(), job.position_terms[first + row]);
        TWITE_UNROLL
        for (int v = 0; v < kVectors; ++v) sums[row][v] = hn::Add(sums[row][v], term);
      }
    }
    if (!kRelu && HWY_UNLIKELY(job.adjust != nullptr)) Adjust(job, sums);

    // Four vectors of sums make one of bytes, so narrow blocks finish several positions at once.
    constexpr int kTogether = 4 / kVectors;
    constexpr int kPiece = kVectorBytes / kTogether;
    ByteVector codes[(kRows + kTogether - 1) / kTogether];
    TWITE_UNROLL
    for (int row = 0; row < kRows; row += kTogether) {
      IntVector parts[4];
      TWITE_UNROLL
      for (int i = 0; i < 4; ++i) {
        const int part_row = row + i * kTogether / 4;
        const bool exists = i < kTogether * kVectors && part_row < kRows;
        parts[i] =
            exists ? Rescale<kVectors>(job, i % kVectors, sums[part_row][i % kVectors]) : parts[0];
      }
      const ByteVector bytes = Narrow(parts[0], parts[1], parts[2], parts[3]);
      codes[row / kTogether] = kRelu ? bytes : ClampAndFlip(bytes, job.int8);
    }

    uint8_t* const output = job.output;
    const Position* const positions = job.positions + first;
    if (job.channels != kPiece) {
      StoreRows<kPiece, kRows>(codes, output, positions, job.channels);
    } else if (kTogether > 1 && kRows % kTogether == 0 &&
               positions[kRows - 1].output - positions[0].output == (kRows - 1) * kPiece) {
      uint8_t* const run = output + positions[0].output;
      TWITE_UNROLL
      for (int i = 0; i < kRows / kTogether; ++i)
        hn::StoreU(codes[i], Bytes(), run + i * kVectorBytes);
    } else {
      StoreRows<kPiece, kRows>(codes, output, positions);
    }
  }

  template <int kVectors>
  static HWY_INLINE IntVector Rescale(const TileJob& job, int vector, IntVector sum) {
    constexpr int kRowBytes = kVectors * kVectorBytes;
    const int32_t zero_point = kRelu ? kLowestCode : job.int8.zero_point;
    return Rescaler(job.block + kRowBytes + vector * kVectorBytes, kRowBytes, zero_point)
        .Apply<kRelu>(sum);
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

  // `count`, if given, is how many bytes of each position to store.
  template <int kPiece, int kRows, size_t kCodes, typename... Count>
  static HWY_INLINE void StoreRows(const ByteVector (&codes)[kCodes], uint8_t* output,
                                   const Position* positions, Count... count) {
    constexpr int kTogether = kVectorBytes / kPiece;
    constexpr int kRow = kRows - 1;
    if constexpr (kRow > 0) StoreRows<kPiece, kRow>(codes, output, positions, count...);
    StorePiece<kPiece, kRow % kTogether>(codes[kRow / kTogether], output + positions[kRow].output,
                                         count...);
  }
};

constexpr uint8_t kOnes[kWordBytes] = {1, 1, 1, 1};

void SumWeights(const uint8_t* weights, int32_t rows, int vectors, int32_t* sums) {
  const auto ones = Int8Step::BroadcastActivation(kOnes);
  for (ptrdiff_t v = 0; v < vectors; ++v) {
    IntVector sum = hn::Zero(Int32s());
    for (ptrdiff_t row = 0; row < rows; ++row) {
      const uint8_t* words = weights + (row * vectors + v) * kVectorBytes;
      Int8Step::Accumulate(sum, ones, Int8Step::LoadWeights(words));
    }
    hn::StoreU(sum, Int32s(), sums + v * kLanes);
  }
}

void SumInputs(const TileJob& job, int32_t factor, int32_t* terms) {
  const ByteVector all_ones = hn::Set(Bytes(), 1);
  const Int8Step::Operand ones = Int8Step::LoadWeights(reinterpret_cast<const uint8_t*>(&all_ones));
  for (int32_t i = 0; i < job.position_count; ++i) {
    IntVector sum = hn::Zero(Int32s());
    for (const Tap* tap = job.taps; tap != job.taps + job.tap_count; ++tap) {
      const uint8_t* run = job.input + job.positions[i].input + tap->input;
      int32_t left = tap->count * kWordBytes;
      for (; left > kVectorBytes; left -= kVectorBytes, run += kVectorBytes) {
        Int8Step::Accumulate(sum, Int8Step::LoadActivations(run), ones);
      }
      const ByteVector tail = LoadFirst(run, left);
      Int8Step::Accumulate(sum, Int8Step::LoadActivations(reinterpret_cast<const uint8_t*>(&tail)),
                           ones);
    }
    terms[i] = static_cast<int32_t>(int64_t{hn::GetLane(hn::SumOfLanes(Int32s(), sum))} * factor);
  }
}

void FindLeastMargins(Margins& lanes) {
  const hn::ScalableTag<uint32_t> words;
  hn::Vec<decltype(words)> margins[kMaxTileVectors];
  hn::Vec<decltype(words)> least[kMaxTileVectors];
  TWITE_UNROLL
  for (int v = 0; v < kMaxTileVectors; ++v) {
    margins[v] = hn::LoadU(words, lanes.margin + v * kLanes);
    least[v] = hn::Set(words, INT32_MAX);
  }
  for (int threshold = 0; threshold < Margins::kThresholds; ++threshold) {
    TWITE_UNROLL
    for (int v = 0; v < kMaxTileVectors; ++v) {
      const auto lower = hn::Sub(margins[v], hn::LoadU(words, lanes.step + v * kLanes));
      margins[v] = hn::Min(lower, hn::Add(lower, hn::LoadU(words, lanes.modulus + v * kLanes)));
      least[v] = hn::Min(least[v], margins[v]);
    }
  }
  TWITE_UNROLL
  for (int v = 0; v < kMaxTileVectors; ++v) hn::StoreU(least[v], words, lanes.margin + v * kLanes);
}

bool WriteReluScales(const portable::Multiplier* multipliers, int lanes, int32_t* header) {
  return kRescalesInFloat ? WriteFloatReluScales(multipliers, lanes, header, FindLeastMargins)
                          : WriteIntegerReluScales(multipliers, lanes, header);
}

}  // namespace

template <>
const Int8Kernels& CompiledFor<Int8Kernels, kTargetIsa>() {
  static constexpr Int8Kernels kKernels = {
      .tiles = AllTiles<Int8Kernel<false>>(),
      .relu_tiles = AllTiles<Int8Kernel<true>>(),
      .unsigned_activations = kLowestCode == 0,
      .rescales_in_float = kRescalesInFloat,
      .write_scales = kRescalesInFloat ? WriteFloatScales : WriteIntegerScales,
      .write_relu_scales = WriteReluScales,
      .sum_weights = SumWeights,
      .sum_inputs = SumInputs};
  return kKernels;
}

}  // namespace twite::simd
