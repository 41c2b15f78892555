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

HWY_INLINE IntVector At(const int32_t* values) { return hn::Load(Int32s(), values); }
HWY_INLINE void Put(IntVector lanes, int32_t* values) { hn::Store(lanes, Int32s(), values); }
HWY_INLINE IntVector Saturate16(IntVector x) {
  return hn::Clamp(x, Splat(INT16_MIN), Splat(INT16_MAX));
}

// Entries `index` and `index` + 1 of the sigmoid table, in the low and high half of each lane.
HWY_INLINE IntVector EntryPairs(const uint16_t* table, IntVector index) {
#if defined(__AVX512F__)
  // A permute searches a quarter of the table. Four are much quicker than one gather.
  const __m512i both = hn::Add(hn::Or(index, hn::ShiftLeft<16>(index)), Splat(1 << 16)).raw;
  __m512i quarters[4];
  TWITE_UNROLL
  for (int i = 0; i < 4; ++i) {
    quarters[i] = _mm512_permutex2var_epi16(_mm512_loadu_si512(table + 64 * i), both,
                                            _mm512_loadu_si512(table + 64 * i + 32));
  }
  const __mmask32 odd = _mm512_test_epi16_mask(both, _mm512_set1_epi16(64));
  const __mmask32 upper = _mm512_test_epi16_mask(both, _mm512_set1_epi16(128));
  return {_mm512_mask_blend_epi16(upper, _mm512_mask_blend_epi16(odd, quarters[0], quarters[1]),
                                  _mm512_mask_blend_epi16(odd, quarters[2], quarters[3]))};
#else
  // Not AVX2's gather: it is slow on most CPUs that have only AVX2, and QEMU 7.2 misreads it when
  // the indices are in ymm4.
  alignas(kVectorBytes) int32_t words[kLanes];
  hn::Store(index, Int32s(), words);
  for (int32_t& word : words) std::memcpy(&word, table + word, sizeof(word));
  return hn::Load(Int32s(), words);
#endif
}

// portable::SigmoidAt, of the magnitude of x.
template <int kBits>
HWY_INLINE IntVector SigmoidAt(const uint16_t* table, IntVector x, int32_t beyond) {
  constexpr int32_t kLast = portable::kSigmoidEntries - 2;
  const IntVector position = hn::Abs(x);
  const IntVector index = hn::ShiftRight<kBits>(position);
  const IntVector pairs = EntryPairs(table, hn::Min(index, Splat(kLast)));
  const IntVector below = hn::And(pairs, Splat(0xffff));
  const IntVector above = hn::And(hn::ShiftRight<16>(pairs), Splat(0xffff));
  const IntVector rise = hn::Mul(hn::And(position, Splat((1 << kBits) - 1)), hn::Sub(above, below));
  return hn::IfThenElse(hn::Gt(index, Splat(kLast)), Splat(beyond),
                        hn::Add(hn::ShiftLeft<kBits>(below), rise));
}

// These two take what portable::SigmoidInput gives.
HWY_INLINE IntVector Logistic16(const uint16_t* table, IntVector x) {
  const IntVector upper = SigmoidAt<9>(table, x, 0x7FFF << 10);
  return hn::ShiftRight<10>(hn::IfThenElse(
      hn::Lt(x, Splat(0)), hn::Sub(Splat((1 << 25) + 511), upper), hn::Add(upper, Splat(512))));
}

HWY_INLINE IntVector Tanh16(const uint16_t* table, IntVector x) {
  const IntVector upper = SigmoidAt<8>(table, x, 0xFFFF << 8);
  return hn::ShiftRight<8>(hn::IfThenElse(hn::Lt(x, Splat(0)),
                                          hn::Sub(Splat((1 << 23) + 127), upper),
                                          hn::Sub(upper, Splat((1 << 23) - 128))));
}

// Replaces a gate's sums with its outputs.
HWY_INLINE void OpenGate(const Int8Recurrence& layer, int32_t gate, const int16_t* projected,
                         int32_t padded) {
  const LaneMultiplier rescale(layer.recurrent[gate]);
  const int32_t* offsets = layer.offsets + gate * padded;
  int32_t* sums = layer.sums + gate * padded;
  projected += gate * layer.shape.units;
  for (int32_t unit = 0; unit < padded; unit += kLanes) {
    const IntVector term = Saturate16(rescale(hn::Add(At(sums + unit), At(offsets + unit))));
    const IntVector input = Saturate16(hn::Add(LoadWide(projected + unit, kLanes), term));
    const IntVector x = hn::Add(input, hn::Add(input, input));
    Put(gate == kCandidateGate ? Tanh16(layer.table, x) : Logistic16(layer.table, x), sums + unit);
  }
}

HWY_INLINE void UpdateMemory(const Int8Recurrence& layer, int32_t padded) {
  const LaneMultiplier kept(layer.kept);
  const LaneMultiplier admitted(layer.admitted);
  const LaneRange clip(layer.memory_range);
  for (int32_t unit = 0; unit < padded; unit += kLanes) {
    const int32_t* gates = layer.sums + unit;
    const IntVector old =
        kept(hn::Mul(At(gates + kForgetGate * padded), At(layer.work_memory + unit)));
    const IntVector added =
        admitted(hn::Mul(At(gates + kInputGate * padded), At(gates + kCandidateGate * padded)));
    Put(clip(hn::Add(old, Saturate16(added))), layer.work_memory + unit);
  }
}

HWY_INLINE void Emit(const Int8Recurrence& layer, int32_t padded, int8_t* output) {
  const LaneMultiplier emitted(layer.emitted);
  const portable::SigmoidInput input = layer.memory_input;
  const IntVector half = Splat(static_cast<int32_t>((1U << input.shift) >> 1));
  for (int32_t unit = 0; unit < padded; unit += kLanes) {
    const IntVector scaled =
        hn::Add(hn::Mul(At(layer.work_memory + unit), Splat(input.multiplier)), half);
    const IntVector tanh = Tanh16(layer.table, scaled >> Splat(input.shift));
    const IntVector product = hn::Mul(At(layer.sums + kOutputGate * padded + unit), tanh);
    const IntVector codes = hn::Add(emitted(product), Splat(layer.hidden_range.zero_point));
    StoreNarrow(codes, reinterpret_cast<int8_t*>(layer.work_state) + unit, kLanes, kFlip);
    StoreNarrow(codes, output + unit, Fewer(layer.shape.units - unit, kLanes));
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
    for (int32_t unit = 0; unit < units; unit += kLanes) {
      Put(LoadWide(memory + unit, Fewer(units - unit, kLanes)), layer.work_memory + unit);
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
    for (int32_t unit = 0; unit < units; unit += kLanes) {
      StoreNarrow(At(layer.work_memory + unit), memory + unit, Fewer(units - unit, kLanes));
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
  const LaneRange range(layer.range);
  for (int32_t gate = 0, place = 0; gate < layer.gates; ++gate, output += layer.units) {
    const LaneMultiplier rescale(layer.multipliers[gate]);
    for (int32_t unit = 0; unit < layer.units; unit += kLanes, place += kLanes) {
      const IntVector offset = At(layer.offsets + place);
      const int32_t count = Fewer(layer.units - unit, kLanes);
      for (ptrdiff_t row = 0; row < rows; ++row) {
        const IntVector sum = hn::Add(At(layer.sums + row * height + place), offset);
        StoreNarrow(range(rescale(sum)), output + row * channels + unit, count);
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
