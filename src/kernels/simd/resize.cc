#include "kernels/simd/resize.h"

#include <cstring>
#include <type_traits>

#include "kernels/simd/target.h"

namespace twite::simd {
namespace {

using Floats = hn::ScalableTag<float>;
using Int32s = hn::ScalableTag<int32_t>;
using FloatVector = hn::Vec<Floats>;
using IntVector = hn::Vec<Int32s>;
constexpr ptrdiff_t kLanes = hn::MaxLanes(Floats());

template <typename Word, typename T>
HWY_INLINE auto LoadWide(const T* from) {
  const auto values = hn::LoadU(hn::Rebind<T, Floats>(), from);
  if constexpr (std::is_same_v<T, float>) {
    return values;
  } else if constexpr (std::is_same_v<Word, float>) {
    return hn::ConvertTo(Floats(), hn::PromoteTo(Int32s(), values));
  } else {
    return hn::PromoteTo(Int32s(), values);
  }
}

template <typename T, typename Vector>
HWY_INLINE void StoreNarrow(Vector values, T* to) {
  const hn::Rebind<T, Floats> tag;
  if constexpr (std::is_same_v<T, float>) {
    hn::StoreU(values, tag, to);
  } else {
    hn::StoreU(hn::DemoteTo(tag, values), tag, to);
  }
}

// Row `row` of the image as words, after which whole vectors may be read from any of its pixels.
template <typename T, typename Word>
void Widen(const ResizeJob<Word>& job, int32_t row, Word* words) {
  const hn::ScalableTag<Word> tag;
  const ptrdiff_t count = ptrdiff_t{job.input_width} * job.channels;
  const T* const from = static_cast<const T*>(job.image) + row * count;
  ptrdiff_t i = 0;
  for (; i + kLanes <= count; i += kLanes) hn::StoreU(LoadWide<Word>(from + i), tag, words + i);
  for (; i < count; ++i) words[i] = from[i];
  hn::StoreU(hn::Zero(tag), tag, words + count);
}

HWY_INLINE FloatVector Mix(FloatVector a, FloatVector b, FloatVector weight) {
  return hn::MulAdd(hn::Sub(b, a), weight, a);
}
HWY_INLINE IntVector Mix(IntVector a, IntVector b, IntVector weight) {
  return hn::Add(hn::Mul(hn::Sub(b, a), weight), hn::ShiftLeft<10>(a));
}

// Each pixel's last vector runs into the next pixel, which then overwrites it.
template <typename T, typename Word>
void Stretch(const ResizeJob<Word>& job, int32_t row, Word* stretched) {
  const hn::ScalableTag<Word> tag;
  const ptrdiff_t channels = job.channels;
  Word* const words = job.scratch;
  Widen<T>(job, row, words);
  for (const auto *x = job.columns, *end = x + job.column_count; x != end; ++x) {
    const Word* const left = words + x->low * channels;
    const Word* const right = words + x->high * channels;
    const auto weight = hn::Set(tag, x->weight);
    for (ptrdiff_t i = 0; i < channels; i += kLanes) {
      hn::StoreU(Mix(hn::LoadU(tag, left + i), hn::LoadU(tag, right + i), weight), tag,
                 stretched + i);
    }
    stretched += channels;
  }
}

template <typename T, typename Word>
void Blend(const Word* top, const Word* bottom, Word down, ptrdiff_t count, T* output) {
  const hn::ScalableTag<Word> tag;
  const auto weight = hn::Set(tag, down);
  const auto blend = [&](ptrdiff_t i) {
    auto sum = Mix(hn::Load(tag, top + i), hn::Load(tag, bottom + i), weight);
    if constexpr (std::is_same_v<T, int8_t>) sum = hn::Add(sum, hn::BroadcastSignBit(sum));
    if constexpr (sizeof(T) == 1) sum = hn::ShiftRight<20>(hn::Add(sum, hn::Set(tag, 1 << 19)));
    return sum;
  };
  ptrdiff_t i = 0;
  for (; i + kLanes <= count; i += kLanes) StoreNarrow(blend(i), output + i);
  if (i == count) return;
  T last[kLanes];
  StoreNarrow(blend(i), last);
  std::memcpy(output + i, last, (count - i) * sizeof(T));
}

// Two rows of scratch that hold what `Prepare` makes of input rows, by the row's parity.
template <typename Word, void (*Prepare)(const ResizeJob<Word>&, int32_t, Word*)>
struct RowCache {
  int32_t held[2] = {-1, -1};

  const Word* Get(const ResizeJob<Word>& job, int32_t row) {
    Word* const words = job.scratch + (1 + row % 2) * job.scratch_pitch;
    if (held[row % 2] != row) Prepare(job, row, words);
    held[row % 2] = row;
    return words;
  }
};

template <typename T, typename Word>
void Separable(const ResizeJob<Word>& job) {
  const ptrdiff_t count = ptrdiff_t{job.column_count} * job.channels;
  RowCache<Word, Stretch<T>> cache;
  for (int32_t row = 0; row < job.row_count; ++row) {
    const auto& y = job.rows[row];
    Blend(cache.Get(job, y.low), cache.Get(job, y.high), y.weight, count,
          static_cast<T*>(job.output) + row * count);
  }
}

// Rounds as portable::FloatSampling::Blend does, so it cannot take one axis at a time.
void Uint8InFloat(const ResizeJob<float>& job) {
  const ptrdiff_t channels = job.channels;
  const ptrdiff_t count = job.column_count * channels;
  auto* const staged = reinterpret_cast<uint8_t*>(job.scratch);
  RowCache<float, Widen<uint8_t>> cache;
  for (int32_t row = 0; row < job.row_count; ++row) {
    const auto& y = job.rows[row];
    const float* const top = cache.Get(job, y.low);
    const float* const bottom = cache.Get(job, y.high);
    const FloatVector up = hn::Set(Floats(), 1 - y.weight);
    const FloatVector down = hn::Set(Floats(), y.weight);
    uint8_t* pixel = staged;
    for (const auto *x = job.columns, *end = x + job.column_count; x != end; ++x) {
      const FloatVector left = hn::Set(Floats(), 1 - x->weight);
      const FloatVector right = hn::Set(Floats(), x->weight);
      const ptrdiff_t low = x->low * channels;
      const ptrdiff_t high = x->high * channels;
      for (ptrdiff_t i = 0; i < channels; i += kLanes) {
        const auto at = [i](const float* words) { return hn::LoadU(Floats(), words + i); };
        const FloatVector sum = at(top + low) * up * left + at(bottom + low) * down * left +
                                at(top + high) * up * right + at(bottom + high) * down * right;
        StoreNarrow(hn::ConvertTo(Int32s(), sum + hn::Set(Floats(), 0.5F)), pixel + i);
      }
      pixel += channels;
    }
    std::memcpy(static_cast<uint8_t*>(job.output) + row * count, staged, count);
  }
}

}  // namespace

template <>
const ResizeKernels& CompiledFor<ResizeKernels, kTargetIsa>() {
  static constexpr ResizeKernels kKernels = {Separable<float>, Separable<int8_t>,
                                             Separable<uint8_t>, Uint8InFloat};
  return kKernels;
}

}  // namespace twite::simd
