#include "kernels/simd/resize.h"

#include <cstring>
#include <type_traits>

#include "kernels/simd/math/lanes.h"

namespace twite::simd {
namespace {

// Row `row` of the image as words, after which whole vectors may be read from any of its pixels.
template <typename T, typename Word>
void Widen(const ResizeJob<Word>& job, int32_t row, Word* words) {
  const hn::ScalableTag<Word> tag;
  const ptrdiff_t count = ptrdiff_t{job.input_width} * job.channels;
  const T* const from = static_cast<const T*>(job.image) + row * count;
  const uint8_t flip = job.input_flip;
  ForEachVector<kLanes>(static_cast<int32_t>(count), [&](ptrdiff_t i, int32_t some) {
    const auto values = LoadWide(from + i, some, flip);
    if constexpr (sizeof(T) == 1 && std::is_same_v<Word, float>) {
      hn::StoreU(hn::ConvertTo(tag, values + Splat(128)), tag, words + i);
    } else {
      hn::StoreU(values, tag, words + i);
    }
  });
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

// Makes `rows` output rows of `count` elements, which all lie between `top` and `bottom`. Those two
// outgrow the first-level cache, so they are read only once.
template <bool kTiesAway, typename T, typename Word>
void Blend(const Word* top, const Word* bottom, const portable::Between<Word>* ys, int32_t rows,
           int32_t count, uint8_t flip, T* output) {
  constexpr int kVectors = 4;
  const hn::ScalableTag<Word> tag;
  ForEachVector<kVectors * kLanes>(count, [&](ptrdiff_t first, int32_t some) TWITE_INLINE_LAMBDA {
    hn::Vec<decltype(tag)> above[kVectors];
    hn::Vec<decltype(tag)> below[kVectors];
    TWITE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      above[v] = hn::Load(tag, top + first + (v * kLanes < some ? v * kLanes : 0));
      below[v] = hn::Load(tag, bottom + first + (v * kLanes < some ? v * kLanes : 0));
    }
    T* to = output + first;
    for (int32_t row = 0; row < rows; ++row, to += count) {
      const auto weight = Splat(ys[row].weight);
      if constexpr (sizeof(T) == 1) {
        StoreBytes(to, some, flip, [&](int v) TWITE_INLINE_LAMBDA {
          const IntVector sum = Mix(above[v], below[v], weight);
          const IntVector nudged = kTiesAway ? sum + hn::BroadcastSignBit(sum) : sum;
          return hn::ShiftRight<20>(nudged + Splat(1 << 19));
        });
      } else {
        TWITE_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          if (v * kLanes >= some) break;
          StoreSome(Mix(above[v], below[v], weight), tag, to + v * kLanes,
                    Fewer(some - v * kLanes, kLanes));
        }
      }
    }
  });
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

template <typename T, bool kTiesAway, typename Word>
void Separable(const ResizeJob<Word>& job) {
  const int32_t count = job.column_count * job.channels;
  RowCache<Word, Stretch<T>> cache;
  for (int32_t row = 0, rows = 0; row < job.row_count; row += rows) {
    const auto* const y = job.rows + row;
    const int32_t most = Fewer(job.row_count - row, kMaxResizedRows);
    for (rows = 1; rows < most && y[rows].low == y->low && y[rows].high == y->high;) ++rows;
    Blend<kTiesAway>(cache.Get(job, y->low), cache.Get(job, y->high), y, rows, count,
                     job.output_flip,
                     static_cast<T*>(job.output) + (job.consume ? 0 : row * count));
    if (job.consume) job.consume(job.context, row, rows);
  }
}

// Rounds as portable::FloatSampling::Blend does, so it cannot take one axis at a time.
void Int8InFloat(const ResizeJob<float>& job) {
  const ptrdiff_t channels = job.channels;
  const ptrdiff_t count = job.column_count * channels;
  auto* const staged = reinterpret_cast<uint8_t*>(job.scratch);
  const uint8_t flip = job.output_flip ^ 0x80;
  RowCache<float, Widen<int8_t>> cache;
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
        StoreNarrow(hn::ConvertTo(Int32s(), sum + Splat(0.5F)), pixel + i, kLanes, flip);
      }
      pixel += channels;
    }
    std::memcpy(static_cast<uint8_t*>(job.output) + (job.consume ? 0 : row * count), staged, count);
    if (job.consume) job.consume(job.context, row, 1);
  }
}

}  // namespace

template <>
const ResizeKernels& CompiledFor<ResizeKernels, kTargetIsa>() {
  static constexpr ResizeKernels kKernels = {Separable<float, false>, Separable<int8_t, true>,
                                             Separable<int8_t, false>, Int8InFloat};
  return kKernels;
}

}  // namespace twite::simd
