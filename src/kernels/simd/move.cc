#include "kernels/simd/move.h"

#include <cstring>

#include "kernels/simd/target.h"

namespace twite::simd {
namespace {

template <typename Move>
void ForEachRun(const MovePlane& plane, const uint8_t* input, uint8_t* output, const Move& move) {
  const MovePlane::Loop rows = plane.rows;
  const MovePlane::Loop columns = plane.columns;
  for (ptrdiff_t row = 0; row < rows.extent; ++row) {
    const uint8_t* from = input + row * rows.input_stride;
    uint8_t* to = output + row * rows.output_stride;
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < columns.extent; ++i) {
      move(from + i * columns.input_stride, to + i * columns.output_stride);
    }
  }
}

template <size_t kBytes>
void MoveExactly(const MovePlane& plane, const uint8_t* input, uint8_t* output) {
  ForEachRun(plane, input, output,
             [](const uint8_t* from, uint8_t* to) { std::memcpy(to, from, kBytes); });
}

// A run of up to twice kBytes is its two ends, which overlap.
template <size_t kBytes>
void MoveEnds(const MovePlane& plane, const uint8_t* input, uint8_t* output) {
  ForEachRun(plane, input, output, [last = plane.bytes - kBytes](const uint8_t* from, uint8_t* to) {
    std::memcpy(to, from, kBytes);
    std::memcpy(to + last, from + last, kBytes);
  });
}

// Up to a few hundred bytes, a call to memcpy costs as much as the moving.
void MoveMedium(const MovePlane& plane, const uint8_t* input, uint8_t* output) {
  ForEachRun(plane, input, output, [last = plane.bytes - 64](const uint8_t* from, uint8_t* to) {
    for (size_t at = 0; at < last; at += 64) {
      std::memcpy(to + at, from + at, 64);
      asm("");  // Keeps the compiler from turning the loop into that call.
    }
    std::memcpy(to + last, from + last, 64);
  });
}

void MoveLong(const MovePlane& plane, const uint8_t* input, uint8_t* output) {
  ForEachRun(plane, input, output, [bytes = plane.bytes](const uint8_t* from, uint8_t* to) {
    std::memcpy(to, from, bytes);
  });
}

MoveKernel ChooseRuns(size_t bytes) {
  if (bytes == 1) return MoveExactly<1>;
  if (bytes == 2) return MoveExactly<2>;
  if (bytes == 3) return MoveEnds<2>;
  if (bytes == 4) return MoveExactly<4>;
  if (bytes <= 8) return bytes == 8 ? MoveExactly<8> : MoveEnds<4>;
  if (bytes <= 16) return MoveEnds<8>;
  if (bytes <= 32) return MoveEnds<16>;
  if (bytes <= 64) return MoveEnds<32>;
  if (bytes <= 128) return MoveEnds<64>;
  return bytes <= 1024 ? MoveMedium : MoveLong;
}

// Each round interleaves the first half of the vectors with the second. Those rotate an element's
// position by one bit, so after log2(side) of them row and column have changed places.
template <typename T>
HWY_INLINE void TransposeTile(const uint8_t* input, ptrdiff_t input_pitch, uint8_t* output,
                              ptrdiff_t output_pitch) {
  constexpr int kSide = kTileBytes / sizeof(T);
  const hn::Full128<T> lanes;
  const hn::Full128<uint8_t> bytes;
  hn::Vec<decltype(lanes)> tile[kSide];
  hn::Vec<decltype(lanes)> mixed[kSide];
  TWITE_UNROLL
  for (int i = 0; i < kSide; ++i) {
    tile[i] = hn::BitCast(lanes, hn::LoadU(bytes, input + i * input_pitch));
  }
  TWITE_UNROLL
  for (int span = 1; span < kSide; span *= 2) {
    TWITE_UNROLL
    for (int i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(lanes, tile[i], tile[i + kSide / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(lanes, tile[i], tile[i + kSide / 2]);
    }
    TWITE_UNROLL
    for (int i = 0; i < kSide; ++i) tile[i] = mixed[i];
  }
  TWITE_UNROLL
  for (int i = 0; i < kSide; ++i) {
    hn::StoreU(hn::BitCast(bytes, tile[i]), bytes, output + i * output_pitch);
  }
}

// Goes by bands one cache line of the input wide. The last tile of each loop overlaps its
// neighbour.
template <typename T>
void Transpose(const MovePlane& plane, const uint8_t* input, uint8_t* output) {
  constexpr ptrdiff_t kSize = sizeof(T);
  constexpr ptrdiff_t kSide = kTileBytes / kSize;
  constexpr ptrdiff_t kBand = 64 / kSize;
  const MovePlane::Loop rows = plane.rows;
  const MovePlane::Loop columns = plane.columns;
  for (ptrdiff_t band = 0; band < rows.extent; band += kBand) {
    const ptrdiff_t end = HWY_MIN(band + kBand, rows.extent);
    for (ptrdiff_t next = 0; next < columns.extent; next += kSide) {
      const ptrdiff_t column = HWY_MIN(next, columns.extent - kSide);
      for (ptrdiff_t i = band; i < end; i += kSide) {
        const ptrdiff_t row = HWY_MIN(i, end - kSide);
        TransposeTile<T>(input + column * columns.input_stride + row * kSize, columns.input_stride,
                         output + row * rows.output_stride + column * kSize, rows.output_stride);
      }
    }
  }
}

MoveKernel ChooseTranspose(size_t bytes) {
  if (bytes <= 2) return bytes == 1 ? Transpose<uint8_t> : Transpose<uint16_t>;
  return bytes == 4 ? Transpose<uint32_t> : Transpose<uint64_t>;
}

}  // namespace

template <>
const MoveKernels& CompiledFor<MoveKernels, kTargetIsa>() {
  static constexpr MoveKernels kKernels = {ChooseRuns, ChooseTranspose};
  return kKernels;
}

}  // namespace twite::simd
