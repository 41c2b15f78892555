// Reductions and pools. Both fold elements with a `Reducer`, which has an Accumulator type and
//
//   Accumulator Start() const;
//   Accumulator Step(Accumulator, T element) const;
//   T Finish(Accumulator, int32_t count) const;
#pragma once

#include <math.h>
#include <stdint.h>

#include "kernels/portable/arithmetic.h"
#include "kernels/portable/requantize.h"
#include "kernels/portable/window.h"

namespace twite {
namespace portable {

// Sum, product, maximum, minimum, all or any, by an operation from arithmetic.h.
template <typename Operation, typename T>
struct Fold {
  using Accumulator = T;

  T start;

  T Start() const { return start; }
  T Step(T folded, T element) const { return Operation()(element, folded); }
  T Finish(T folded, int32_t /*count*/) const { return folded; }
};

template <typename T>
struct ClampedMaximum {
  using Accumulator = T;

  T min;
  T max;

  T Start() const { return min; }
  T Step(T largest, T element) const { return Max(largest, element); }
  T Finish(T largest, int32_t /*count*/) const { return Min(largest, max); }
};

struct FloatAverage {
  using Accumulator = float;

  FloatRange output;

  float Start() const { return 0; }
  float Step(float sum, float element) const { return sum + element; }
  float Finish(float sum, int32_t count) const {
    return output.Apply(sum / static_cast<float>(count));
  }
};

struct RootMeanSquare {
  using Accumulator = float;

  FloatRange output;

  float Start() const { return 0; }
  float Step(float sum, float element) const { return sum + element * element; }
  float Finish(float sum, int32_t count) const {
    return output.Apply(sqrtf(sum / static_cast<float>(count)));
  }
};

// The average of the codes themselves. Ties round away from `origin`, which is where the file's
// code 0 lies: -128 for a uint8 tensor.
template <typename Sum>
struct CodeAverage {
  using Accumulator = Sum;

  int32_t origin;
  int32_t min;
  int32_t max;

  Sum Start() const { return 0; }
  Sum Step(Sum sum, int32_t code) const { return sum + code; }
  int32_t Finish(Sum sum, int32_t count) const {
    sum -= Sum{origin} * count;
    const Sum average = (sum > 0 ? sum + count / 2 : sum - count / 2) / count;
    return Clamp(static_cast<int32_t>(average) + origin, min, max);
  }
};

// A mean has its division in the multiplier.
struct QuantizedSum {
  using Accumulator = int64_t;

  int32_t zero_point;
  Multiplier multiplier;
  OutputRange output;

  int64_t Start() const { return 0; }
  int64_t Step(int64_t sum, int32_t code) const { return sum + code; }
  int32_t Finish(int64_t sum, int32_t count) const {
    sum -= int64_t{zero_point} * count;
    const int32_t narrow = SaturateToInt32(sum);
    return output.Apply(narrow == sum ? Rescale(narrow, multiplier) : Rescale(sum, multiplier));
  }
};

// The multiplier is applied once for each factor, which keeps the product in range.
struct QuantizedProduct {
  struct Accumulator {
    bool started;
    int32_t product;
  };

  int32_t zero_point;
  Multiplier multiplier;
  OutputRange output;

  Accumulator Start() const { return {false, 1}; }
  Accumulator Step(Accumulator so_far, int32_t code) const {
    const int32_t factor = code - zero_point;
    return {true, so_far.started ? Rescale(int64_t{so_far.product} * factor, multiplier) : factor};
  }
  int32_t Finish(Accumulator all, int32_t /*count*/) const {
    return output.Apply(Rescale(int64_t{all.product}, multiplier));
  }
};

// The first index of the largest or the smallest element.
template <typename T>
struct IndexOfExtreme {
  struct Accumulator {
    T best;
    int32_t index;
    int32_t seen;
  };

  bool largest;

  Accumulator Start() const { return {}; }
  Accumulator Step(Accumulator so_far, T element) const {
    const bool better = largest ? element > so_far.best : element < so_far.best;
    if (better || so_far.seen == 0) return {element, so_far.seen, so_far.seen + 1};
    return {so_far.best, so_far.index, so_far.seen + 1};
  }
  int32_t Finish(Accumulator all, int32_t /*count*/) const { return all.index; }
};

// A tensor as [outer, extent, inner], whose middle axis is reduced.
struct ReduceShape {
  int32_t outer;
  int32_t extent;
  int32_t inner;
};

template <typename Reducer, typename T, typename Output = T>
struct Reduce {
  ReduceShape shape;
  Reducer reducer;

  void Run(const T* input, Output* output) const {
    for (int32_t outer = 0; outer < shape.outer; ++outer, input += shape.extent * shape.inner) {
      for (int32_t inner = 0; inner < shape.inner; ++inner) {
        typename Reducer::Accumulator folded = reducer.Start();
        for (int32_t i = 0; i < shape.extent; ++i) {
          folded = reducer.Step(folded, input[i * shape.inner + inner]);
        }
        *output++ = static_cast<Output>(reducer.Finish(folded, shape.extent));
      }
    }
  }
};

// Running sums along the middle axis.
template <typename T>
struct CumulativeSum {
  ReduceShape shape;
  bool exclusive;
  bool reverse;

  void Run(const T* input, T* output) const {
    for (int32_t line = 0; line < shape.outer * shape.inner; ++line) {
      const int32_t first = line / shape.inner * shape.extent * shape.inner + line % shape.inner;
      T sum = 0;
      for (int32_t i = 0; i < shape.extent; ++i) {
        const int32_t at = first + (reverse ? shape.extent - 1 - i : i) * shape.inner;
        const T next = Add()(sum, input[at]);
        output[at] = exclusive ? sum : next;
        sum = next;
      }
    }
  }
};

// Images are [batch, row, column, channel]. Windows are not dilated, and each meets the image.
struct PoolShape {
  int32_t batch;
  Window rows;
  Window columns;
  int32_t channels;
};

// The part of a pool's window that is inside the image.
struct Overlap {
  int32_t first;
  int32_t count;
};

inline Overlap OverlapAt(const Window& window, int32_t place) {
  const int32_t start = window.Source(place, 0);
  const int32_t first = Max<int32_t>(start, 0);
  return {first, Min(start + window.taps, window.input) - first};
}

template <typename Reducer, typename T>
struct Pool {
  PoolShape shape;
  Reducer reducer;

  void Run(const T* input, T* output) const {
    const int32_t row_size = shape.columns.input * shape.channels;
    for (int32_t image = 0; image < shape.batch; ++image, input += shape.rows.input * row_size) {
      for (int32_t row = 0; row < shape.rows.output; ++row) {
        const Overlap rows = OverlapAt(shape.rows, row);
        for (int32_t column = 0; column < shape.columns.output; ++column) {
          const Overlap columns = OverlapAt(shape.columns, column);
          const T* corner = input + rows.first * row_size + columns.first * shape.channels;
          for (int32_t channel = 0; channel < shape.channels; ++channel) {
            typename Reducer::Accumulator folded = reducer.Start();
            for (int32_t y = 0; y < rows.count; ++y) {
              for (int32_t x = 0; x < columns.count; ++x) {
                folded = reducer.Step(folded, corner[y * row_size + x * shape.channels + channel]);
              }
            }
            *output++ = static_cast<T>(reducer.Finish(folded, rows.count * columns.count));
          }
        }
      }
    }
  }
};

}  // namespace portable
}  // namespace twite
