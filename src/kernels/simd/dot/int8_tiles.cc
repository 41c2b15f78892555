#include "kernels/scales.h"
#include "kernels/simd/dot/partial.h"
#include "kernels/simd/dot/requantize.h"
#include "kernels/simd/dot/tile_loop.h"

namespace twite::simd {
namespace {

// A narrow block with a few words to a tap spends most of its time between them. Small tiles with
// the words unrolled take a sixth to a quarter less on a Zen 5. Gives how many positions it did.
template <typename Kernel, int kVectors, int kCount>
HWY_NOINLINE int32_t ShallowTiles(const TileJob& given) {
  constexpr int kRows = 8 / kVectors;
  const TileJob job = given;  // Which no store can change.
  uintptr_t no_prefetch = 0;
  int32_t done = 0;
  for (; job.position_count - done >= kRows; done += kRows) {
    Tile<Kernel, false, kRows, kVectors, kCount>(job, done, no_prefetch);
  }
  return done;
}

template <typename Kernel, int kVectors>
int32_t TryShallowTiles(const TileJob& job) {
  const int32_t count = job.taps[0].count;
  if (count > 8 || job.position_count < 16) return 0;
  for (int32_t tap = 1; tap < job.tap_count; ++tap) {
    if (job.taps[tap].count != count) return 0;
  }
  switch (count) {
    case 1:
      return ShallowTiles<Kernel, kVectors, 1>(job);
    case 2:
      return ShallowTiles<Kernel, kVectors, 2>(job);
    case 3:
      return ShallowTiles<Kernel, kVectors, 3>(job);
    case 4:
      return ShallowTiles<Kernel, kVectors, 4>(job);
    case 6:
      return ShallowTiles<Kernel, kVectors, 6>(job);
    case 8:
      return ShallowTiles<Kernel, kVectors, 8>(job);
    default:
      return 0;
  }
}

template <typename Kernel, int kVectors>
HWY_NOINLINE void NarrowTiles(const TileJob& job) {
  const int32_t done = TryShallowTiles<Kernel, kVectors>(job);
  if (done == 0) return Tiles<Kernel, false, kVectors>(job);
  if (done == job.position_count) return;
  TileJob rest = job;
  rest.positions += done;
  rest.position_count -= done;
  if (rest.position_terms != nullptr) rest.position_terms += done;
  Tiles<Kernel, false, kVectors>(rest);
}

template <bool kRelu, typename TheStep>
struct Int8Kernel {
  using Step = TheStep;
  static constexpr int kHeaderRows = kInt8HeaderRows;

  template <bool kLanewise, int kVectors>
  static void Run(const TileJob& job) {
    using Kernel = Int8Kernel<kRelu, std::conditional_t<kLanewise, DepthwiseStep, Step>>;
    if constexpr (kLanes == 16 && !kLanewise && kVectors <= 2) {
      WithRescaling<NarrowTiles<Kernel, kVectors>>(job);
    } else {
      WithRescaling<Tiles<Kernel, kLanewise, kVectors>>(job);
    }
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
      codes[row / kTogether] = Narrow(parts[0], parts[1], parts[2], parts[3]);
    }
    if (!kRelu && ClampsOrFlips(job.int8)) {
      TWITE_UNROLL
      for (ByteVector& some : codes) some = ClampAndFlip(some, job.int8);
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

// Lane i of the result is the sum of all lanes of vectors[i].
template <int kCount, int kSpread = kLanes>
HWY_INLINE IntVector AddAcross(const IntVector (&vectors)[kCount]) {
  if constexpr (kSpread == 1) {
    return vectors[0];
  } else {
    IntVector halved[(kCount + 1) / 2];
    TWITE_UNROLL
    for (int i = 0; i < kCount; i += 2) {
      const IntVector low = vectors[i];
      const IntVector high = vectors[HWY_MIN(i + 1, kCount - 1)];
      halved[i / 2] =
          hn::Add(hn::ConcatEven(Int32s(), high, low), hn::ConcatOdd(Int32s(), high, low));
    }
    return AddAcross<(kCount + 1) / 2, kSpread / 2>(halved);
  }
}

// Several positions at a time, which share the adding across lanes.
template <typename Step, int kCodeBytes>
void SumInputs(const TileJob& job, int32_t factor, int32_t* terms) {
  constexpr int kTogether = HWY_MIN(kLanes, 8);
  const IntVector all_ones = hn::Set(Int32s(), kCodeBytes == 1 ? 0x01010101 : 0x00010001);
  const auto ones = Step::LoadWeights(reinterpret_cast<const uint8_t*>(&all_ones));
  const int32_t count = job.position_count;
  for (int32_t first = 0; first < count; first += kTogether) {
    ptrdiff_t positions[kTogether];
    IntVector sums[kTogether];
    TWITE_UNROLL
    for (int i = 0; i < kTogether; ++i) {
      positions[i] = job.positions[HWY_MIN(first + i, count - 1)].input;
      sums[i] = hn::Zero(Int32s());
    }
    for (const Tap* tap = job.taps; tap != job.taps + job.tap_count; ++tap) {
      const uint8_t* run = job.input + tap->input;
      const auto add = [&](int words) __attribute__((always_inline)) {
        TWITE_UNROLL
        for (int i = 0; i < kTogether; ++i) {
          const IntVector codes = LoadWords(run + positions[i], words);
          Step::Accumulate(sums[i], Step::LoadActivations(reinterpret_cast<const uint8_t*>(&codes)),
                           ones);
        }
      };
      int32_t left = tap->count * kCodeBytes;
      for (; left >= kLanes; left -= kLanes, run += kVectorBytes) add(kLanes);
      if (left > 0) add(left);
    }
    const auto scaled = hn::BitCast(Bytes(), hn::Mul(AddAcross(sums), hn::Set(Int32s(), factor)));
    auto* const to = reinterpret_cast<uint8_t*>(terms + first);
    if (count - first >= kTogether) {
      StorePiece<kTogether * kWordBytes, 0>(scaled, to);
    } else {
      StorePiece<kTogether * kWordBytes, 0>(scaled, to, (count - first) * kWordBytes);
    }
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
      .tiles = AllTiles<Int8Kernel<false, Int8Step>>(),
      .widens = kWidensLayers,
      .layer_tiles = AllTiles<Int8Kernel<false, StagedStep>>(),
      .relu_tiles = AllTiles<Int8Kernel<true, StagedStep>>(),
      .unsigned_activations = kLowestCode == 0,
      .rescales_in_float = kRescalesInFloat,
      .write_scales = kRescalesInFloat ? WriteFloatScales : WriteIntegerScales,
      .write_relu_scales = WriteReluScales,
      .sum_weights = SumWeights,
      .sum_inputs = SumInputs<Int8Step, 1>,
      .sum_layer_inputs = SumInputs<DepthwiseStep, kWays<StagedStep>>};
  return kKernels;
}

}  // namespace twite::simd
