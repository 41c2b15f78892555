// The time half of SVDF. A dense layer has reduced the input to one feature for each filter. Each
// filter keeps its last features and weighs them, and each unit sums `rank` filters.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kernels/portable/recurrence.h"
#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

struct RealSvdf {
  using Feature = float;
  using Bias = float;
  using Output = float;

  RecurrentActivation activation;

  float Unit(const float* weights, const float* history, int32_t count, float bias) const {
    return activation(bias + RealDot(weights, history, count));
  }
};

template <typename T>
struct IntegerSvdf {
  using Feature = T;
  using Bias = int32_t;
  using Output = int8_t;

  int32_t history_zero_point;
  Multiplier multiplier;
  OutputRange output;

  int8_t Unit(const T* weights, const T* history, int32_t count, int32_t bias) const {
    auto sum = static_cast<uint32_t>(bias);
    for (int32_t i = 0; i < count; ++i) {
      sum += static_cast<uint32_t>(weights[i]) *
             static_cast<uint32_t>(history[i] - history_zero_point);
    }
    return static_cast<int8_t>(output.Apply(Rescale(static_cast<int32_t>(sum), multiplier)));
  }
};

template <typename Arithmetic>
struct Svdf {
  using Feature = typename Arithmetic::Feature;

  int32_t batch;
  int32_t units;
  int32_t rank;
  int32_t memory;  // At least 1.
  Arithmetic arithmetic;

  // `history` is [batch, filter, memory], oldest first. The bias may be absent.
  void Run(const Feature* features, const Feature* weights, const typename Arithmetic::Bias* bias,
           Feature* history, typename Arithmetic::Output* output) const {
    // One move ages every filter. What crosses from one into the next is then overwritten.
    const int32_t filters = batch * units * rank;
    if (filters == 0) return;
    memmove(history, history + 1, static_cast<size_t>(filters * memory - 1) * sizeof(Feature));
    for (int32_t i = 0; i < filters; ++i) history[i * memory + memory - 1] = features[i];

    const int32_t span = rank * memory;
    for (int32_t sequence = 0; sequence < batch; ++sequence) {
      for (int32_t unit = 0; unit < units; ++unit, history += span) {
        *output++ =
            arithmetic.Unit(weights + unit * span, history, span, bias != nullptr ? bias[unit] : 0);
      }
    }
  }

  int64_t MultiplyAccumulates() const { return int64_t{batch} * units * rank * memory; }
};

}  // namespace portable
}  // namespace twite
