// Combining values into places that indices or a window choose. These are seldom hot, so the
// operation is a field rather than a template argument.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "kernels/portable/arithmetic.h"
#include "kernels/portable/copy_at.h"
#include "kernels/portable/fault.h"
#include "kernels/portable/window.h"

namespace twite {
namespace portable {

enum class Combiner : int32_t { kReplace, kAdd, kMultiply, kMaximum, kMinimum };

template <typename T>
T Combine(Combiner combiner, T old, T update) {
  switch (combiner) {
    case Combiner::kAdd:
      return Add()(old, update);
    case Combiner::kMultiply:
      return Multiply()(old, update);
    case Combiner::kMaximum:
      return Maximum()(update, old);
    case Combiner::kMinimum:
      return Minimum()(update, old);
    default:
      return update;
  }
}

// Which indices outside the output drop their update. The others are faults.
enum class Dropped : int32_t { kNone, kNegative, kAll };

struct ScatterShape {
  int32_t count;           // Of the output's elements.
  int32_t initial_stride;  // 0 if one element starts the whole output, else 1.
  int32_t updates;         // Each is `slice` elements, placed by placement.rank indices.
  int32_t slice;
  Placement placement;
};

template <typename T>
struct Scatter {
  ScatterShape shape;
  Combiner combiner;
  Dropped dropped;

  Fault Run(const T* initial, const int32_t* indices, const T* updates, T* output) const {
    for (int32_t i = 0; i < shape.count; ++i) output[i] = initial[i * shape.initial_stride];
    for (int32_t row = 0; row < shape.updates; ++row, updates += shape.slice) {
      ptrdiff_t offset = 0;
      const Fault fault = shape.placement.Locate(indices + row * shape.placement.rank, offset);
      if (fault.code != Fault::kNone) {
        if (dropped == Dropped::kAll || (dropped == Dropped::kNegative && fault.found < 0))
          continue;
        return fault;
      }
      T* slice = output + offset;
      for (int32_t i = 0; i < shape.slice; ++i) slice[i] = Combine(combiner, slice[i], updates[i]);
    }
    return {};
  }
};

// Combines each window along the middle axis of [outer, window.input, inner], and one more element
// if `start` is given. Every window lies inside the input.
template <typename T>
struct CombineWindows {
  int32_t outer;
  Window window;
  int32_t inner;
  Combiner combiner;

  void Run(const T* input, const T* start, T* output) const {
    for (int32_t row = 0; row < outer; ++row, input += window.input * inner) {
      for (int32_t place = 0; place < window.output; ++place, output += inner) {
        for (int32_t tap = 0; tap < window.taps; ++tap) {
          const T* source = input + window.Source(place, tap) * inner;
          for (int32_t i = 0; i < inner; ++i) {
            const T* old = tap > 0 ? output + i : start;
            output[i] = old != nullptr ? Combine(combiner, *old, source[i]) : source[i];
          }
        }
      }
    }
  }
};

}  // namespace portable
}  // namespace twite
