// The integer LSTM and its input projection. Both give the portable kernels' bits.
#include "kernels/simd/dot/matrix_vector.h"
#include "kernels/simd/math/lanes.h"

namespace twite::simd {
namespace {

using portable::kCandidateGate;
using portable::kForgetGate;
using portable::kInputGate;
using portable::kOutputGate;

#if defined(__x86_64__)
constexpr uint8_t kFlip = 0x80;
#else
constexpr uint8_t kFlip = 0;
#endif

#if defined(__AVX512F__)
constexpr int kTileRows = kMaxTileRows;
#elif defined(__ARM_FEATURE_DOTPROD)
constexpr int kTileRows = 5;
#else
constexpr int kTileRows = 2;
#endif

// The cell works in 16-bit lanes, and widens only to rescale.
using Shorts = hn::Vec<Int16s>;
using UShorts = hn::Vec<UInt16s>;
constexpr int32_t kShorts = 2 * kLanes;

HWY_INLINE IntVector At(const int32_t* values) { return hn::Load(Int32s(), values); }
HWY_INLINE Shorts ShortsAt(const void* values) {
  return hn::BitCast(Int16s(), hn::LoadU(Bytes(), static_cast<const uint8_t*>(values)));
}
HWY_INLINE void Put(Shorts lanes, void* values) {
  hn::StoreU(hn::BitCast(Bytes(), lanes), Bytes(), static_cast<uint8_t*>(values));
}
HWY_INLINE Shorts Signed(UShorts x) { return hn::BitCast(Int16s(), x); }
HWY_INLINE UShorts Unsigned(Shorts x) { return hn::BitCast(UInt16s(), x); }
HWY_INLINE UShorts All(int32_t value) { return hn::Set(UInt16s(), static_cast<uint16_t>(value)); }
HWY_INLINE Shorts Within(Shorts x, portable::OutputRange range) {
  return hn::Clamp(x, Signed(All(range.min)), Signed(All(range.max)));
}

// A vector's lanes as words, in the order that Saturated undoes.
struct Wide {
  IntVector low;
  IntVector high;

  template <typename Function>
  HWY_INLINE Wide Map(const Function& function) const {
    return {function(low), function(high)};
  }
  HWY_INLINE Shorts Saturated() const { return hn::ReorderDemote2To(Int16s(), low, high); }
};

HWY_INLINE Wide Product(Shorts a, Shorts b) {
  return {hn::ZipLower(Int32s(), a * b, hn::MulHigh(a, b)),
          hn::ZipUpper(Int32s(), a * b, hn::MulHigh(a, b))};
}

// An entry of the sigmoid table, and how much higher the next one is.
struct Segment {
  UShorts below;
  UShorts rise;
};

HWY_INLINE Segment SegmentAt(const uint16_t* table, UShorts index) {
#if defined(__AVX512F__)
  // A permute searches a quarter of the table. Four are much quicker than one gather.
  const auto entries = [&](UShorts at) {
    __m512i quarters[4];
    TWITE_UNROLL
    for (int i = 0; i < 4; ++i) {
      quarters[i] = _mm512_permutex2var_epi16(_mm512_loadu_si512(table + 64 * i), at.raw,
                                              _mm512_loadu_si512(table + 64 * i + 32));
    }
    const __mmask32 odd = _mm512_test_epi16_mask(at.raw, _mm512_set1_epi16(64));
    const __mmask32 upper = _mm512_test_epi16_mask(at.raw, _mm512_set1_epi16(128));
    return UShorts{_mm512_mask_blend_epi16(upper,
                                           _mm512_mask_blend_epi16(odd, quarters[0], quarters[1]),
                                           _mm512_mask_blend_epi16(odd, quarters[2], quarters[3]))};
  };
  const UShorts below = entries(index);
  return {below, entries(index + All(1)) - below};
#else
  // Not AVX2's gather: it is slow on most CPUs that have only AVX2, and QEMU 7.2 misreads it when
  // the indices are in ymm4.
  alignas(kVectorBytes) uint16_t indices[kShorts];
  alignas(kVectorBytes) uint16_t pairs[2 * kShorts];
  hn::Store(hn::Min(index, All(portable::kSigmoidEntries - 2)), UInt16s(), indices);
  for (int i = 0; i < kShorts; ++i) std::memcpy(pairs + 2 * i, table + indices[i], 4);
  const UShorts first = hn::Load(UInt16s(), pairs);
  const UShorts second = hn::Load(UInt16s(), pairs + kShorts);
  const UShorts below = hn::ConcatEven(UInt16s(), second, first);
  return {below, hn::ConcatOdd(UInt16s(), second, first) - below};
#endif
}

// portable::Int16Logistic of 3x. Of 384 |x|, the high half is the index and the low the fraction.
HWY_INLINE Shorts Logistic16(const uint16_t* table, Shorts x) {
  const UShorts magnitude = Unsigned(hn::Abs(x));
  const Segment segment = SegmentAt(table, hn::MulHigh(magnitude, All(384)));
  const UShorts upper =
      hn::AverageRound(segment.below, hn::MulHigh(magnitude * All(384), segment.rise));
  return hn::IfThenElse(x < hn::Zero(Int16s()), Signed(All(32768) - upper), Signed(upper));
}

// portable::Int16Tanh, from the magnitude of its scaled input, which may have saturated.
HWY_INLINE Shorts Tanh16(const uint16_t* table, UShorts magnitude, Shorts sign) {
  const UShorts index = hn::ShiftRight<8>(magnitude);
  const Segment segment = SegmentAt(table, index);
  const Shorts fraction = Signed(hn::ShiftLeft<7>(magnitude & All(255)));
  const Shorts upper = hn::IfThenElse(
      Signed(index) == Signed(All(portable::kSigmoidEntries - 1)), Signed(All(INT16_MAX)),
      Signed(segment.below - All(32768)) + hn::MulFixedPoint15(fraction, Signed(segment.rise)));
  return hn::IfThenElse(sign < hn::Zero(Int16s()), hn::Neg(upper), upper);
}

// Leaves each vector of a gate's outputs where the first half of its sums was.
HWY_INLINE void OpenGate(const Int8Recurrence& layer, int32_t gate, const int16_t* projected,
                         int32_t padded) {
  const LaneMultiplier rescale(layer.recurrent[gate]);
  const int32_t* offsets = layer.offsets + gate * padded;
  int32_t* sums = layer.sums + gate * padded;
  projected += gate * layer.shape.units;
  for (int32_t unit = 0; unit < padded; unit += kShorts) {
    const auto term = [&](int32_t at) { return rescale(At(sums + at) + At(offsets + at)); };
    const Shorts x =
        hn::SaturatedAdd(ShortsAt(projected + unit), NarrowPair(term(unit), term(unit + kLanes)));
    if (gate == kCandidateGate) {
      const UShorts magnitude = Unsigned(hn::Abs(x));
      const UShorts thrice = hn::SaturatedAdd(hn::SaturatedAdd(magnitude, magnitude), magnitude);
      Put(Tanh16(layer.table, thrice, x), sums + unit);
    } else {
      Put(Logistic16(layer.table, x), sums + unit);
    }
  }
}

HWY_INLINE void UpdateMemory(const Int8Recurrence& layer, int32_t padded) {
  const LaneMultiplier kept(layer.kept);
  const LaneMultiplier admitted(layer.admitted);
  const auto saturate = [](IntVector x) {
    return hn::Clamp(x, Splat(INT16_MIN), Splat(INT16_MAX));
  };
  for (int32_t unit = 0; unit < padded; unit += kShorts) {
    const auto gate = [&](int32_t which) { return ShortsAt(layer.sums + which * padded + unit); };
    const Wide old = Product(gate(kForgetGate), ShortsAt(layer.work_memory + unit)).Map(kept);
    const Wide added = Product(gate(kInputGate), gate(kCandidateGate)).Map(admitted).Map(saturate);
    Put(Within(Wide{old.low + added.low, old.high + added.high}.Saturated(), layer.memory_range),
        layer.work_memory + unit);
  }
}

HWY_INLINE void Emit(const Int8Recurrence& layer, int32_t padded, int8_t* output) {
  const LaneMultiplier emitted(layer.emitted);
  const portable::SigmoidInput input = layer.memory_input;
  const IntVector half = Splat(static_cast<int32_t>((1U << input.shift) >> 1));
  // Less 2^15, so that it saturates as an unsigned number.
  const auto magnitude_of = [&](IntVector x) {
    return hn::Abs((x + half) >> Splat(input.shift)) - Splat(32768);
  };
  const hn::Rebind<int8_t, Int16s> bytes;
  for (int32_t unit = 0; unit < padded; unit += kShorts) {
    const Shorts memory = ShortsAt(layer.work_memory + unit);
    const Wide magnitude = Product(memory, Signed(All(input.multiplier))).Map(magnitude_of);
    const Shorts tanh = Tanh16(layer.table, Unsigned(magnitude.Saturated()) ^ All(32768), memory);
    const Wide hidden =
        Product(ShortsAt(layer.sums + kOutputGate * padded + unit), tanh).Map(emitted);
    const auto codes = hn::DemoteTo(
        bytes, hn::SaturatedAdd(hidden.Saturated(), Signed(All(layer.hidden_range.zero_point))));
    hn::StoreU(codes ^ hn::Set(bytes, static_cast<int8_t>(kFlip)), bytes,
               reinterpret_cast<int8_t*>(layer.work_state) + unit);
    StoreSome(codes, bytes, output + unit, Fewer(layer.shape.units - unit, kShorts));
  }
}

// Copies codes into the dot instruction's signedness. Whole vectors are written.
HWY_INLINE void Stage(const int8_t* codes, int32_t count, uint8_t* staged) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(codes);
  for (int32_t i = 0; i < count; i += kVectorBytes) {
    const ByteVector part = LoadFirst(bytes + i, Fewer(count - i, kVectorBytes));
    hn::Store(hn::Xor(part, hn::Set(Bytes(), kFlip)), Bytes(), staged + i);
  }
}

// Each stage is a loop of its own, because the processor overlaps short iterations better.
TWITE_FLATTEN void RunLstm(const Int8Recurrence& given) {
  const Int8Recurrence layer = given;  // No store can alias the copy.
  const portable::RecurrentShape& shape = layer.shape;
  const int32_t units = shape.units;
  const int32_t padded = WholeVectors(units);
  for (int32_t sequence = 0; sequence < shape.batch; ++sequence) {
    int8_t* state = layer.state + sequence * units;
    int16_t* memory = layer.memory + sequence * units;
    Stage(state, units, layer.work_state);
    for (int32_t unit = 0; unit < units; unit += kShorts) {
      Put(LoadSome(Int16s(), memory + unit, Fewer(units - unit, kShorts)),
          layer.work_memory + unit);
    }
    int8_t* output = state;
    for (int32_t turn = 0; turn < shape.steps(); ++turn) {
      const ptrdiff_t first = shape.Row(sequence, turn) * units;
      MultiplyVector<Int8Step>(given.weights, layer.work_state, layer.sums);
      for (int32_t gate = 0; gate < portable::kLstmGates; ++gate) {
        OpenGate(layer, gate, layer.projected + first * portable::kLstmGates, padded);
      }
      output = layer.output + first;
      UpdateMemory(layer, padded);
      Emit(layer, padded, output);
    }
    std::memmove(state, output, units);
    for (int32_t unit = 0; unit < units; unit += kShorts) {
      StoreSome(ShortsAt(layer.work_memory + unit), Int16s(), memory + unit,
                Fewer(units - unit, kShorts));
    }
  }
}

void Multiply(const PackedMatrix& matrix, const int8_t* codes, int32_t count, uint8_t* staged,
              int32_t* sums) {
  Stage(codes, count, staged);
  MultiplyVector<Int8Step>(matrix, staged, sums);
}

HWY_NOINLINE void MultiplyRows(const PackedMatrix& matrix, const uint8_t* staged, ptrdiff_t pitch,
                               int32_t* sums) {
  for (int32_t group = 0; group < matrix.groups; ++group) {
    MultiplyTile<Int8Step, kVectorBytes, kTileRows, 1>(matrix, group, staged, pitch, sums);
  }
}

HWY_INLINE void FinishRows(const WideningDense& layer, ptrdiff_t rows, int16_t* output) {
  const ptrdiff_t height = ptrdiff_t{layer.weights.groups} * kGroupVectors * kLanes;
  const ptrdiff_t channels = layer.gates * layer.units;
  const IntVector zero_point = Splat(layer.range.zero_point);
  for (int32_t gate = 0; gate < layer.gates; ++gate, output += layer.units) {
    const LaneMultiplier rescale(layer.multipliers[gate]);
    for (int32_t unit = 0; unit < layer.units; unit += kShorts) {
      const int32_t place = gate * WholeVectors(layer.units) + unit;
      const Wide offsets = {At(layer.offsets + place), At(layer.offsets + place + kLanes)};
      const int32_t count = Fewer(layer.units - unit, kShorts);
      for (ptrdiff_t row = 0; row < rows; ++row) {
        const int32_t* const sums = layer.sums + row * height + place;
        const Shorts codes = NarrowPair(rescale(At(sums) + offsets.low) + zero_point,
                                        rescale(At(sums + kLanes) + offsets.high) + zero_point);
        StoreSome(Within(codes, layer.range), Int16s(), output + row * channels + unit, count);
      }
    }
  }
}

void RunDense(const WideningDense& given) {
  const WideningDense layer = given;  // No store can alias the copy.
  const ptrdiff_t pitch = WholeVectors(layer.weights.words) * ptrdiff_t{4};
  for (ptrdiff_t first = 0, rows = 0; first < layer.rows; first += rows) {
    // A tile costs as much as about half its rows do one by one. Its spare rows hold garbage.
    rows = layer.rows - first;
    rows = 2 * rows > kTileRows ? HWY_MIN(rows, kTileRows) : 1;
    for (ptrdiff_t row = 0; row < rows; ++row) {
      Stage(layer.input + (first + row) * layer.depth, layer.depth, layer.staged + row * pitch);
    }
    if (rows == 1) {
      MultiplyVector<Int8Step>(given.weights, layer.staged, layer.sums);
    } else {
      MultiplyRows(given.weights, layer.staged, pitch, layer.sums);
    }
    FinishRows(layer, rows, layer.output + first * layer.gates * layer.units);
  }
}

}  // namespace

template <>
const Int8RecurrentKernels& CompiledFor<Int8RecurrentKernels, kTargetIsa>() {
  static constexpr Int8RecurrentKernels kKernels = {kLanes, kFlip != 0, RunLstm, RunDense,
                                                    Multiply};
  return kKernels;
}

}  // namespace twite::simd
