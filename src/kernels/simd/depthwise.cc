#include "kernels/simd/depthwise.h"

#include "kernels/simd/dot/float_finish.h"

namespace twite::simd {
namespace {

constexpr int kOutputs = 8;

// The part of a job that one tile makes.
struct Place {
  const uint8_t* block;
  ptrdiff_t block_bytes;
  ptrdiff_t channel_byte;
  ptrdiff_t column;
  ptrdiff_t column_step;
  int last_bytes;  // Of its last vector.
};

// With kInside, no column is padding.
template <int kTaps, int kStride, bool kInside, int kVectors>
HWY_INLINE void AddRow(const uint8_t* row, size_t pitch, ptrdiff_t at, ptrdiff_t step,
                       const uint8_t* words, ptrdiff_t block_bytes,
                       FloatVector (&sums)[kOutputs][kVectors]) {
  FloatVector weights[kVectors][kTaps];
  TWITE_UNROLL
  for (int i = 0; i < kVectors * kTaps; ++i) {
    weights[i / kTaps][i % kTaps] =
        FloatStep::LoadSum(words + i / kTaps * block_bytes + i % kTaps * kVectorBytes);
  }
  TWITE_UNROLL
  for (int column = 0; column < (kOutputs - 1) * kStride + kTaps; ++column, at += step) {
    // Or the compiler keeps every column's offset, and spills them.
    asm volatile("" : "+r"(at), "+r"(row));
    if (!kInside && HWY_UNLIKELY(static_cast<size_t>(at) >= pitch)) continue;
    TWITE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const FloatVector input = FloatStep::LoadSum(row + at + v * kVectorBytes);
      TWITE_UNROLL
      for (int output = 0; output < kOutputs; ++output) {
        const int tap = column - output * kStride;
        if (tap >= 0 && tap < kTaps) FloatStep::Accumulate(sums[output][v], input, weights[v][tap]);
      }
    }
  }
}

template <int kVectors>
HWY_INLINE void StoreRow(FloatVector (&sums)[kOutputs][kVectors], uint8_t* output, ptrdiff_t step,
                         ptrdiff_t count, int last_bytes) {
  TWITE_UNROLL
  for (int i = 0; i < kOutputs; ++i, output += step) {
    asm volatile("" : "+r"(output));
    if (HWY_UNLIKELY(i >= count)) break;
    TWITE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      StoreVector(hn::BitCast(Bytes(), sums[i][v]), output + v * kVectorBytes,
                  v + 1 < kVectors ? kVectorBytes : last_bytes);
    }
  }
}

// Takes the tile down the job's rows.
template <int kTaps, int kStride, int kVectors, bool kInside>
HWY_NOINLINE void Descend(const SlidingJob& job, const Place place) {
  const ptrdiff_t first = job.first_tap + place.channel_byte + place.column * job.input_run_pitch;
  const ptrdiff_t output_step = place.column_step * job.output_run_pitch;
  const ptrdiff_t count = (job.runs - place.column + place.column_step - 1) / place.column_step;
  uint8_t* output = job.output + place.channel_byte + place.column * job.output_run_pitch;
  for (int32_t row = 0; row < job.rows; ++row, output += job.output_pitch) {
    FloatVector sums[kOutputs][kVectors];
    TWITE_UNROLL
    for (int i = 0; i < kOutputs * kVectors; ++i) {
      sums[i / kVectors][i % kVectors] =
          FloatStep::LoadSum(place.block + i % kVectors * place.block_bytes);
    }
    const uint8_t* words = place.block + kFloatHeaderRows * kVectorBytes;
    ptrdiff_t y = job.first_row + row * job.window.stride;
    for (int32_t tap = 0; tap < job.window.taps && y < job.image.count;
         ++tap, y += job.window.dilation, words += kTaps * kVectorBytes) {
      if (y < 0) continue;
      AddRow<kTaps, kStride, kInside>(job.image.data + y * job.image.pitch, job.image.pitch, first,
                                      job.tap_step, words, place.block_bytes, sums);
    }
    Activate(job.real, place.channel_byte / kWordBytes, sums);
    StoreRow(sums, output, output_step, count, place.last_bytes);
  }
}

template <int kTaps, int kStride>
void Convolve(const SlidingJob& job) {
  constexpr int kVectors = 2 * (kOutputs + kTaps + 1) < kRegisters ? 2 : 1;
  // Outputs that are a dilation apart share their inputs.
  const ptrdiff_t dilation = job.tap_step / job.output_run_pitch;
  const ptrdiff_t block_bytes =
      (kFloatHeaderRows + ptrdiff_t{job.window.taps} * kTaps) * kVectorBytes;
  for (int32_t done = 0; done < job.run_bytes; done += kVectors * kVectorBytes) {
    const int bytes = HWY_MIN(job.run_bytes - done, kVectors * kVectorBytes);
    const auto descend = bytes > kVectorBytes ? Descend<kTaps, kStride, kVectors, false>
                                              : Descend<kTaps, kStride, 1, false>;
    // Three taps have so few multiplies for each column that the test for padding shows.
    const auto inside = bytes > (kVectors - 1) * kVectorBytes
                            ? Descend<kTaps, kStride, kVectors, kTaps == 3>
                            : descend;
    for (ptrdiff_t phase = 0; phase < dilation; ++phase) {
      for (ptrdiff_t column = phase; column < job.runs; column += kOutputs * dilation) {
        const ptrdiff_t first = job.first_tap + done + column * job.input_run_pitch;
        const ptrdiff_t last =
            first + ptrdiff_t{(kOutputs - 1) * kStride + kTaps - 1} * job.tap_step;
        (first >= 0 && last < job.image.pitch ? inside : descend)(
            job, {job.blocks + done / kVectorBytes * block_bytes, block_bytes, done, column,
                  dilation, (bytes - 1) % kVectorBytes + 1});
      }
    }
  }
}

}  // namespace

template <>
const DepthwiseKernels& CompiledFor<DepthwiseKernels, kTargetIsa>() {
  static constexpr DepthwiseKernels kKernels = {{{Convolve<3, 1>, Convolve<3, 2>},
                                                 {Convolve<5, 1>, Convolve<5, 2>},
                                                 {Convolve<7, 1>, Convolve<7, 2>}}};
  return kKernels;
}

}  // namespace twite::simd
