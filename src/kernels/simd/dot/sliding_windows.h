// The arithmetic of kernels/simd/dot/sliding.h. For per-set source files only.
#pragma once

#include "kernels/simd/dot/float_finish.h"
#include "kernels/simd/dot/interleave.h"
#include "kernels/simd/dot/requantize.h"
#include "kernels/simd/dot/sliding.h"

namespace twite::simd {
namespace {

// The three taps of one row of input.
struct Taps {
  ByteVector left;
  ByteVector middle;
  ByteVector right;
};

// A Window holds one block's weights, and what is known of the outputs that are under way:
//   Open      takes the first output's top row;
//   Continue  takes a centre row that completes nothing: the first, and each at stride 2;
//   Complete  takes an output's bottom row;
//   Result    gives that output.
// At stride 1, what it holds is back in the same registers after kPeriod rows.

enum FilterRow { kTop, kCentre, kBottom };

// A Window that adds each row to the sums that it meets. A vector of output has Filter::kParts
// vectors of sums, and for each the Filter supplies:
//   Prepare  which makes the next row's taps ready to multiply;
//   Start    the bias;
//   Add      which adds the product of a row and one row of weights;
//   Finish   which rescales or activates. Pack then joins the parts.
template <typename Filter, int kStride>
class PartialSums {
 public:
  using Sum = typename Filter::Sum;
  static constexpr int kBlockBytes = Filter::kBlockBytes;
  static constexpr int kPeriod = 2;

  HWY_INLINE PartialSums(const SlidingJob& job, const uint8_t* block) : filter_(job, block) {}

  HWY_INLINE void Open(const Taps& top) {
    TWITE_UNROLL
    for (int i = 0; i < Filter::kParts; ++i) Begin(filter_.Prepare(top, i), i);
  }

  HWY_INLINE void Complete(const Taps& bottom) {
    Sum results[Filter::kParts];
    TWITE_UNROLL
    for (int i = 0; i < Filter::kParts; ++i) {
      const auto& row = filter_.Prepare(bottom, i);
      results[i] = filter_.Finish(filter_.Add(older_[i], row, kBottom, i), i);
      if constexpr (kStride == 1) older_[i] = filter_.Add(newer_[i], row, kCentre, i);
      Begin(row, i);
    }
    result_ = filter_.Pack(results);
  }

  HWY_INLINE ByteVector Result() const { return result_; }

  HWY_INLINE void Continue(const Taps& centre) {
    TWITE_UNROLL
    for (int i = 0; i < Filter::kParts; ++i) {
      const auto& row = filter_.Prepare(centre, i);
      older_[i] = filter_.Add(newer_[i], row, kCentre, i);
      if constexpr (kStride == 1) Begin(row, i);
    }
  }

 private:
  template <typename Row>
  HWY_INLINE void Begin(const Row& row, int part) {
    newer_[part] = filter_.Add(filter_.Start(part), row, kTop, part);
  }

  Filter filter_;
  Sum older_[Filter::kParts];  // With two rows added.
  Sum newer_[Filter::kParts];  // With one.
  ByteVector result_;
};

template <bool kHardSwish>
class FloatFilter {
 public:
  using Sum = FloatVector;
  static constexpr int kParts = 1;
  static constexpr int kBlockBytes =
      (kFloatHeaderRows + kSlidingTaps * kSlidingTaps) * kVectorBytes;

  HWY_INLINE FloatFilter(const SlidingJob& job, const uint8_t* block)
      : block_(block),
        min_(hn::Set(Floats(), job.real.min)),
        max_(hn::Set(Floats(), job.real.max)) {
    TWITE_UNROLL
    for (int i = 0; i < kSlidingTaps * kSlidingTaps; ++i) {
      weights_[i / kSlidingTaps][i % kSlidingTaps] =
          FloatStep::LoadSum(block + (kFloatHeaderRows + i) * kVectorBytes);
    }
  }

  static HWY_INLINE const Taps& Prepare(const Taps& taps, int /*part*/) { return taps; }
  HWY_INLINE Sum Start(int /*part*/) const { return FloatStep::LoadSum(block_); }

  HWY_INLINE Sum Add(Sum sum, const Taps& taps, FilterRow row, int /*part*/) const {
    sum = hn::MulAdd(hn::BitCast(Floats(), taps.left), weights_[row][0], sum);
    sum = hn::MulAdd(hn::BitCast(Floats(), taps.middle), weights_[row][1], sum);
    return hn::MulAdd(hn::BitCast(Floats(), taps.right), weights_[row][2], sum);
  }

  HWY_INLINE Sum Finish(Sum sum, int /*part*/) const {
    return kHardSwish ? HardSwish(sum) : Clamp(sum, min_, max_);
  }
  static HWY_INLINE ByteVector Pack(const Sum (&parts)[1]) {
    return hn::BitCast(Bytes(), parts[0]);
  }

 private:
  const uint8_t* block_;
  FloatVector min_;
  FloatVector max_;
  FloatVector weights_[kSlidingTaps][kSlidingTaps];
};

// What the two ways to multiply bytes share.
template <bool kRelu, int kWeightRows>
class Int8Block {
 public:
  using Sum = IntVector;
  static constexpr int kParts = 4;
  static constexpr int kRowBytes = kParts * kVectorBytes;
  static constexpr int kBlockBytes = (kInt8HeaderRows + kWeightRows) * kRowBytes;

  HWY_INLINE Int8Block(const SlidingJob& job, const uint8_t* block)
      : block_(block), finish_(job.int8) {}

  HWY_INLINE Sum Start(int part) const { return Int8Step::LoadSum(block_ + part * kVectorBytes); }

  HWY_INLINE Sum Finish(Sum sum, int part) const {
    const int32_t zero_point = kRelu ? kLowestCode : finish_.zero_point;
    return Rescaler(block_ + kRowBytes + part * kVectorBytes, kRowBytes, zero_point)
        .Apply<kRelu>(sum);
  }

  HWY_INLINE ByteVector Pack(const Sum (&parts)[kParts]) const {
    const ByteVector bytes = PackBlocks(parts[0], parts[1], parts[2], parts[3]);
    return kRelu ? bytes : ClampAndFlip(bytes, finish_);
  }

 protected:
  HWY_INLINE IntVector Weights(int row, int part) const {
    return Int8Step::LoadSum(block_ + (kInt8HeaderRows + row) * kRowBytes + part * kVectorBytes);
  }

 private:
  const uint8_t* block_;
  Int8Finish finish_;
};

// With a dot instruction a row is as small as its sums, so this Window keeps the rows. It wastes no
// product at the bottom of a column, and has registers to rescale an output a row later.
template <bool kRelu, bool kOffset>
class DotWindow : public Int8Block<kRelu, kSlidingTaps> {
 public:
  static constexpr int kPeriod = 3;

  HWY_INLINE DotWindow(const SlidingJob& job, const uint8_t* block)
      : Int8Block<kRelu, kSlidingTaps>(job, block),
        offset_(hn::Set(Int32s(), static_cast<uint8_t>(job.weight_offset) * 0x010101)) {
    TWITE_UNROLL
    for (int i = 0; i < 4 * kSlidingTaps; ++i) weights_[i / 4][i % 4] = this->Weights(i / 4, i % 4);
  }

  HWY_INLINE void Open(const Taps& top) { Continue(top); }

  HWY_INLINE void Continue(const Taps& centre) {
    TWITE_UNROLL
    for (int i = 0; i < 4; ++i) Shift(centre, i);
  }

  HWY_INLINE void Complete(const Taps& bottom) {
    TWITE_UNROLL
    for (int i = 0; i < 4; ++i) {
      Shift(bottom, i);
      sums_[i] = this->Start(i);
      TWITE_UNROLL
      for (int row = 0; row < kSlidingTaps; ++row) {
        DepthwiseStep::Accumulate(sums_[i], rows_[row][i], weights_[row][i]);
        if constexpr (kOffset) DepthwiseStep::Accumulate(sums_[i], rows_[row][i], offset_);
      }
    }
  }

  HWY_INLINE ByteVector Result() const {
    return this->Pack({this->Finish(sums_[0], 0), this->Finish(sums_[1], 1),
                       this->Finish(sums_[2], 2), this->Finish(sums_[3], 3)});
  }

 private:
  // The fourth byte of each word meets a weight of zero.
  HWY_INLINE void Shift(const Taps& taps, int part) {
    rows_[kTop][part] = rows_[kCentre][part];
    rows_[kCentre][part] = rows_[kBottom][part];
    rows_[kBottom][part] = InterleaveQuarter(taps.left, taps.middle, taps.right, taps.right, part);
  }

  IntVector offset_;
  IntVector weights_[kSlidingTaps][4];
  IntVector rows_[kSlidingTaps][4] = {};
  IntVector sums_[4];
};

// The right taps pair up down the image, so that nine products take five multiplies.
template <bool kRelu>
class PairFilter : public Int8Block<kRelu, kWidenedSlidingRows> {
 public:
  struct Row {
    IntVector left_and_middle;
    IntVector rights;
  };

  using Int8Block<kRelu, kWidenedSlidingRows>::Int8Block;

  HWY_INLINE Row Prepare(const Taps& taps, int part) {
    const Row row = {PairQuarter(taps.left, taps.middle, part),
                     PairQuarter(last_right_, taps.right, part)};
    if (part == 3) last_right_ = taps.right;
    return row;
  }

  HWY_INLINE IntVector Add(IntVector sum, const Row& taps, FilterRow row, int part) const {
    DepthwiseStep::Accumulate(sum, this->Weights(row, part), taps.left_and_middle);
    if (row != kCentre) {
      DepthwiseStep::Accumulate(sum, this->Weights(kSlidingTaps + row / 2, part), taps.rights);
    }
    return sum;
  }

 private:
  ByteVector last_right_ = hn::Zero(Bytes());
};

}  // namespace
}  // namespace twite::simd
