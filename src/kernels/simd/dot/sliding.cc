#include "kernels/simd/dot/sliding.h"

#include "kernels/simd/dot/float_finish.h"
#include "kernels/simd/dot/interleave.h"
#include "kernels/simd/dot/requantize.h"

namespace twite::simd {
namespace {

// A Filter holds one block's weights, and supplies:
//   Row     a row's three taps, ready to multiply;
//   Sum     which multiplies three rows by the weights;
//   Finish  which turns that into output bytes.

template <bool kHardSwish>
class FloatFilter {
 public:
  static constexpr int kBlockBytes =
      (kFloatHeaderRows + kSlidingTaps * kSlidingTaps) * kVectorBytes;

  struct Row {
    FloatVector left;
    FloatVector middle;
    FloatVector right;
  };

  HWY_INLINE FloatFilter(const SlidingJob& job, const uint8_t* block)
      : bias_(FloatStep::LoadSum(block)),
        min_(hn::Set(Floats(), job.real.min)),
        max_(hn::Set(Floats(), job.real.max)),
        top_(Weights(block, 0)),
        centre_(Weights(block, 1)),
        bottom_(Weights(block, 2)) {}

  static HWY_INLINE Row MakeRow(ByteVector left, ByteVector middle, ByteVector right) {
    return {hn::BitCast(Floats(), left), hn::BitCast(Floats(), middle),
            hn::BitCast(Floats(), right)};
  }

  // In three short chains, as one long one would leave the multipliers waiting.
  HWY_INLINE FloatVector Sum(const Row& top, const Row& centre, const Row& bottom) const {
    const FloatVector first = Rest(top, top_, hn::MulAdd(top.left, top_.left, bias_));
    const FloatVector second = Rest(centre, centre_, hn::Mul(centre.left, centre_.left));
    const FloatVector third = Rest(bottom, bottom_, hn::Mul(bottom.left, bottom_.left));
    return hn::Add(hn::Add(first, second), third);
  }

  HWY_INLINE ByteVector Finish(FloatVector sum) const {
    return hn::BitCast(Bytes(), kHardSwish ? HardSwish(sum) : Clamp(sum, min_, max_));
  }

 private:
  static HWY_INLINE Row Weights(const uint8_t* block, int row) {
    const uint8_t* words = block + (kFloatHeaderRows + row * kSlidingTaps) * kVectorBytes;
    return {FloatStep::LoadSum(words), FloatStep::LoadSum(words + kVectorBytes),
            FloatStep::LoadSum(words + 2 * kVectorBytes)};
  }

  static HWY_INLINE FloatVector Rest(const Row& taps, const Row& weights, FloatVector sum) {
    return hn::MulAdd(taps.right, weights.right, hn::MulAdd(taps.middle, weights.middle, sum));
  }

  FloatVector bias_;
  FloatVector min_;
  FloatVector max_;
  Row top_;
  Row centre_;
  Row bottom_;
};

template <bool kRelu, bool kOffset>
class Int8Filter {
 public:
  static constexpr int kRowBytes = 4 * kVectorBytes;
  static constexpr int kBlockBytes = (kInt8HeaderRows + kSlidingTaps) * kRowBytes;

  using Row = FourVectors;

  HWY_INLINE Int8Filter(const SlidingJob& job, const uint8_t* block)
      : block_(block),
        finish_(job.int8),
        offset_(hn::Set(Int32s(), static_cast<uint8_t>(job.weight_offset) * 0x010101)),
        top_(Load(kInt8HeaderRows)),
        centre_(Load(kInt8HeaderRows + 1)),
        bottom_(Load(kInt8HeaderRows + 2)) {}

  // The fourth byte of each word meets a weight of zero.
  static HWY_INLINE Row MakeRow(ByteVector left, ByteVector middle, ByteVector right) {
    return InterleaveWithinBlocks(left, middle, right, right);
  }

  HWY_INLINE FourVectors Sum(const Row& top, const Row& centre, const Row& bottom) const {
    FourVectors sums = Load(0);
    Add(sums, top, top_);
    Add(sums, centre, centre_);
    Add(sums, bottom, bottom_);
    return sums;
  }

  HWY_INLINE ByteVector Finish(const FourVectors& sums) const {
    const ByteVector bytes = PackBlocks(Rescale(sums.first, 0), Rescale(sums.second, 1),
                                        Rescale(sums.third, 2), Rescale(sums.fourth, 3));
    return kRelu ? bytes : ClampAndFlip(bytes, finish_);
  }

 private:
  HWY_INLINE FourVectors Load(int row) const {
    const uint8_t* words = block_ + row * kRowBytes;
    return {Int8Step::LoadSum(words), Int8Step::LoadSum(words + kVectorBytes),
            Int8Step::LoadSum(words + 2 * kVectorBytes),
            Int8Step::LoadSum(words + 3 * kVectorBytes)};
  }

  HWY_INLINE void Add(IntVector& sum, IntVector taps, IntVector weights) const {
    const Int8Step::Operand activations = Int8Step::Activations(taps);
    Int8Step::Accumulate(sum, activations, Int8Step::Weights(weights));
    if constexpr (kOffset) Int8Step::Accumulate(sum, activations, Int8Step::Weights(offset_));
  }

  HWY_INLINE void Add(FourVectors& sums, const Row& taps, const Row& weights) const {
    Add(sums.first, taps.first, weights.first);
    Add(sums.second, taps.second, weights.second);
    Add(sums.third, taps.third, weights.third);
    Add(sums.fourth, taps.fourth, weights.fourth);
  }

  HWY_INLINE IntVector Rescale(IntVector sum, int vector) const {
    const int32_t zero_point = kRelu ? kLowestCode : finish_.zero_point;
    return Rescaler(block_ + kRowBytes + vector * kVectorBytes, kRowBytes, zero_point)
        .Apply<kRelu>(sum);
  }

  const uint8_t* block_;
  Int8Finish finish_;
  IntVector offset_;
  Row top_;
  Row centre_;
  Row bottom_;
};

// Loads one tap of any row, where all of the vector lies within the row.
class InnerTap {
 public:
  HWY_INLINE InnerTap(const ImageRows& /*image*/, ptrdiff_t offset) : offset_(offset) {}

  HWY_INLINE ByteVector Load(const uint8_t* row) const { return hn::LoadU(Bytes(), row + offset_); }

 private:
  ptrdiff_t offset_;
};

// The same where some of it may be padding, or the bytes need flipping.
class EdgeTap {
 public:
  // A masked load that is all padding still looks at its page, and takes hundreds of cycles if that
  // is not mapped; so it is aimed at the row.
  HWY_INLINE EdgeTap(const ImageRows& image, ptrdiff_t offset)
      : image_(image),
        offset_(offset <= -kVectorBytes || offset >= image.pitch ? 0 : offset),
        inside_(-offset, image.pitch - offset) {}

  HWY_INLINE ByteVector Load(const uint8_t* row) const {
    const ByteVector bytes =
        inside_.Load(row + offset_, hn::Set(Bytes(), image_.fill ^ image_.flip), image_.data,
                     image_.data + ptrdiff_t{image_.count} * image_.pitch);
    return hn::Xor(bytes, hn::Set(Bytes(), image_.flip));
  }

 private:
  ImageRows image_;
  ptrdiff_t offset_;
  ByteRange inside_;
};

template <typename Filter, typename Tap>
HWY_INLINE typename Filter::Row LoadRow(const ImageRows& image, int32_t y, const Tap& left,
                                        const Tap& middle, const Tap& right) {
  if (HWY_UNLIKELY(static_cast<uint32_t>(y) >= static_cast<uint32_t>(image.count))) {
    const ByteVector fill = hn::Set(Bytes(), image.fill);
    return Filter::MakeRow(fill, fill, fill);
  }
  const uint8_t* const row = image.data + ptrdiff_t{y} * image.pitch;
  return Filter::MakeRow(left.Load(row), middle.Load(row), right.Load(row));
}

struct Column {
  const uint8_t* block;
  ptrdiff_t input;  // Where its first tap lies in a row.
  uint8_t* output;
  int bytes;
};

template <typename Filter, int kStride, typename Tap>
HWY_INLINE void Slide(const SlidingJob& job, const Column& column, uintptr_t& prefetch) {
  const Filter filter(job, column.block);
  const ImageRows image = job.image;
  const Tap left(image, column.input);
  const Tap middle(image, column.input + job.tap_step);
  const Tap right(image, column.input + ptrdiff_t{2} * job.tap_step);
  const ptrdiff_t output_pitch = job.output_pitch;
  const ptrdiff_t prefetch_step = job.prefetch_step;

  int32_t y = job.first_row;
  auto top = LoadRow<Filter>(image, y++, left, middle, right);
  auto centre = LoadRow<Filter>(image, y++, left, middle, right);
  auto bottom = LoadRow<Filter>(image, y++, left, middle, right);
  auto sums = filter.Sum(top, centre, bottom);
  uint8_t* output = column.output;
  // Each turn finishes the sums of the one before, so that few instructions wait for their
  // operands.
  for (int32_t rows = job.rows; rows > 1; --rows, output += output_pitch) {
    __builtin_prefetch(reinterpret_cast<const void*>(prefetch), 0, 2);
    prefetch += prefetch_step;
    top = kStride == 1 ? centre : bottom;
    centre = kStride == 1 ? bottom : LoadRow<Filter>(image, y++, left, middle, right);
    bottom = LoadRow<Filter>(image, y++, left, middle, right);
    StoreVector(filter.Finish(sums), output, column.bytes);
    sums = filter.Sum(top, centre, bottom);
  }
  StoreVector(filter.Finish(sums), output, column.bytes);
}

template <typename Filter, int kStride>
HWY_NOINLINE void SlideAll(const SlidingJob& job) {
  const ptrdiff_t last_inner =
      job.image.flip != 0 ? -1 : job.image.pitch - ptrdiff_t{2} * job.tap_step - kVectorBytes;
  const uint8_t* const blocks_end = job.blocks + ptrdiff_t{job.block_count} * Filter::kBlockBytes;
  uintptr_t prefetch = job.prefetch;
  for (ptrdiff_t run = 0; run < job.runs; ++run) {
    const uint8_t* block = job.blocks;
    for (int32_t done = 0; done < job.run_bytes; done += kVectorBytes) {
      const Column column = {block, job.first_tap + run * job.input_run_pitch + done,
                             job.output + run * job.output_run_pitch + done,
                             HWY_MIN(job.run_bytes - done, kVectorBytes)};
      if (column.input >= 0 && column.input <= last_inner) {
        Slide<Filter, kStride, InnerTap>(job, column, prefetch);
      } else {
        Slide<Filter, kStride, EdgeTap>(job, column, prefetch);
      }
      block += Filter::kBlockBytes;
      if (block == blocks_end) block = job.blocks;
    }
  }
}

template <int kStride>
void SlideFloats(const SlidingJob& job) {
  if (job.real.curve == Curve::kHardSwish) return SlideAll<FloatFilter<true>, kStride>(job);
  SlideAll<FloatFilter<false>, kStride>(job);
}

template <int kStride, bool kRelu, bool kOffset>
void SlideInt8(const SlidingJob& job) {
  WithRescaling<SlideAll<Int8Filter<kRelu, kOffset>, kStride>>(job);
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
