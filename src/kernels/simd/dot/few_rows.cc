#include "kernels/simd/dot/few_rows.h"

#include "kernels/simd/dot/float_finish.h"
#include "kernels/simd/dot/requantize.h"
#include "kernels/simd/math/lanes.h"

namespace twite::simd {
namespace {

using enum WeightFormat;

// Enough independent sums to keep two multipliers busy.
constexpr int kChains = 8;
constexpr int kMaxSums = kMaxFewRows * PanelVectors(kMaxFewRows, kRegisters);

template <WeightFormat kFormat>
HWY_INLINE FloatVector LoadReals(const uint8_t* row, int v, const uint8_t* scales) {
  if constexpr (kFormat == kFloat32) {
    return FloatStep::LoadSum(row + v * kVectorBytes);
  } else if constexpr (kFormat == kFloat16) {
    const auto bits = hn::LoadU(hn::Rebind<uint16_t, Floats>(),
                                reinterpret_cast<const uint16_t*>(row) + v * kLanes);
    return hn::PromoteTo(Floats(), hn::BitCast(hn::Rebind<hwy::float16_t, Floats>(), bits));
  } else {
    const IntVector codes = LoadWide(reinterpret_cast<const int8_t*>(row) + v * kLanes, kLanes);
    return hn::ConvertTo(Floats(), codes) * FloatStep::LoadSum(scales + v * kVectorBytes);
  }
}

// Both of these leave a panel's sums in `results`, row after row. Spare rows repeat the last.

template <WeightFormat kFormat, int kRows, int kVectors>
HWY_INLINE void MultiplyReals(const FewRowsLayer& layer, const FewRowsJob& job,
                              const uint8_t* panel, IntVector* results) {
  constexpr ptrdiff_t kRowBytes = ptrdiff_t{kVectors} * kLanes *
                                  (kFormat == kFloat32   ? 4
                                   : kFormat == kFloat16 ? 2
                                                         : 1);
  FloatVector sums[kRows * kVectors];
  TWITE_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) {
    sums[i] = FloatStep::LoadSum(panel + i % kVectors * kVectorBytes);
  }
  const int32_t count = job.active != nullptr ? job.active_count : layer.words;
  for (int32_t i = 0; i < count; ++i) {
    const ptrdiff_t word = job.active != nullptr ? job.active[i] : i;
    const uint8_t* const row =
        panel + kFewRowsHeaderRows * kVectors * kVectorBytes + word * kRowBytes;
    TWITE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const FloatVector weights =
          LoadReals<kFormat>(row, v, panel + kFewRowsScales * kVectors * kVectorBytes);
      TWITE_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const uint8_t* const input =
            job.input + (r == 0 ? 0 : Fewer(r, layer.rows - 1) * layer.input_pitch);
        FloatStep::Accumulate(sums[r * kVectors + v],
                              FloatStep::BroadcastActivation(input + word * kWordBytes), weights);
      }
    }
  }
  TWITE_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) results[i] = hn::BitCast(Int32s(), sums[i]);
}

// 4-bit weights are multiplied in the high halves of bytes, so their sums are 16 times too large.
template <WeightFormat kFormat, int kRows, int kVectors>
HWY_INLINE void MultiplyCodes(const FewRowsLayer& layer, const FewRowsJob& job,
                              const uint8_t* panel, IntVector* results) {
  constexpr int kSums = kRows * kVectors;
  constexpr int kParts = kFormat == kInt4 ? 2 : 1;
  constexpr int kWays = kSums < kChains ? kChains / kSums : 1;
  IntVector sums[kWays * kSums];
  TWITE_UNROLL
  for (int i = 0; i < kWays * kSums; ++i) sums[i] = hn::Zero(Int32s());
  const uint8_t* row = panel + kFewRowsHeaderRows * kVectors * kVectorBytes;
  const uint8_t* input = job.input;
  const auto add_word = [&](int way) {
    TWITE_UNROLL
    for (int i = 0; i < kParts * kVectors; ++i) {
      IntVector words = Int8Step::LoadSum(row + i % kVectors * kVectorBytes);
      if constexpr (kFormat == kInt4) {
        words = (i < kVectors ? hn::ShiftLeft<4>(words) : words) & Splat(~0x0f0f0f0f);
      }
      TWITE_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const uint8_t* const word =
            input + (r == 0 ? 0 : Fewer(r, layer.rows - 1) * layer.input_pitch);
        Int8Step::Accumulate(sums[way * kSums + r * kVectors + i % kVectors],
                             Int8Step::BroadcastActivation(word + i / kVectors * kWordBytes),
                             Int8Step::Weights(words));
      }
    }
    row += kVectors * kVectorBytes;
    input += kParts * kWordBytes;
  };
  int32_t left = layer.words;
  for (; left >= kWays; left -= kWays) {
    TWITE_UNROLL
    for (int way = 0; way < kWays; ++way) add_word(way);
  }
  TWITE_UNROLL
  for (int way = 0; way < kWays - 1; ++way) {
    if (way < left) add_word(way);
  }
  TWITE_UNROLL
  for (int i = kWays * kSums - 1; i >= kSums; --i) sums[i - kSums] += sums[i];
  TWITE_UNROLL
  for (int i = 0; i < kSums; ++i)
    results[i] = kFormat == kInt4 ? hn::ShiftRight<4>(sums[i]) : sums[i];
}

HWY_INLINE void MultiplyAlongRows(const FewRowsLayer& layer, const FewRowsJob& job,
                                  const uint8_t* panel, IntVector* results) {
  constexpr int kWays = 4;
  const ptrdiff_t bytes = ptrdiff_t{layer.words} * kWordBytes;
  const uint8_t* row = panel + kFewRowsHeaderRows * kVectorBytes;
  IntVector totals = hn::Zero(Int32s());
  for (int32_t channel = 0; channel < layer.channels; ++channel, row += bytes) {
    IntVector sums[kWays] = {Splat(0), Splat(0), Splat(0), Splat(0)};
    for (ptrdiff_t first = 0; first < bytes; first += kWays * kVectorBytes) {
      TWITE_UNROLL
      for (int way = 0; way < kWays; ++way) {
        const ptrdiff_t at = first + way * kVectorBytes;
        if (at >= bytes) break;
        Int8Step::Accumulate(sums[way], Int8Step::LoadActivations(job.input + at),
                             Int8Step::LoadWeights(row + at));
      }
    }
    const IntVector total = hn::SumOfLanes(Int32s(), (sums[0] + sums[1]) + (sums[2] + sums[3]));
    totals = hn::IfThenElse(hn::FirstN(Int32s(), channel), totals, total);
  }
  results[0] = totals;
}

template <WeightFormat kFormat, int kRows, int kVectors>
TWITE_FLATTEN HWY_NOINLINE void MultiplyPanel(const FewRowsLayer& layer, const FewRowsJob& job,
                                              const uint8_t* panel, IntVector* results) {
  if constexpr (kFormat == kInt8Rows) {
    MultiplyAlongRows(layer, job, panel, results);
  } else if constexpr (kFormat >= kInt8) {
    MultiplyCodes<kFormat, kRows, kVectors>(layer, job, panel, results);
  } else {
    MultiplyReals<kFormat, kRows, kVectors>(layer, job, panel, results);
  }
}

using PanelFunction = decltype(&MultiplyPanel<kInt8, 1, 1>);

template <WeightFormat kFormat>
HWY_INLINE PanelFunction ChoosePanel(int32_t rows, int32_t vectors) {
  static constexpr PanelFunction kOneRow[PanelVectors(1, kRegisters)] = {
      MultiplyPanel<kFormat, 1, 1>, MultiplyPanel<kFormat, 1, 2>, MultiplyPanel<kFormat, 1, 3>,
      MultiplyPanel<kFormat, 1, 4>, MultiplyPanel<kFormat, 1, 5>, MultiplyPanel<kFormat, 1, 6>,
      MultiplyPanel<kFormat, 1, 7>, MultiplyPanel<kFormat, 1, 8>};
  if constexpr (kFormat != kFloat32 && kFormat != kInt8) {
    if (rows == 2) return MultiplyPanel<kFormat, 2, PanelVectors(2, kRegisters)>;
    if (rows > 2) return MultiplyPanel<kFormat, kMaxFewRows, PanelVectors(kMaxFewRows, kRegisters)>;
  }
  return kOneRow[vectors - 1];
}

// One row of a panel's sums.
struct PanelSums {
  const IntVector* sums;
  const uint8_t* panel;
  int32_t vectors;
  int32_t row;
  int32_t first_channel;
  int32_t channels;

  HWY_INLINE const uint8_t* header(int which, int v) const {
    return panel + (which * vectors + v) * kVectorBytes;
  }
};

// Calls finish(PanelSums) for each row of each of the job's panels.
template <bool kCodes, typename Finish>
HWY_INLINE void Walk(const FewRowsLayer& layer, const FewRowsJob& job, const Finish& finish) {
  IntVector sums[kMaxSums];
  for (int32_t first = job.first_vector; first < job.end_vector; first += layer.panel_vectors) {
    const int32_t vectors = Fewer(layer.vectors - first, layer.panel_vectors);
    const uint8_t* const panel = job.panels + first * layer.vector_bytes;
    PanelFunction multiply = nullptr;
    if constexpr (kCodes) {
      multiply = layer.format == kInt8   ? ChoosePanel<kInt8>(layer.rows, vectors)
                 : layer.format == kInt4 ? ChoosePanel<kInt4>(layer.rows, vectors)
                                         : MultiplyPanel<kInt8Rows, 1, 1>;
    } else {
      multiply = layer.format == kFloat32   ? ChoosePanel<kFloat32>(layer.rows, vectors)
                 : layer.format == kFloat16 ? ChoosePanel<kFloat16>(layer.rows, vectors)
                                            : ChoosePanel<kScaledInt8>(layer.rows, vectors);
    }
    multiply(layer, job, panel, sums);
    const int32_t channels = Fewer(layer.channels - first * kLanes, vectors * kLanes);
    for (int32_t row = 0; row < layer.rows; ++row) {
      finish(PanelSums{sums + row * vectors, panel, vectors, row, first * kLanes, channels});
    }
  }
}

// `real_sum` takes the index of a vector.
template <typename RealSum>
HWY_INLINE void StoreReals(const FewRowsLayer& layer, const FewRowsJob& job, const PanelSums& part,
                           const RealSum& real_sum) {
  const ptrdiff_t start = (ptrdiff_t{part.row} * layer.channels + part.first_channel) * kWordBytes;
  ForEachVector<kLanes>(part.channels, [&](ptrdiff_t lane, int32_t count) {
    const ptrdiff_t at = start + lane * kWordBytes;
    FloatVector real[1][1] = {{real_sum(static_cast<int>(lane / kLanes))}};
    if (job.residual != nullptr) {
      real[0][0] += LoadSome(Floats(), reinterpret_cast<const float*>(job.residual + at), count);
    }
    Activate(layer.real, part.first_channel + lane, real);
    StoreSome(real[0][0], Floats(), reinterpret_cast<float*>(job.output + at), count);
  });
}

TWITE_FLATTEN void Real(const FewRowsLayer& layer, const FewRowsJob& job) {
  Walk<false>(layer, job, [&](const PanelSums& part) {
    StoreReals(layer, job, part, [&](int v) { return hn::BitCast(Floats(), part.sums[v]); });
  });
}

// The same operations as portable::HybridConv's, in the same order.
TWITE_FLATTEN void Hybrid(const FewRowsLayer& layer, const FewRowsJob& job) {
  Walk<true>(layer, job, [&](const PanelSums& part) {
    const auto& grid = job.grids[part.row];
    const IntVector zero_point = Splat(static_cast<int32_t>(grid.zero_point) + 128 + kLowestCode);
    const FloatVector scale = Splat(grid.scale);
    StoreReals(layer, job, part, [&](int v) {
      const IntVector sum =
          part.sums[v] - zero_point * Int8Step::LoadSum(part.header(kFewRowsWeightSums, v));
      return hn::ConvertTo(Floats(), sum) * scale *
                 FloatStep::LoadSum(part.header(kFewRowsScales, v)) +
             FloatStep::LoadSum(part.header(kFewRowsBias, v));
    });
  });
}

TWITE_FLATTEN void Int8(const FewRowsLayer& layer, const FewRowsJob& job) {
  Walk<true>(layer, job, [&](const PanelSums& part) {
    const Int8Finish finish = layer.int8;
    const auto codes = [&](int v) TWITE_INLINE_LAMBDA {
      if (v >= part.vectors) return hn::Zero(Int32s());
      const auto header = [&](int which) { return Int8Step::LoadSum(part.header(which, v)); };
      return RescaleLanes(part.sums[v] + header(kFewRowsBias), header(kFewRowsScales),
                          header(kFewRowsShifts)) +
             Splat(finish.zero_point);
    };
    uint8_t* const output = job.output + ptrdiff_t{part.row} * layer.channels + part.first_channel;
    for (int v = 0; v * kLanes < part.channels; v += 4) {
      const ByteVector bytes = Narrow(codes(v), codes(v + 1), codes(v + 2), codes(v + 3));
      StoreVector(ClampAndFlip(bytes, finish), output + v * kLanes,
                  Fewer(part.channels - v * kLanes, kVectorBytes));
    }
  });
}

TWITE_FLATTEN int32_t FindActive(const float* input, int32_t count, int32_t* active) {
  int32_t found = 0;
#if defined(__AVX512F__)
  ForEachVector<kLanes>(count, [&](ptrdiff_t first, int32_t some) {
    const __mmask16 wanted =
        _mm512_cmpneq_ps_mask(LoadSome(Floats(), input + first, some).raw, _mm512_setzero_ps());
    const __m512i indices =
        _mm512_add_epi32(_mm512_set1_epi32(static_cast<int32_t>(first)),
                         _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    _mm512_storeu_si512(active + found, _mm512_maskz_compress_epi32(wanted, indices));
    found += __builtin_popcount(wanted);
  });
#else
  for (int32_t i = 0; i < count; ++i) {
    active[found] = i;
    found += input[i] != 0 ? 1 : 0;
  }
#endif
  return found;
}

TWITE_FLATTEN void Stage(const uint8_t* codes, int32_t count, uint8_t flip, uint8_t* staged) {
  ForEachVector<kVectorBytes>(count, [&](ptrdiff_t first, int32_t some) {
    hn::StoreU(LoadSome(Bytes(), codes + first, some) ^ hn::Set(Bytes(), flip), Bytes(),
               staged + first);
  });
}

}  // namespace

template <>
const FewRowsKernels& CompiledFor<FewRowsKernels, kTargetIsa>() {
  static constexpr FewRowsKernels kKernels = {Real, Int8, Hybrid, FindActive, Stage};
  return kKernels;
}

}  // namespace twite::simd
