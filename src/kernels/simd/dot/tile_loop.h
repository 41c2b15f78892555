// The loop nest of kernels/simd/dot/tiles.h, written once. For per-set source files only.
#pragma once

#include "kernels/simd/dot/multiply.h"
#include "kernels/simd/dot/tiles.h"

namespace twite::simd {
namespace {

// See SplitTiles.
template <typename Step>
inline constexpr int kWays = 1;

// A step that takes several words at a time has its own loop over them, and height of tile.
template <typename Step>
inline constexpr bool kHasOwnLoop = requires {
  Step::Rows(1);
};

// A lone sum would wait on itself, so this takes the words four at a time with a sum for each,
// until at most four are left. Integers only: the order changes a float's last bits.
HWY_INLINE void AccumulateInFours(IntVector& sum, const uint8_t*& input, ptrdiff_t position,
                                  const uint8_t*& words, const uint8_t* last_words) {
  IntVector parts[4] = {sum, hn::Zero(Int32s()), hn::Zero(Int32s()), hn::Zero(Int32s())};
  for (; last_words - words >= 4 * kVectorBytes;
       words += 4 * kVectorBytes, input += 4 * kWordBytes) {
    TWITE_UNROLL
    for (int i = 0; i < 4; ++i) {
      Int8Step::Accumulate(parts[i],
                           Int8Step::BroadcastActivation(input + position + i * kWordBytes),
                           Int8Step::LoadWeights(words + i * kVectorBytes));
    }
  }
  sum = hn::Add(hn::Add(parts[0], parts[1]), hn::Add(parts[2], parts[3]));
}

// A block of one vector loads as often as it multiplies. So this broadcasts two words at once, and
// half of a lane's products go to the lane beside it in `neighbours`. It may leave one word.
template <int kRows>
HWY_INLINE void AccumulateInPairs(IntVector (&sums)[kRows][1], IntVector (&neighbours)[kRows],
                                  const uint8_t*& input, const ptrdiff_t (&positions)[kRows],
                                  const uint8_t*& words, const uint8_t* last_words) {
  while (words < last_words) {
    const IntVector first = Int8Step::LoadSum(words);
    const IntVector second = Int8Step::LoadSum(words + kVectorBytes);
    const auto own = Int8Step::Weights(hn::OddEven(second, first));
    const auto other = Int8Step::Weights(hn::Shuffle2301(hn::OddEven(first, second)));
    TWITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      int64_t pair = 0;
      std::memcpy(&pair, input + positions[row], sizeof(pair));
      const auto activations =
          Int8Step::Activations(hn::BitCast(Int32s(), hn::Set(hn::ScalableTag<int64_t>(), pair)));
      Int8Step::Accumulate(sums[row][0], activations, own);
      Int8Step::Accumulate(neighbours[row], activations, other);
    }
    words += 2 * kVectorBytes;
    input += 2 * kWordBytes;
    asm("" : "+r"(input));
  }
}

// Whether a dense tile goes by AccumulateWidened.
template <typename Step>
inline constexpr bool kWidens = sizeof(typename Step::Operand) > kVectorBytes;

template <>
inline constexpr int kWays<StagedStep> = kWidensLayers ? 2 : 1;

// One word, for a step whose operands are two halves. They take turns, which leaves registers for
// half as many rows again. A row's second half of activations is `half_step` after its first.
template <typename Step, int kRows, int kVectors, typename Offset>
HWY_INLINE void AccumulateHalves(IntVector (&sums)[kRows][kVectors], const uint8_t* words,
                                 const uint8_t* input, ptrdiff_t half_step,
                                 const Offset& offset_of) {
  TWITE_UNROLL
  for (int half = 0; half < 2; ++half, input += half_step) {
    asm("" : "+r"(input));  // Or the compiler keeps each row's offset twice, and spills them.
    IntVector weights[kVectors];
    TWITE_UNROLL
    for (int v = 0; v < kVectors; ++v) weights[v] = Step::LoadHalf(words + v * kVectorBytes, half);
    TWITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const IntVector activations = Step::BroadcastWord(input + offset_of(row));
      TWITE_UNROLL
      for (int v = 0; v < kVectors; ++v)
        Step::AccumulateHalf(sums[row][v], activations, weights[v]);
    }
  }
}

// For activations that are still bytes. They are widened a vector at a time.
template <typename Step, int kRows, int kVectors>
HWY_INLINE void AccumulateWidened(IntVector (&sums)[kRows][kVectors], const uint8_t* input,
                                  const ptrdiff_t (&positions)[kRows], const uint8_t* words,
                                  ptrdiff_t count, uintptr_t& prefetch, ptrdiff_t prefetch_step) {
  alignas(kVectorBytes) typename Step::Operand widened[kRows];
  for (; count > 0; count -= kLanes, input += kVectorBytes) {
    const ptrdiff_t length = HWY_MIN(count, kLanes);
    const auto wanted = hn::FirstN(Int32s(), length);
    TWITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const uint8_t* const run = input + positions[row];
      widened[row] = Step::Activations(
          length == kLanes
              ? Step::LoadSum(run)
              : hn::MaskedLoad(wanted, Int32s(), reinterpret_cast<const int32_t*>(run)));
    }
    const auto* word = reinterpret_cast<const uint8_t*>(widened);
    asm volatile("" : "+r"(word) : : "memory");  // They are to stay in memory.
    for (const uint8_t* const end = word + length * kWordBytes; word != end;
         word += kWordBytes, words += kVectors * kVectorBytes) {
      __builtin_prefetch(reinterpret_cast<const void*>(prefetch), 0, 2);
      prefetch += prefetch_step;
      AccumulateHalves<Step>(sums, words, word, kVectorBytes,
                             [](int row) { return 2 * row * kVectorBytes; });
    }
  }
}

// One word of every position.
template <typename Step, bool kLanewise, int kRows, int kVectors>
HWY_INLINE void AccumulateWord(typename Step::Sum (&sums)[kRows][kVectors], const uint8_t* input,
                               const ptrdiff_t (&positions)[kRows], const uint8_t* words) {
  if constexpr (kWidens<Step> && kWays<Step> == 2) {
    AccumulateHalves<Step>(sums, words, input, kWordBytes, [&](int row) { return positions[row]; });
  } else {
    typename Step::Operand weights[kVectors];
    TWITE_UNROLL
    for (int v = 0; v < kVectors; ++v) weights[v] = Step::LoadWeights(words + v * kVectorBytes);
    TWITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const uint8_t* const word = input + positions[row];
      if constexpr (kLanewise) {
        TWITE_UNROLL
        for (int v = 0; v < kVectors; ++v)
          Step::Accumulate(sums[row][v], Step::LoadActivations(word + v * kVectorBytes),
                           weights[v]);
      } else {
        const auto activations = Step::BroadcastActivation(word);
        TWITE_UNROLL
        for (int v = 0; v < kVectors; ++v) Step::Accumulate(sums[row][v], activations, weights[v]);
      }
    }
  }
}

// A Kernel supplies:
//   Step         the multiply-accumulate;
//   kHeaderRows  the rows of a block before its weights;
//   Finish       which turns a tile of sums into stored outputs.
// If kCount is not 0, every tap has that many words.
template <typename Kernel, bool kLanewise, int kRows, int kVectors, int kCount = 0>
HWY_INLINE void Tile(const TileJob& job, ptrdiff_t first, uintptr_t& prefetch) {
  using Step = typename Kernel::Step;
  constexpr ptrdiff_t kRowBytes = ptrdiff_t{kVectors} * kVectorBytes;

  // Or the compiler steps a pointer to each row's position from tile to tile, and spills them.
  asm volatile("" : "+r"(first));
  ptrdiff_t positions[kRows];
  typename Step::Sum sums[kRows][kVectors];
  TWITE_UNROLL
  for (int row = 0; row < kRows; ++row) {
    positions[row] = job.positions[first + row].input;
    TWITE_UNROLL
    for (int v = 0; v < kVectors; ++v) sums[row][v] = Step::LoadSum(job.block + v * kVectorBytes);
  }

  if constexpr (!kLanewise && hwy::IsSame<Step, FloatStep>()) {
    if (HWY_UNLIKELY(job.resumes)) {
      TWITE_UNROLL
      for (int i = 0; i < kRows * kVectors; ++i) {
        const uint8_t* const pixel = job.output + job.positions[first + i / kVectors].output;
        sums[i / kVectors][i % kVectors] = Step::LoadSum(pixel + i % kVectors * kVectorBytes);
      }
    }
  }

  constexpr bool kInPairs = !kLanewise && kLanes == 16 && kRows > 1 && kVectors == 1 &&
                            kCount == 0 && hwy::IsSame<Step, Int8Step>();
  IntVector neighbours[kRows] = {};

  const Tap* tap = job.taps;
  const Tap* const end = tap + job.tap_count;
  do {
    const uint8_t* input = job.input + tap->input;
    const uint8_t* words = job.block + (Kernel::kHeaderRows + tap->word) * kRowBytes;
    if constexpr (kCount > 0) {
      TWITE_UNROLL
      for (int i = 0; i < kCount; ++i, words += kRowBytes, input += kWordBytes * kWays<Step>) {
        asm volatile("" : "+r"(input));
        AccumulateWord<Step, kLanewise>(sums, input, positions, words);
      }
      continue;
    }
    if constexpr (!kLanewise && kWidens<Step> && kWays<Step> == 1 && kRows > 1) {
      AccumulateWidened<Step>(sums, input, positions, words, tap->count, prefetch,
                              job.prefetch_step);
      continue;
    }
    if constexpr (kHasOwnLoop<Step>) {
      Step::AccumulateRun(sums, input, positions, words, tap->count, prefetch, job.prefetch_step);
      continue;
    }
    const uint8_t* const last_words = words + (tap->count - 1) * kRowBytes;
    if constexpr (!kLanewise && kRows * kVectors == 1 && hwy::IsSame<Step, Int8Step>()) {
      AccumulateInFours(sums[0][0], input, positions[0], words, last_words);
    }
    if constexpr (kInPairs) {
      AccumulateInPairs(sums, neighbours, input, positions, words, last_words);
      if (words > last_words) continue;
    }
    while (true) {
      // A narrow tile has no loads to spare, and few weights to wait for.
      if constexpr (kVectors > 1) {
        __builtin_prefetch(reinterpret_cast<const void*>(prefetch), 0, 2);
        prefetch += job.prefetch_step;
      }
      AccumulateWord<Step, kLanewise>(sums, input, positions, words);
      if (kLanewise || words == last_words) break;
      words += kRowBytes;
      input += kWordBytes * kWays<Step>;
      asm("" : "+r"(input));  // Or the compiler steps a pointer for each position.
    }
  } while (++tap != end);
  if constexpr (kInPairs) {
    TWITE_UNROLL
    for (int row = 0; row < kRows; ++row) sums[row][0] += hn::Shuffle2301(neighbours[row]);
  }
  asm volatile("" : "+r"(first));
  Kernel::template Finish<kLanewise>(job, first, sums);
}

// As many positions as leave registers for the operands, up to the eight for which x86 has
// pointers.
template <typename Step>
constexpr int TileRows(int vectors, bool lanewise) {
  if constexpr (kHasOwnLoop<Step>) return Step::Rows(vectors);
  const int each = kWidens<Step> && lanewise ? 2 : 1;
  const int temporaries = kWidens<Step> ? each : 0;
  const int rows = (kRegisters - temporaries - (vectors + 1) * each) / vectors;
  return rows < 8 ? rows : 8;
}

template <typename Kernel, bool kLanewise, int kVectors>
HWY_NOINLINE void Tiles(const TileJob& job) {
  constexpr int kRows = TileRows<typename Kernel::Step>(kVectors, kLanewise);
  const ptrdiff_t count = job.position_count;
  // Prefetching an unmapped address walks the page tables each time.
  uintptr_t prefetch =
      job.prefetch_step != 0 ? job.prefetch : reinterpret_cast<uintptr_t>(job.block);
  ptrdiff_t done = 0;
  for (; count - done >= kRows; done += kRows) {
    Tile<Kernel, kLanewise, kRows, kVectors>(job, done, prefetch);
  }
  if constexpr (kRows > 4) {
    if (count - done >= 4) {
      Tile<Kernel, kLanewise, 4, kVectors>(job, done, prefetch);
      done += 4;
    }
  }
  if (count - done >= 2) {
    Tile<Kernel, kLanewise, 2, kVectors>(job, done, prefetch);
    done += 2;
  }
  if (count > done) Tile<Kernel, kLanewise, 1, kVectors>(job, done, prefetch);
}

// Kernel::Run<kLanewise, kVectors> is Tiles, with whatever must surround it.
template <typename Kernel, int kVectors = kRegisters / 8>
constexpr TileFunctions AllTiles() {
  TileFunctions all = {kLanes};
  if constexpr (kVectors > 1) all = AllTiles<Kernel, kVectors - 1>();
  all.max_vectors = kVectors;
  all.rows[kVectors - 1] = TileRows<typename Kernel::Step>(kVectors, false);
  all.dense[kVectors - 1] = Kernel::template Run<false, kVectors>;
  all.lanewise[kVectors - 1] = Kernel::template Run<true, kVectors>;
  return all;
}

}  // namespace
}  // namespace twite::simd
