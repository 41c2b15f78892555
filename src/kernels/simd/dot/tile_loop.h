// The loop nest of kernels/simd/dot/tiles.h, written once. For per-set source files only.
#pragma once

#include "kernels/simd/dot/multiply.h"
#include "kernels/simd/dot/tiles.h"

namespace twite::simd {
namespace {

#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int kRegisters = 32;
#else
constexpr int kRegisters = 16;
#endif

// A Kernel supplies:
//   Step         the multiply-accumulate;
//   kHeaderRows  the rows of a block before its weights;
//   Finish       which turns a tile of sums into stored outputs.
template <typename Kernel, bool kLanewise, int kRows, int kVectors>
HWY_INLINE void Tile(const TileJob& job, int32_t first) {
  using Step = typename Kernel::Step;
  constexpr ptrdiff_t kRowBytes = ptrdiff_t{kVectors} * kVectorBytes;

  const uint8_t* inputs[kRows];
  typename Step::Sum sums[kRows][kVectors];
  TWITE_UNROLL
  for (int row = 0; row < kRows; ++row) {
    inputs[row] = job.input + job.positions[first + row].input;
    TWITE_UNROLL
    for (int v = 0; v < kVectors; ++v) sums[row][v] = Step::LoadSum(job.block + v * kVectorBytes);
  }

  const uint8_t* const all_weights = job.block + Kernel::kHeaderRows * kRowBytes;
  for (const Tap *tap = job.taps, *end = tap + job.tap_count; tap != end; ++tap) {
    const ptrdiff_t offset = tap->input;
    const uint8_t* const words = all_weights + tap->word * kRowBytes;
    typename Step::Operand weights[kVectors];
    TWITE_UNROLL
    for (int v = 0; v < kVectors; ++v) weights[v] = Step::LoadWeights(words + v * kVectorBytes);
    TWITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const uint8_t* const input = inputs[row] + offset;
      typename Step::Operand activations;
      if constexpr (!kLanewise) activations = Step::BroadcastActivation(input);
      TWITE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        if constexpr (kLanewise) activations = Step::LoadActivations(input + v * kVectorBytes);
        Step::Accumulate(sums[row][v], activations, weights[v]);
      }
    }
  }
  Kernel::Finish(job, first, sums);
}

// As many positions as leave registers for the operands, up to the eight for which x86 has
// pointers.
template <typename Step>
constexpr int TileRows(int vectors) {
  constexpr int kOperandRegisters = sizeof(typename Step::Operand) / kVectorBytes;
  constexpr int kTemporaries = kOperandRegisters > 1 ? 2 : 0;
  const int rows = (kRegisters - kTemporaries - (vectors + 1) * kOperandRegisters) / vectors;
  return rows < 8 ? rows : 8;
}

template <typename Kernel, bool kLanewise, int kVectors>
HWY_NOINLINE void Tiles(const TileJob& job) {
  constexpr int kRows = TileRows<typename Kernel::Step>(kVectors);
  const int32_t count = job.position_count;
  int32_t done = 0;
  for (; count - done >= kRows; done += kRows) Tile<Kernel, kLanewise, kRows, kVectors>(job, done);
  if constexpr (kRows > 4) {
    if (count - done >= 4) {
      Tile<Kernel, kLanewise, 4, kVectors>(job, done);
      done += 4;
    }
  }
  if (count - done >= 2) {
    Tile<Kernel, kLanewise, 2, kVectors>(job, done);
    done += 2;
  }
  if (count > done) Tile<Kernel, kLanewise, 1, kVectors>(job, done);
}

// Kernel::Run<kLanewise, kVectors> is Tiles, with whatever must surround it.
template <typename Kernel>
constexpr TileFunctions AllTiles() {
  if constexpr (kRegisters == 32) {
    return {kLanes,
            4,
            {Kernel::template Run<false, 1>, Kernel::template Run<false, 2>,
             Kernel::template Run<false, 3>, Kernel::template Run<false, 4>},
            {Kernel::template Run<true, 1>, Kernel::template Run<true, 2>,
             Kernel::template Run<true, 3>, Kernel::template Run<true, 4>}};
  } else {
    return {kLanes,
            2,
            {Kernel::template Run<false, 1>, Kernel::template Run<false, 2>},
            {Kernel::template Run<true, 1>, Kernel::template Run<true, 2>}};
  }
}

}  // namespace
}  // namespace twite::simd
