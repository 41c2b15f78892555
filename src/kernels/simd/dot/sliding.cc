#include "kernels/simd/dot/sliding.h"

#include <type_traits>

#include "kernels/simd/dot/sliding_windows.h"

namespace twite::simd {
namespace {

HWY_INLINE bool IsAllPadding(const ImageRows& image, ptrdiff_t offset) {
  return offset <= -kVectorBytes || offset >= image.pitch;
}

// Loads one tap from the row that starts `at` bytes into the image. All of its vector lies within
// the row. Where scalar instructions are to spare, it may instead lie all outside, and read
// `padding`.
class WholeTap {
 public:
  static constexpr bool kPaired = false;
  static constexpr bool kPads = HWY_ARCH_X86;

  static HWY_INLINE bool Suits(const SlidingJob& job, ptrdiff_t offset) {
    return (offset >= 0 && offset <= job.image.pitch - kVectorBytes) ||
           IsAllPadding(job.image, offset);
  }

  HWY_INLINE WholeTap(const SlidingJob& job, ptrdiff_t offset, const uint8_t* padding)
      : moves_(kPads && IsAllPadding(job.image, offset) ? 0 : -1),
        first_(moves_ != 0 ? job.image.data + offset : padding) {}

  HWY_INLINE ByteVector Load(ptrdiff_t at) const {
    return hn::LoadU(Bytes(), first_ + (at & moves_));
  }

 private:
  ptrdiff_t moves_;
  const uint8_t* first_;
};

// The same where some of it may be padding, or the bytes need flipping.
class EdgeTap {
 public:
  static constexpr bool kPaired = false;

  // A masked load that is all padding still looks at its page, and takes hundreds of cycles if that
  // is not mapped; so it is aimed at the row.
  HWY_INLINE EdgeTap(const SlidingJob& job, ptrdiff_t offset, const uint8_t* /*padding*/)
      : offset_(IsAllPadding(job.image, offset) ? 0 : offset),
        inside_(-offset, job.image.pitch - offset),
        fill_(hn::Set(Bytes(), job.image.fill ^ job.image.flip)),
        flip_(hn::Set(Bytes(), job.image.flip)),
        start_(job.image.data),
        end_(start_ + ptrdiff_t{job.image.count} * job.image.pitch) {}

  HWY_INLINE ByteVector Load(ptrdiff_t at) const {
    return hn::Xor(inside_.Load(start_ + at + offset_, fill_, start_, end_), flip_);
  }

 private:
  ptrdiff_t offset_;
  ByteRange inside_;
  ByteVector fill_;
  ByteVector flip_;
  const uint8_t* start_;
  const uint8_t* end_;
};

HWY_INLINE IntVector LoadLanes(const int8_t* values) {
  return hn::PromoteTo(Int32s(), hn::LoadU(hn::Rebind<int8_t, Int32s>(), values));
}

// See PixelPairing.
template <typename Tap>
class PairedTap {
 public:
  static constexpr bool kPaired = true;

  static HWY_INLINE bool Suits(const SlidingJob& job, ptrdiff_t offset) {
    return Tap::Suits(job, offset) && Tap::Suits(job, offset + job.pairing.distance);
  }

  HWY_INLINE PairedTap(const SlidingJob& job, ptrdiff_t offset, const uint8_t* padding)
      : first_(job, offset, padding),
        second_(job, offset + job.pairing.distance, padding),
        from_second_(hn::MaskFromVec(LoadLanes(job.pairing.from_second))) {}

  HWY_INLINE ByteVector Load(ptrdiff_t at) const {
    return hn::BitCast(Bytes(),
                       hn::IfThenElse(from_second_, hn::BitCast(Int32s(), second_.Load(at)),
                                      hn::BitCast(Int32s(), first_.Load(at))));
  }

 private:
  Tap first_;
  Tap second_;
  hn::Mask<Int32s> from_second_;
};

struct Column {
  const uint8_t* block;
  ptrdiff_t input;  // Where its first tap lies in a row.
  uint8_t* output;
  int bytes;
  int32_t first_row;
  int32_t rows;
  const uint8_t* padding;
};

template <typename Window, int kStride, typename Tap>
HWY_INLINE void Slide(const SlidingJob& job, const Column& column, uintptr_t& prefetch) {
  const ImageRows image = job.image;
  const Tap left(job, column.input, column.padding);
  const Tap middle(job, column.input + job.tap_step, column.padding);
  const Tap right(job, column.input + ptrdiff_t{2} * job.tap_step, column.padding);
  const ptrdiff_t dilation = job.window.dilation;
  const ptrdiff_t input_step = dilation * image.pitch;
  const ptrdiff_t output_step = dilation * job.output_pitch;
  const ptrdiff_t prefetch_step = job.prefetch_step;
  const size_t image_bytes = static_cast<size_t>(image.count) * image.pitch;

  ptrdiff_t next = ptrdiff_t{column.first_row} * image.pitch;
  Taps taps;
  const auto next_row = [&]() __attribute__((always_inline))->const Taps& {
    if (HWY_LIKELY(static_cast<size_t>(next) < image_bytes)) {
      taps.left = left.Load(next);
      taps.middle = middle.Load(next);
      taps.right = right.Load(next);
    } else {
      taps.left = taps.middle = taps.right = hn::Load(Bytes(), column.padding);
    }
    next += input_step;
    return taps;
  };

  Window window(job, column.block);
  window.Open(next_row());
  window.Continue(next_row());
  uint8_t* output = column.output;
  const auto order = hn::IndicesFromVec(Int32s(), LoadLanes(job.pairing.output_order));
  const auto store = [&]() __attribute__((always_inline)) {
    ByteVector result = window.Result();
    if constexpr (Tap::kPaired) {
      result = hn::BitCast(Bytes(), hn::TableLookupLanes(hn::BitCast(Int32s(), result), order));
    }
    StoreVector(result, output, column.bytes);
    output += output_step;
    __builtin_prefetch(reinterpret_cast<const void*>(prefetch), 0, 2);
    prefetch += prefetch_step;
  };
  // Each turn stores the output of the one before, so that few instructions wait.
  const auto turn = [&]() __attribute__((always_inline)) {
    if constexpr (kStride == 2) window.Continue(next_row());
    const Taps& bottom = next_row();
    store();
    window.Complete(bottom);
  };
  // On Arm, copying a register takes a turn of a multiplier's pipe.
  constexpr int kTurns = HWY_ARCH_ARM && kStride == 1 ? Window::kPeriod : 1;
  window.Complete(next_row());
  for (int32_t rows = column.rows - 1; rows > 0; rows -= kTurns) {
    turn();
    if constexpr (kTurns > 1) {
      if (HWY_UNLIKELY(rows == 1)) break;
      turn();
    }
    if constexpr (kTurns > 2) {
      if (HWY_UNLIKELY(rows == 2)) break;
      turn();
    }
  }
  store();
}

template <typename Window, int kStride, template <typename> class Wrapped>
HWY_NOINLINE void SlideColumns(const SlidingJob& job) {
  using Whole = Wrapped<WholeTap>;
  alignas(kVectorBytes) uint8_t padding[kVectorBytes];
  hn::Store(hn::Set(Bytes(), job.image.fill), Bytes(), padding);
  const auto is_whole = [&](ptrdiff_t first) {
    return WholeTap::kPads && job.image.flip == 0 && Whole::Suits(job, first) &&
           Whole::Suits(job, first + job.tap_step) &&
           Whole::Suits(job, first + ptrdiff_t{2} * job.tap_step);
  };
  const ptrdiff_t last_inner = job.image.flip != 0 ? -1
                                                   : job.image.pitch - ptrdiff_t{2} * job.tap_step -
                                                         job.pairing.distance - kVectorBytes;
  const uint8_t* const blocks_end = job.blocks + ptrdiff_t{job.block_count} * Window::kBlockBytes;
  const int32_t dilation = job.window.dilation;
  uintptr_t prefetch = job.prefetch;
  // Rows that are a dilation apart share their inputs.
  for (int32_t phase = 0; phase < HWY_MIN(dilation, job.rows); ++phase) {
    const int32_t rows = dilation == 1 ? job.rows : (job.rows - phase - 1) / dilation + 1;
    uint8_t* const output = job.output + ptrdiff_t{phase} * job.output_pitch;
    for (ptrdiff_t run = 0; run < job.runs; ++run) {
      const uint8_t* block = job.blocks;
      for (int32_t done = 0; done < job.run_bytes; done += kVectorBytes) {
        const auto at = static_cast<int32_t>(run * job.output_run_pitch + done);
        const Column column = {
            block,
            job.first_tap + run * job.input_run_pitch + done,
            output + at,
            HWY_MIN(HWY_MIN(job.run_bytes - done, job.output_pitch - at), kVectorBytes),
            job.first_row + phase,
            rows,
            padding};
        if ((column.input >= 0 && column.input <= last_inner) || is_whole(column.input)) {
          Slide<Window, kStride, Whole>(job, column, prefetch);
        } else {
          Slide<Window, kStride, Wrapped<EdgeTap>>(job, column, prefetch);
        }
        block += Window::kBlockBytes;
        if (block == blocks_end) block = job.blocks;
      }
    }
  }
}

template <typename Window, int kStride>
HWY_NOINLINE void SlideAll(const SlidingJob& job) {
  if constexpr (kStride == 2) {
    if (job.pairing.distance != 0) return SlideColumns<Window, kStride, PairedTap>(job);
  }
  SlideColumns<Window, kStride, std::type_identity_t>(job);
}

template <int kStride>
void SlideFloats(const SlidingJob& job) {
  if (job.real.curve == Curve::kHardSwish)
    return SlideAll<PartialSums<FloatFilter<true>, kStride>, kStride>(job);
  SlideAll<PartialSums<FloatFilter<false>, kStride>, kStride>(job);
}

template <int kStride, bool kRelu, bool kOffset>
void SlideInt8(const SlidingJob& job) {
  using Window = std::conditional_t<kWidensLayers, PartialSums<PairFilter<kRelu>, kStride>,
                                    DotWindow<kRelu, kOffset>>;
  WithRescaling<SlideAll<Window, kStride>>(job);
}

}  // namespace

template <>
const SlidingKernels& CompiledFor<SlidingKernels, kTargetIsa>() {
  static constexpr SlidingKernels kKernels = {
      {SlideFloats<1>, SlideFloats<2>},
      {{{SlideInt8<1, false, false>, SlideInt8<1, false, true>},
        {SlideInt8<1, true, false>, SlideInt8<1, true, true>}},
       {{SlideInt8<2, false, false>, SlideInt8<2, false, true>},
        {SlideInt8<2, true, false>, SlideInt8<2, true, true>}}}};
  return kKernels;
}

}  // namespace twite::simd
