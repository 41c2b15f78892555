#include "kernels/simd/move.h"

#include <cstring>

#include "kernels/simd/interleaved.h"
#include "kernels/simd/math/lanes.h"

namespace twite::simd {
namespace {

// Ways to move one run.

template <size_t kBytes>
HWY_INLINE void MoveExactly(const uint8_t* from, uint8_t* to, size_t /*bytes*/) {
  std::memcpy(to, from, kBytes);
}

// A run of up to twice kBytes is its two ends, which overlap.
template <size_t kBytes>
HWY_INLINE void MoveEnds(const uint8_t* from, uint8_t* to, size_t bytes) {
  std::memcpy(to, from, kBytes);
  std::memcpy(to + bytes - kBytes, from + bytes - kBytes, kBytes);
}

// Up to a few hundred bytes, a call to memcpy costs as much as the moving.
HWY_INLINE void MoveMedium(const uint8_t* from, uint8_t* to, size_t bytes) {
  const size_t last = bytes - 64;
  for (size_t at = 0; at < last; at += 64) {
    std::memcpy(to + at, from + at, 64);
    asm("");  // Keeps the compiler from turning the loop into that call.
  }
  std::memcpy(to + last, from + last, 64);
}

HWY_INLINE void MoveLong(const uint8_t* from, uint8_t* to, size_t bytes) {
  std::memcpy(to, from, bytes);
}

template <auto kMove>
struct Strided {
  static void Run(const MovePlane& given, const uint8_t* input, uint8_t* output) {
    const auto [rows, columns, bytes] = given;
    for (ptrdiff_t row = 0; row < rows.extent; ++row) {
      const uint8_t* from = input + row * rows.input_stride;
      uint8_t* to = output + row * rows.output_stride;
#pragma GCC unroll 4
      for (ptrdiff_t i = 0; i < columns.extent; ++i) {
        kMove(from + i * columns.input_stride, to + i * columns.output_stride, bytes);
      }
    }
  }
};

template <auto kMove>
struct Picked {
  static void Run(const uint8_t* input, const int32_t* picks, int32_t count, size_t bytes,
                  uint8_t* output) {
#pragma GCC unroll 2
    for (int32_t i = 0; i < count; ++i, output += bytes)
      kMove(input + picks[i] * bytes, output, bytes);
  }
};

template <template <auto> typename Walk>
auto ChooseRuns(size_t bytes) -> decltype(&Walk<MoveLong>::Run) {
  if (bytes == 1) return Walk<MoveExactly<1>>::Run;
  if (bytes == 2) return Walk<MoveExactly<2>>::Run;
  if (bytes == 3) return Walk<MoveEnds<2>>::Run;
  if (bytes == 4) return Walk<MoveExactly<4>>::Run;
  if (bytes <= 8) return bytes == 8 ? Walk<MoveExactly<8>>::Run : Walk<MoveEnds<4>>::Run;
  if (bytes <= 16) return Walk<MoveEnds<8>>::Run;
  if (bytes <= 32) return bytes == 32 ? Walk<MoveExactly<32>>::Run : Walk<MoveEnds<16>>::Run;
  if (bytes <= 64) return bytes == 64 ? Walk<MoveExactly<64>>::Run : Walk<MoveEnds<32>>::Run;
  if (bytes <= 128) return Walk<MoveEnds<64>>::Run;
  return bytes <= 1024 ? Walk<MoveMedium>::Run : Walk<MoveLong>::Run;
}

// Vectors stop short of a row's last word, as the gap after that may be out of bounds.
template <bool kSpreads>
TWITE_FLATTEN void MoveAlternateWords(const MovePlane& given, const uint8_t* input,
                                      uint8_t* output) {
  const auto [rows, columns, bytes] = given;
  for (ptrdiff_t row = 0; row < rows.extent; ++row) {
    const uint8_t* from = input + row * rows.input_stride;
    uint8_t* to = output + row * rows.output_stride;
    ptrdiff_t done = 0;
    for (constexpr int kStep = kSpreads ? kLanes / 2 : kLanes; done + kStep < columns.extent;
         done += kStep) {
      if constexpr (kSpreads) {
        const hn::Rebind<uint32_t, hn::ScalableTag<uint64_t>> half;
        const auto words = hn::BitCast(half, hn::LoadU(hn::Half<Bytes>(), from + 4 * done));
        const IntVector spread =
            hn::BitCast(Int32s(), hn::PromoteTo(hn::ScalableTag<uint64_t>(), words));
        const IntVector both = hn::OddEven(Int8Step::LoadSum(to + 8 * done), spread);
        hn::StoreU(hn::BitCast(Bytes(), both), Bytes(), to + 8 * done);
      } else {
        const IntVector even =
            hn::ConcatEven(Int32s(), Int8Step::LoadSum(from + 8 * done + kVectorBytes),
                           Int8Step::LoadSum(from + 8 * done));
        hn::StoreU(hn::BitCast(Bytes(), even), Bytes(), to + 4 * done);
      }
    }
    for (; done < columns.extent; ++done) {
      MoveExactly<4>(from + done * columns.input_stride, to + done * columns.output_stride, 4);
    }
  }
}

TWITE_FLATTEN bool AllBelow(const int32_t* indices, int32_t count, int32_t limit) {
  auto largest = hn::Zero(UInt32s());
  ForEachVector<kLanes>(count, [&](ptrdiff_t first, int32_t some) {
    largest = hn::Max(largest, hn::BitCast(UInt32s(), LoadSome(Int32s(), indices + first, some)));
  });
  return hn::AllTrue(UInt32s(), largest < hn::Set(UInt32s(), limit));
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

// Between planes and pixels of a few channels. The last vector overlaps its neighbour.
template <typename T, int kChannels, bool kToPixels>
TWITE_FLATTEN void TransposeChannels(const MovePlane& plane, const uint8_t* input,
                                     uint8_t* output) {
  const hn::ScalableTag<T> lanes;
  constexpr ptrdiff_t kStep = kVectorBytes / sizeof(T);
  const ptrdiff_t pixels = plane.columns.extent;
  const ptrdiff_t pitch = kToPixels ? plane.rows.input_stride : plane.rows.output_stride;
  for (ptrdiff_t next = 0; next < pixels; next += kStep) {
    const ptrdiff_t at = HWY_MIN(next, pixels - kStep) * sizeof(T);
    hn::Vec<decltype(lanes)> channels[kChannels];
    if constexpr (!kToPixels)
      LoadChannels(lanes, reinterpret_cast<const T*>(input + at * kChannels), channels);
    TWITE_UNROLL
    for (int i = 0; i < kChannels; ++i) {
      if constexpr (kToPixels) {
        channels[i] = hn::BitCast(lanes, hn::LoadU(Bytes(), input + i * pitch + at));
      } else {
        hn::StoreU(hn::BitCast(Bytes(), channels[i]), Bytes(), output + i * pitch + at);
      }
    }
    if constexpr (kToPixels)
      StoreChannels(channels, lanes, reinterpret_cast<T*>(output + at * kChannels));
  }
}

template <bool kToPixels>
MoveKernel ChooseChannels(size_t bytes, ptrdiff_t channels) {
  static constexpr MoveKernel kKernels[2][3] = {
      {TransposeChannels<uint8_t, 2, kToPixels>, TransposeChannels<uint8_t, 3, kToPixels>,
       TransposeChannels<uint8_t, 4, kToPixels>},
      {TransposeChannels<uint32_t, 2, kToPixels>, TransposeChannels<uint32_t, 3, kToPixels>,
       TransposeChannels<uint32_t, 4, kToPixels>}};
  return kKernels[bytes / 4][channels - 2];
}

MoveKernel ChooseTranspose(size_t bytes) {
  if (bytes <= 2) return bytes == 1 ? Transpose<uint8_t> : Transpose<uint16_t>;
  return bytes == 4 ? Transpose<uint32_t> : Transpose<uint64_t>;
}

}  // namespace

template <>
const MoveKernels& CompiledFor<MoveKernels, kTargetIsa>() {
  static constexpr MoveKernels kKernels = {ChooseRuns<Strided>,       ChooseTranspose,
                                           ChooseChannels<true>,      ChooseChannels<false>,
                                           MoveAlternateWords<false>, MoveAlternateWords<true>,
                                           ChooseRuns<Picked>,        AllBelow};
  return kKernels;
}

}  // namespace twite::simd
