#include "kernels/simd/paired.h"

#include "kernels/simd/dot/float_finish.h"
#include "kernels/simd/dot/tile_loop.h"

namespace twite::simd {
namespace {

HWY_INLINE FloatVector Load(const float* from) { return hn::LoadU(Floats(), from); }

HWY_INLINE FloatVector LoadPart(const float* from, ptrdiff_t count) {
  return LoadFloats(reinterpret_cast<const uint8_t*>(from), HWY_MIN(count, kLanes) * kWordBytes);
}

#if defined(__AVX512F__)

constexpr ptrdiff_t kSlab = ptrdiff_t{kPairedGroup} * kLanes;
static_assert(kVectorBytes == sizeof(PairedPixel));

struct PairedStep : FloatStep {
  static constexpr int Rows(int vectors) { return vectors == kPairedVectors ? 6 : 8; }

  template <int kRows, int kVectors>
  static HWY_INLINE void AccumulateRun(Sum (&sums)[kRows][kVectors], const uint8_t* input,
                                       const ptrdiff_t (&positions)[kRows], const uint8_t* words,
                                       ptrdiff_t count, uintptr_t& prefetch, ptrdiff_t step) {
    constexpr ptrdiff_t kRowBytes = ptrdiff_t{kVectors} * kVectorBytes;
    const auto* inputs = reinterpret_cast<const float*>(input + positions[0]);
    for (const uint8_t* const end = words + count * kRowBytes; words != end;) {
      TWITE_UNROLL
      for (int word = 1; word < kPairedWords; ++word) {
        __builtin_prefetch(reinterpret_cast<const void*>(prefetch + word * step), 0, 2);
        Operand weights[kVectors];
        Operand before[kVectors];
        TWITE_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          weights[v] = LoadWeights(words + word * kRowBytes + v * kVectorBytes);
          if (word == 1) before[v] = LoadWeights(words + v * kVectorBytes);
        }
        TWITE_UNROLL
        for (int row = 0; row < kRows; ++row) {
          const Operand x = hn::Set(Floats(), inputs[row * kLanes + word]);
          const Operand first = hn::Set(Floats(), inputs[row * kLanes]);
          TWITE_UNROLL
          for (int v = 0; v < kVectors; ++v) {
            if (word == 1) {
              Accumulate(sums[row][v], hn::Add(first, weights[v]), hn::Add(x, before[v]));
            } else {
              Accumulate(sums[row][v], x, weights[v]);
            }
            asm("" : "+v"(sums[row][v].raw));  // Or the compiler reorders them, and spills.
          }
        }
      }
      __builtin_prefetch(reinterpret_cast<const void*>(prefetch), 0, 2);
      prefetch += kPairedWords * step;
      words += kPairedWords * kRowBytes;
      inputs += kPairedWords;
      inputs += reinterpret_cast<uintptr_t>(inputs) % kVectorBytes == 0 ? kSlab - kLanes : 0;
    }
  }
};

struct PairedKernel {
  using Step = PairedStep;
  static constexpr int kHeaderRows = kPairedHeaderRows;

  template <bool kLanewise, int kVectors>
  static void Run(const TileJob& job) {
    Tiles<PairedKernel, false, kVectors>(job);
  }

  template <bool kLanewise, int kRows, int kVectors>
  static HWY_INLINE void Finish(const TileJob& job, ptrdiff_t first,
                                FloatVector (&sums)[kRows][kVectors]) {
    const auto* const header = reinterpret_cast<const float*>(job.block);
    const PairedPixel* const pixels =
        reinterpret_cast<const PairedPixel*>(job.input + job.positions[first].input) - kPairedGroup;
    TWITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const PairedPixel& pixel = pixels[row];
      TWITE_UNROLL
      for (ptrdiff_t v = 0; v < kVectors; ++v) {
        const FloatVector sum = hn::MulAdd(sums[row][v], hn::Set(Floats(), pixel.scale),
                                           hn::Set(Floats(), pixel.shift));
        sums[row][v] = hn::MulAdd(sum, Load(header + (kChannelScales * kVectors + v) * kLanes),
                                  Load(header + (kPairedBiases * kVectors + v) * kLanes));
      }
    }
    FinishFloats(job, first, sums);
  }
};

// Pixels go a few at a time, so that their sums overlap.
constexpr int kTogether = 4;

struct Weighing {
  const float* input;
  float boost = 1;
  float squares;
  float products;
};

// Writes the pixels times the channels' factors, and if `kBoosted` times their boosts too.
template <bool kBoosted>
HWY_INLINE void Weigh(const BalanceJob& job, Weighing (&pixels)[kTogether], float* staged) {
  FloatVector squares[kTogether];
  FloatVector products[kTogether];
  TWITE_UNROLL
  for (int p = 0; p < kTogether; ++p) squares[p] = products[p] = hn::Zero(Floats());
  for (ptrdiff_t i = 0; i < job.channels; i += kLanes, staged += kSlab) {
    const FloatVector factors = Load(job.factors + i);
    TWITE_UNROLL
    for (ptrdiff_t p = 0; p < kTogether; ++p) {
      const FloatVector x =
          hn::Mul(LoadPart(pixels[p].input + i, job.channels - i),
                  kBoosted ? hn::Mul(factors, hn::Set(Floats(), pixels[p].boost)) : factors);
      hn::Store(x, Floats(), staged + p * kLanes);
      squares[p] = hn::MulAdd(x, x, squares[p]);
      products[p] = hn::MulAdd(x, hn::Shuffle2301(x), products[p]);
    }
  }
  TWITE_UNROLL
  for (int p = 0; p < kTogether; ++p) {
    // One reduction serves both: the first lane of each four is for the products.
    const FloatVector twos = hn::Add(squares[p], hn::Shuffle2301(squares[p]));
    const FloatVector both = hn::OddEven(hn::Add(twos, hn::Shuffle1032(twos)), products[p]);
    const auto half = hn::Add(hn::LowerHalf(both), hn::UpperHalf(hn::Half<Floats>(), both));
    const auto total = hn::Add(hn::LowerHalf(half), hn::UpperHalf(hn::Full128<float>(), half));
    pixels[p].squares = hn::ExtractLane(total, 1);
    pixels[p].products = hn::GetLane(total);
  }
}

constexpr float kLeastSquares = 0x1p-100F;

// Whether the pixel must be weighed again, to keep its squares within the range of floats.
HWY_INLINE bool Boost(Weighing& pixel) {
  if (HWY_LIKELY(pixel.squares > kLeastSquares && pixel.squares < 0x1p120F)) return false;
  pixel.boost = pixel.squares > 1 ? 0x1p-100F : 0x1p70F;
  return true;
}

constexpr uint32_t kOne = 0x3f800000;

// The power of two that is about the square root.
HWY_INLINE float RoughRoot(float value) {
  constexpr uint32_t kExponent = 0x7f800000;
  return __builtin_bit_cast(float, (__builtin_bit_cast(uint32_t, value) + kOne) / 2 & kExponent);
}

HWY_INLINE float InverseOfPower(float power) {
  return __builtin_bit_cast(float, 2 * kOne - __builtin_bit_cast(uint32_t, power));
}

void Stage(BalanceJob job, uint8_t* staged) {
  // Balanced weights have a mean square of about 8, and the rough root falls short by half of that.
  const float per_square = 0.25F / static_cast<float>(job.channels);
  for (ptrdiff_t first = 0; first < job.pixels; first += kTogether) {
    PairedPixel* const headers =
        reinterpret_cast<PairedPixel*>(staged + first / kPairedGroup * job.pitch) +
        first % kPairedGroup;
    auto* const values = reinterpret_cast<float*>(headers + kPairedGroup);
    Weighing pixels[kTogether];
    TWITE_UNROLL
    for (int p = 0; p < kTogether; ++p)
      pixels[p].input = job.input + HWY_MIN(first + p, job.pixels - 1) * job.channels;
    Weigh<false>(job, pixels, values);
    bool again = false;
    TWITE_UNROLL
    for (Weighing& pixel : pixels) again |= Boost(pixel);
    if (HWY_UNLIKELY(again)) Weigh<true>(job, pixels, values);

    FloatVector shrinks[kTogether];
    TWITE_UNROLL
    for (int p = 0; p < kTogether; ++p) {
      const float size = RoughRoot(pixels[p].squares * per_square);
      const float unboost =
          pixels[p].squares <= kLeastSquares ? 0 : InverseOfPower(pixels[p].boost);
      shrinks[p] = hn::Set(Floats(), InverseOfPower(size));
      headers[p].scale = size * unboost;
      headers[p].shift = -pixels[p].products * InverseOfPower(size) * unboost;
    }
    for (ptrdiff_t i = 0; i < ptrdiff_t{job.channels} * kPairedGroup; i += kSlab) {
      TWITE_UNROLL
      for (ptrdiff_t p = 0; p < kTogether; ++p) {
        float* const vector = values + i + p * kLanes;
        hn::Store(hn::Mul(Load(vector), shrinks[p]), Floats(), vector);
      }
    }
  }
}

#endif

HWY_INLINE void AddTo(int32_t* totals, IntVector more) {
  hn::StoreU(hn::Add(hn::LoadU(Int32s(), totals), more), Int32s(), totals);
}

void SumExponents(const float* weights, int32_t rows, int32_t length, ExponentSums of_rows,
                  ExponentSums of_columns) {
  for (int32_t row = 0; row < rows; ++row, weights += length) {
    IntVector sum = hn::Zero(Int32s());
    IntVector count = hn::Zero(Int32s());
    for (int32_t i = 0; i < length; i += kLanes) {
      const FloatVector sizes = hn::Abs(LoadPart(weights + i, length - i));
      const IntVector exponents = hn::ShiftRight<23>(hn::BitCast(Int32s(), sizes));
      const IntVector counted = hn::Min(exponents, hn::Set(Int32s(), 1));
      sum = hn::Add(sum, exponents);
      count = hn::Add(count, counted);
      AddTo(of_columns.sums + i, exponents);
      AddTo(of_columns.counts + i, counted);
    }
    of_rows.sums[row] = hn::GetLane(hn::SumOfLanes(Int32s(), sum));
    of_rows.counts[row] = hn::GetLane(hn::SumOfLanes(Int32s(), count));
  }
}

bool BalanceBlock(const BlockBalance& job) {
  const ptrdiff_t pitch = job.lanes;
  const FloatVector one = hn::Set(Floats(), 1);
  bool fits = true;
  for (ptrdiff_t lane = 0; lane < pitch; lane += kLanes) {
    const FloatVector scales = Load(job.block + kChannelScales * pitch + lane);
    const auto live = hn::Ne(scales, hn::Zero(Floats()));
    const FloatVector shrink = hn::IfThenElseZero(live, hn::Div(one, scales));
    FloatVector products = hn::Zero(Floats());
    FloatVector previous = products;
    FloatVector faint = products;
    float* weights = job.block + kPairedHeaderRows * pitch + lane;
    for (int32_t word = 0; word < job.words; ++word, weights += pitch) {
      const FloatVector balanced =
          hn::Mul(hn::Mul(Load(weights), shrink), hn::Set(Floats(), job.inverse_factors[word]));
      hn::StoreU(balanced, Floats(), weights);
      if (word % kPairedWords == 1) products = hn::NegMulAdd(previous, balanced, products);
      previous = balanced;
      const FloatVector size = hn::Abs(balanced);
      fits &= hn::AllTrue(Floats(), hn::Le(size, hn::Set(Floats(), BlockBalance::kLargest)));
      if (job.inverse_factors[word] == 0) continue;
      const auto is_faint = hn::And(live, hn::Lt(size, hn::Set(Floats(), BlockBalance::kFaint)));
      faint = hn::Add(faint, hn::IfThenElseZero(is_faint, one));
      job.faint_in_word[word] += static_cast<int32_t>(hn::CountTrue(Floats(), is_faint));
    }
    hn::StoreU(products, Floats(), job.block + kPairProducts * pitch + lane);
    AddTo(job.faint_in_lane + lane, hn::ConvertTo(Int32s(), faint));
  }
  return fits;
}

}  // namespace

template <>
const PairedKernels& CompiledFor<PairedKernels, kTargetIsa>() {
#if defined(__AVX512F__)
  static constexpr PairedKernels kKernels = {AllTiles<PairedKernel, kPairedVectors>(), Stage,
                                             SumExponents, BalanceBlock};
#else
  static constexpr PairedKernels kKernels = {{}, nullptr, SumExponents, BalanceBlock};
#endif
  return kKernels;
}

}  // namespace twite::simd
