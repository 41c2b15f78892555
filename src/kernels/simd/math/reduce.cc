// A Folder is the vector form of a portable reducer. It holds kWidth neighbouring results:
//
//   State Start() const;
//   void Add(State&, const Cells<T>&) const;
//   Vector Finish(const State&, int32_t cells) const;  // As they are stored.
//   Partial Lane(const State&, int32_t lane, int32_t cells) const;  // For the reducer's Step.
#include "kernels/simd/math/reduce.h"

#include "kernels/simd/math/float_functions.h"

namespace twite::simd {
namespace {

// Lanes that nobody wants are loaded and stored too if that stays before `end`, as part of a vector
// is slow on most sets.
template <typename T>
HWY_INLINE int32_t Reach(const T* at, const T* end, int32_t wanted) {
  constexpr int32_t kWidth = kVectorBytes / sizeof(T);
  return end - at >= kWidth ? kWidth : wanted;
}

// A run of vectors to fold, each with `lanes` elements that may be read.
template <typename T>
struct Cells {
  const T* first;
  ptrdiff_t pitch;
  int32_t count;
  int32_t lanes;

  HWY_INLINE auto operator[](int32_t cell) const {
    return LoadSome(hn::ScalableTag<T>(), first + cell * pitch, lanes);
  }
};

// Four at a time, to cover the latency of `combine`.
template <typename Vector, typename Load, typename Combine>
HWY_INLINE Vector FoldRun(Vector folded, int32_t count, const Load& load, const Combine& combine) {
  int32_t i = 0;
  for (; i + 4 <= count; i += 4) {
    folded =
        combine(folded, combine(combine(load(i), load(i + 1)), combine(load(i + 2), load(i + 3))));
  }
  for (; i < count; ++i) folded = combine(folded, load(i));
  return folded;
}

template <typename Vector>
HWY_INLINE auto LaneOf(Vector vector, int32_t lane) {
  hn::TFromV<Vector> lanes[hn::MaxLanes(hn::DFromV<Vector>())];
  hn::StoreU(vector, hn::DFromV<Vector>(), lanes);
  return lanes[lane];
}

using FloatSum = portable::Fold<portable::Add, float>;
using FloatMinimum = portable::Fold<portable::Minimum, float>;

template <typename Vector>
HWY_INLINE Vector Combine(const FloatSum&, Vector a, Vector b) {
  return hn::Add(a, b);
}
template <typename Vector>
HWY_INLINE Vector Combine(const portable::FloatAverage&, Vector a, Vector b) {
  return hn::Add(a, b);
}
template <typename Vector>
HWY_INLINE Vector Combine(const FloatMinimum&, Vector a, Vector b) {
  return hn::Min(a, b);
}
template <typename T, typename Vector>
HWY_INLINE Vector Combine(const portable::ClampedMaximum<T>&, Vector a, Vector b) {
  return hn::Max(a, b);
}

// For a reducer whose accumulator is an element.
template <typename Reducer, typename T>
class LaneFolder {
 public:
  using Tag = hn::ScalableTag<T>;
  using State = hn::Vec<Tag>;

  HWY_INLINE LaneFolder(const Reducer& reducer, const Items& items)
      : reducer_(reducer), input_flip_(items.input_flip), output_flip_(items.output_flip) {}

  HWY_INLINE State Start() const { return hn::Set(Tag(), reducer_.Start()); }

  HWY_INLINE void Add(State& state, const Cells<T>& cells) const {
    // The reference skips NaN in a maximum or minimum. Given two operands, x86 keeps the second.
    const auto load = [&](int32_t i) {
      if constexpr (kSkipsNan) return Combine(reducer_, cells[i], Start());
      return Flip(cells[i], input_flip_);
    };
    state = FoldRun(state, cells.count, load,
                    [&](State a, State b) { return Combine(reducer_, a, b); });
  }

  HWY_INLINE State Finish(State state, int32_t cells) const {
    if constexpr (hwy::IsSame<Reducer, portable::FloatAverage>()) {
      return Between(hn::Div(state, Splat(static_cast<float>(cells))), reducer_.output.min,
                     reducer_.output.max);
    } else if constexpr (hwy::IsSame<Reducer, portable::ClampedMaximum<T>>()) {
      return Flip(hn::Min(state, hn::Set(Tag(), reducer_.max)), output_flip_);
    } else {
      return state;
    }
  }

  HWY_INLINE T Lane(State state, int32_t lane, int32_t /*cells*/) const {
    return LaneOf(state, lane);
  }

 private:
  static constexpr bool kSkipsNan = hwy::IsSame<Reducer, FloatMinimum>() ||
                                    hwy::IsSame<Reducer, portable::ClampedMaximum<float>>();

  static HWY_INLINE State Flip(State codes, uint8_t flip) {
    if constexpr (sizeof(T) == 1) return hn::Xor(codes, hn::Set(Tag(), static_cast<T>(flip)));
    return codes;
  }

  Reducer reducer_;
  uint8_t input_flip_;
  uint8_t output_flip_;
};

HWY_INLINE IntVector FinishSum(const portable::QuantizedSum& reducer, IntVector sum,
                               int32_t cells) {
  const IntVector centred = hn::Sub(sum, Splat(reducer.zero_point * cells));
  return LaneRange(reducer.output)(LaneMultiplier(reducer.multiplier)(centred));
}

// The quotient is found in float, and is then at most one off.
template <typename Sum>
HWY_INLINE IntVector FinishSum(const portable::CodeAverage<Sum>& reducer, IntVector sum,
                               int32_t cells) {
  sum = hn::Sub(sum, Splat(reducer.origin * cells));
  const IntVector dividend = hn::Add(hn::Abs(sum), Splat(cells / 2));
  IntVector quotient = hn::ConvertTo(
      Int32s(), hn::Mul(hn::ConvertTo(Floats(), dividend), Splat(1 / static_cast<float>(cells))));
  const IntVector remainder = hn::Sub(dividend, hn::Mul(quotient, Splat(cells)));
  quotient = hn::Sub(hn::Add(quotient, hn::ShiftRight<31>(remainder)),
                     hn::ShiftRight<31>(hn::Sub(Splat(cells - 1), remainder)));
  const IntVector average = hn::IfThenElse(hn::Lt(sum, Splat(0)), hn::Neg(quotient), quotient);
  return LaneRange({reducer.origin, reducer.min, reducer.max})(average);
}

// Sums codes, made unsigned. Each position in a 32-bit word has its own vector of sums, so nothing
// is shuffled on the way in or out.
template <typename Reducer, typename T>
class SumFolder {
 public:
  static constexpr int kParts = 4 / sizeof(T);
  static constexpr int kBits = 8 * sizeof(T);
  static constexpr int32_t kMiddle = 1 << (kBits - 1);

  struct State {
    IntVector sums[kParts];
  };

  HWY_INLINE SumFolder(const Reducer& reducer, const Items& items)
      : reducer_(reducer),
        to_unsigned_(hn::Set(hn::ScalableTag<T>(), static_cast<T>(items.input_flip ^ kMiddle))),
        output_flip_(hn::Set(hn::ScalableTag<T>(), static_cast<T>(items.output_flip))) {}

  HWY_INLINE State Start() const {
    State state;
    TWITE_UNROLL
    for (int part = 0; part < kParts; ++part) state.sums[part] = Splat(0);
    return state;
  }

  HWY_INLINE void Add(State& state, const Cells<T>& cells) const {
    if constexpr (sizeof(T) == 2) {
      for (int32_t i = 0; i < cells.count; ++i) {
        AddHalves(hn::Xor(cells[i], to_unsigned_), state.sums[0], state.sums[1]);
      }
    } else {
      // 256 bytes add up within 16 bits. The low bytes' sum is what the high ones leave over.
      for (int32_t done = 0; done < cells.count;) {
        auto pairs = hn::Zero(UInt16s());
        auto high = pairs;
        for (const int32_t end = Fewer(done + 256, cells.count); done < end; ++done) {
          const auto codes = hn::BitCast(UInt16s(), hn::Xor(cells[done], to_unsigned_));
          pairs = hn::Add(pairs, codes);
          high = hn::Add(high, hn::ShiftRight<8>(codes));
        }
        AddHalves(hn::Sub(pairs, hn::ShiftLeft<8>(high)), state.sums[0], state.sums[2]);
        AddHalves(high, state.sums[1], state.sums[3]);
      }
    }
  }

  HWY_INLINE auto Finish(const State& state, int32_t cells) const {
    IntVector words = Splat(0);
    TWITE_UNROLL
    for (int part = 0; part < kParts; ++part) {
      const IntVector sum = hn::Sub(state.sums[part], Splat(kMiddle * cells));
      const IntVector code = hn::And(FinishSum(reducer_, sum, cells), Splat(2 * kMiddle - 1));
      words = hn::Or(words, hn::ShiftLeftSame(code, part * kBits));
    }
    return hn::Xor(hn::BitCast(hn::ScalableTag<T>(), words), output_flip_);
  }

  HWY_INLINE int32_t Lane(State state, int32_t lane, int32_t cells) const {
    return LaneOf(state.sums[lane % kParts], lane / kParts) - kMiddle * cells;
  }

  // Whole rows of bytes, one result each. Memory may be read up to `end`.
  HWY_INLINE void FoldRows(const int8_t* input, const int8_t* end, int32_t rows, int32_t extent,
                           int8_t* output) const {
    const hn::ScalableTag<uint64_t> wide;
    const ByteVector to_unsigned = hn::BitCast(Bytes(), to_unsigned_);
    int32_t sums[kLanes] = {};
    for (int32_t done = 0; done < rows; done += kLanes) {
      const int32_t count = Fewer(rows - done, kLanes);
      for (int32_t row = 0; row < count; ++row, input += extent) {
        auto sum = hn::Zero(wide);
        ForEachVector<kVectorBytes>(extent, [&](ptrdiff_t at, int32_t lanes) {
          const auto* from = reinterpret_cast<const uint8_t*>(input + at);
          const int32_t reach = lanes == kVectorBytes ? lanes : Reach(input + at, end, lanes);
          const ByteVector codes = LoadSome(Bytes(), from, reach) ^ to_unsigned;
          sum += hn::SumsOf8(hn::IfThenElseZero(hn::FirstN(Bytes(), lanes), codes));
        });
        sums[row] = static_cast<int32_t>(hn::GetLane(hn::SumOfLanes(wide, sum)));
      }
      const IntVector centred = hn::LoadU(Int32s(), sums) - Splat(kMiddle * extent);
      StoreNarrow(FinishSum(reducer_, centred, extent), output + done, count,
                  hn::GetLane(output_flip_));
    }
  }

 private:
  template <typename Vector>
  static HWY_INLINE void AddHalves(Vector halves, IntVector& low, IntVector& high) {
    low = hn::Add(low, hn::And(hn::BitCast(Int32s(), halves), Splat(0xFFFF)));
    high = hn::Add(high, hn::BitCast(Int32s(), hn::ShiftRight<16>(hn::BitCast(UInt32s(), halves))));
  }

  Reducer reducer_;
  hn::Vec<hn::ScalableTag<T>> to_unsigned_;
  hn::Vec<hn::ScalableTag<T>> output_flip_;
};

template <template <typename, typename> typename FolderOf, typename Reducer, typename T>
class Folding {
 public:
  TWITE_FLATTEN static void Reduce(const Items& items) {
    const auto kernel = *static_cast<const portable::Reduce<Reducer, T>*>(items.kernel);
    const auto [outer, extent, inner] = kernel.shape;
    const ptrdiff_t size = ptrdiff_t{extent} * inner;
    Folding folding(kernel.reducer, items, outer * size, inner);
    const T* input = static_cast<const T*>(items.input) + items.first * size;
    if constexpr (hwy::IsSame<FolderOf<Reducer, T>, SumFolder<Reducer, int8_t>>()) {
      if (inner == 1 && extent >= 8) {
        return folding.folder_.FoldRows(input, folding.input_end_, items.count, extent,
                                        folding.output_);
      }
    }
    if (inner == 1 && extent < kShortRow) return folding.FoldShortRows(input, items.count, extent);
    for (int32_t item = 0; item < items.count; ++item, input += size) {
      if (inner == 1 && sizeof(T) == 4) {
        folding.FoldRow(input, extent);
      } else if (inner == 1 || (2 * inner <= kWidth && size >= 32 * kWidth)) {
        folding.FoldNarrow(input, extent, inner);
      } else {
        folding.FoldWindow(input, 1, 0, extent, inner);
      }
    }
  }

  TWITE_FLATTEN static void Pool(const Items& items) {
    const auto kernel = *static_cast<const portable::Pool<Reducer, T>*>(items.kernel);
    const portable::PoolShape& shape = kernel.shape;
    const ptrdiff_t pitch = ptrdiff_t{shape.columns.input} * shape.channels;
    Folding folding(kernel.reducer, items, shape.batch * shape.rows.input * pitch,
                    shape.columns.output * shape.channels);
    for (int32_t item = items.first; item < items.first + items.count; ++item) {
      const portable::Overlap rows = portable::OverlapAt(shape.rows, item % shape.rows.output);
      const T* top = static_cast<const T*>(items.input) +
                     (item / shape.rows.output * shape.rows.input + rows.first) * pitch;
      for (int32_t column = 0; column < shape.columns.output; ++column) {
        const portable::Overlap columns = portable::OverlapAt(shape.columns, column);
        const T* corner = top + columns.first * shape.channels;
        if (rows.count == 2 && columns.count == 2) {  // The commonest, unrolled.
          folding.FoldWindow(corner, 2, pitch, 2, shape.channels);
        } else {
          folding.FoldWindow(corner, rows.count, pitch, columns.count, shape.channels);
        }
      }
    }
  }

 private:
  static constexpr int32_t kWidth = kVectorBytes / sizeof(T);
  static constexpr int32_t kShortRow = sizeof(T) == 4 ? kWidth : 32;

  HWY_INLINE Folding(const Reducer& reducer, const Items& items, ptrdiff_t inputs,
                     ptrdiff_t outputs_per_item)
      : reducer_(reducer),
        folder_(reducer, items),
        input_end_(static_cast<const T*>(items.input) + inputs),
        output_(static_cast<T*>(items.output) + items.first * outputs_per_item),
        output_end_(output_ + items.count * outputs_per_item),
        input_flip_(items.input_flip),
        output_flip_(items.output_flip) {}

  // Channels are in the lanes.
  HWY_INLINE auto Fold(const T* corner, int32_t rows, ptrdiff_t pitch, int32_t columns,
                       ptrdiff_t step, int32_t lanes) const {
    auto state = folder_.Start();
    const T* last = corner + (rows - 1) * pitch + (columns - 1) * step;
    if (HWY_LIKELY(Reach(last, input_end_, lanes) == kWidth)) {
      for (int32_t row = 0; row < rows; ++row) {
        folder_.Add(state, {corner + row * pitch, step, columns, kWidth});
      }
      return state;
    }
    for (int32_t row = 0; row < rows; ++row, corner += pitch) {
      // Only the last few cells of a row can be within a vector of the end.
      int32_t whole = columns;
      while (whole > 0 && input_end_ - (corner + (whole - 1) * step) < kWidth) --whole;
      // FoldRun's fours stay together, so that a sum does not depend on where the input ends.
      whole -= whole % 4;
      folder_.Add(state, {corner, step, whole, kWidth});
      folder_.Add(state, {corner + whole * step, step, columns - whole, lanes});
    }
    return state;
  }

  template <typename State>
  HWY_INLINE void Put(const State& state, int32_t cells, int32_t lanes) {
    StoreSome(folder_.Finish(state, cells), hn::ScalableTag<T>(), output_,
              Reach<T>(output_, output_end_, lanes));
    output_ += lanes;
  }

  HWY_INLINE void FoldWindow(const T* corner, int32_t rows, ptrdiff_t pitch, int32_t columns,
                             int32_t channels) {
    for (int32_t done = 0; done < channels; done += kWidth) {
      const int32_t lanes = Fewer(channels - done, kWidth);
      Put(Fold(corner + done, rows, pitch, columns, channels, lanes), rows * columns, lanes);
    }
  }

  // Transposes the rows into lanes.
  HWY_INLINE void FoldShortRows(const T* input, int32_t rows, int32_t extent) {
    T columns[kShortRow * kWidth];
    for (int32_t i = 0; i < extent; ++i) {
      hn::StoreU(hn::Zero(hn::ScalableTag<T>()), hn::ScalableTag<T>(), columns + i * kWidth);
    }
    for (; rows > 0; rows -= kWidth) {
      const int32_t lanes = Fewer(rows, kWidth);
      for (int32_t i = 0; i < extent; ++i) {
        for (ptrdiff_t lane = 0; lane < lanes; ++lane) {
          columns[i * kWidth + lane] = input[lane * extent + i];
        }
      }
      auto state = folder_.Start();
      folder_.Add(state, {columns, kWidth, extent, kWidth});
      Put(state, extent, lanes);
      input += lanes * extent;
    }
  }

  // A vector holds several pixels, which the portable reducer combines with those left over.
  HWY_INLINE void FoldNarrow(const T* input, int32_t extent, int32_t channels) {
    const int32_t pixels = kWidth / channels;
    const int32_t cells = extent >= 2 * pixels ? extent / pixels : 0;
    const int32_t lanes = pixels * channels;
    const auto state = cells > 0 ? Fold(input, 1, 0, cells, lanes, lanes) : folder_.Start();
    for (int32_t channel = 0; channel < channels; ++channel) {
      auto folded = reducer_.Start();
      for (int32_t pixel = 0; cells > 0 && pixel < pixels; ++pixel) {
        folded = reducer_.Step(folded, folder_.Lane(state, pixel * channels + channel, cells));
      }
      for (int32_t i = cells * pixels; i < extent; ++i) {
        folded = reducer_.Step(folded, Flip(input[i * channels + channel], input_flip_));
      }
      *output_++ = Flip(static_cast<T>(reducer_.Finish(folded, extent)), output_flip_);
    }
  }

  // A contiguous row of floats, of at least a vector.
  HWY_INLINE void FoldRow(const T* row, int32_t extent) {
    if constexpr (sizeof(T) == 4) {
      FloatVector state = folder_.Start();
      folder_.Add(state, {row, kWidth, extent / kWidth, kWidth});
      if (extent % kWidth != 0) {
        FloatVector more = state;
        folder_.Add(more, {row + extent - kWidth, 0, 1, kWidth});
        state = hn::IfThenElse(hn::FirstN(Floats(), kWidth - extent % kWidth), state, more);
      }
      *output_++ = reducer_.Finish(FoldLanes(Floats(), state), extent);
    }
  }

  template <typename D>
  HWY_INLINE float FoldLanes(D /*d*/, hn::Vec<D> lanes) const {
    if constexpr (hn::MaxLanes(D()) == 1) {
      return hn::GetLane(lanes);
    } else {
      const hn::Half<D> half;
      return FoldLanes(half,
                       Combine(reducer_, hn::LowerHalf(half, lanes), hn::UpperHalf(half, lanes)));
    }
  }

  static HWY_INLINE T Flip(T element, uint8_t flip) {
    if constexpr (sizeof(T) == 1) return static_cast<T>(element ^ flip);
    return element;
  }

  Reducer reducer_;
  FolderOf<Reducer, T> folder_;
  const T* input_end_;
  T* output_;
  T* output_end_;
  uint8_t input_flip_;
  uint8_t output_flip_;
};

template <typename Kernels>
constexpr Folds kBoth = {Kernels::Reduce, Kernels::Pool};
template <typename Kernels>
constexpr Folds kReduce = {Kernels::Reduce, nullptr};

}  // namespace

template <>
const ReduceKernels& CompiledFor<ReduceKernels, kTargetIsa>() {
  using portable::ClampedMaximum;
  static constexpr ReduceKernels kKernels = {
      .float_sum = kReduce<Folding<LaneFolder, FloatSum, float>>,
      .float_average = kBoth<Folding<LaneFolder, portable::FloatAverage, float>>,
      .float_maximum = kBoth<Folding<LaneFolder, ClampedMaximum<float>, float>>,
      .float_minimum = kReduce<Folding<LaneFolder, FloatMinimum, float>>,
      .int8_sum = kReduce<Folding<SumFolder, portable::QuantizedSum, int8_t>>,
      .int8_average = kBoth<Folding<SumFolder, portable::CodeAverage<int32_t>, int8_t>>,
      .int8_maximum = kBoth<Folding<LaneFolder, ClampedMaximum<int8_t>, int8_t>>,
      .int16_sum = kReduce<Folding<SumFolder, portable::QuantizedSum, int16_t>>,
      .int16_average = kBoth<Folding<SumFolder, portable::CodeAverage<int64_t>, int16_t>>,
      .int16_maximum = kBoth<Folding<LaneFolder, ClampedMaximum<int16_t>, int16_t>>};
  return kKernels;
}

}  // namespace twite::simd
