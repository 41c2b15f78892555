#include "kernels/simd/dot/sequence.h"

#include "kernels/simd/dot/interleave.h"
#include "kernels/simd/dot/partial.h"
#include "kernels/simd/dot/requantize.h"

namespace twite::simd {
namespace {

constexpr int kRowBytes = kSequenceVectors * kVectorBytes;

// What every position of a block needs. Loading it each time would take longer than multiplying.
struct Header {
  HWY_INLINE Header(const uint8_t* block, int32_t zero_point, int v)
      : bias(Int8Step::LoadSum(block + v * kVectorBytes)),
        rescaler(block + kRowBytes + v * kVectorBytes, kRowBytes, zero_point) {}

  IntVector bias;
  Rescaler rescaler;
};

// `load` gives the block's channels at a place in the input.
template <typename Load>
HWY_INLINE ByteVector Position(const SequenceJob& job, const uint8_t* input, const uint8_t* block,
                               const Header (&headers)[kSequenceVectors], const Load& load) {
  IntVector sums[kSequenceVectors];
  TWITE_UNROLL
  for (int v = 0; v < kSequenceVectors; ++v) sums[v] = headers[v].bias;
  const uint8_t* weights = block + kInt8HeaderRows * kRowBytes;
  for (int32_t first = 0; first < job.taps; first += 4, weights += kRowBytes) {
    // Taps past the last read it again, and meet weights of zero.
    const auto tap = [&](int32_t i) {
      return load(input + HWY_MIN(first + i, job.taps - 1) * job.tap_step) ^
             hn::Set(Bytes(), job.input_flip);
    };
    const auto add = [&](int v, IntVector words) {
      Int8Step::Accumulate(sums[v], Int8Step::Activations(words),
                           Int8Step::LoadWeights(weights + v * kVectorBytes));
    };
    const FourVectors words = InterleaveWithinBlocks(tap(0), tap(1), tap(2), tap(3));
    add(0, words.first);
    add(1, words.second);
    add(2, words.third);
    add(3, words.fourth);
  }
  TWITE_UNROLL
  for (int v = 0; v < kSequenceVectors; ++v) sums[v] = headers[v].rescaler.Apply<false>(sums[v]);
  return ClampAndFlip(PackBlocks(sums[0], sums[1], sums[2], sums[3]), job.int8);
}

TWITE_FLATTEN HWY_NOINLINE void Depthwise(const SequenceJob& given) {
  const SequenceJob job = given;
  const ptrdiff_t block_bytes = ptrdiff_t{kInt8HeaderRows + (job.taps + 3) / 4} * kRowBytes;
  const uint8_t* const end = job.input + (job.positions - 1) * job.position_step +
                             (job.taps - 1) * job.tap_step + job.channels;
  const uint8_t* block = job.blocks;
  for (int32_t first = 0; first < job.channels; first += kVectorBytes, block += block_bytes) {
    const int count = HWY_MIN(job.channels - first, kVectorBytes);
    const int32_t zero = job.int8.zero_point;
    const Header headers[] = {
        {block, zero, 0}, {block, zero, 1}, {block, zero, 2}, {block, zero, 3}};
    for (ptrdiff_t position = 0; position < job.positions; ++position) {
      const uint8_t* const input = job.input + position * job.position_step + first;
      uint8_t* const output = job.output + position * job.channels + first;
      if (count == kVectorBytes) {
        const auto load = [](const uint8_t* from) { return hn::LoadU(Bytes(), from); };
        hn::StoreU(Position(job, input, block, headers, load), Bytes(), output);
        continue;
      }
      const auto load = [&](const uint8_t* from) {
        const bool whole = kVectorBytes < 64 && end - from >= kVectorBytes;
        return whole ? hn::LoadU(Bytes(), from) : LoadFirst(from, count);
      };
      StorePiece<kVectorBytes, 0>(Position(job, input, block, headers, load), output, count);
    }
  }
}

}  // namespace

template <>
const SequenceKernels& CompiledFor<SequenceKernels, kTargetIsa>() {
  static constexpr SequenceKernels kKernels = {WithRescaling<Depthwise, SequenceJob>};
  return kKernels;
}

}  // namespace twite::simd
