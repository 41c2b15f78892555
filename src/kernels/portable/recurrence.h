// What the recurrent kernels share, and the plain RNN.
//
// None of them sees its input. A dense layer has multiplied it by the input weights for all time
// steps at once, and they get the result, with one row for each step of each sequence.
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kernels/portable/requantize.h"
#include "kernels/portable/window.h"

namespace twite {
namespace portable {

struct RecurrentShape {
  Window rows;  // Over time, with one tap. Calls on consecutive bands of it equal one on the whole.
  int32_t batch;
  int32_t units;
  int32_t outputs;  // Differs from `units` only under a projection.

  // Each of these is 0 or 1.
  int32_t time_major;
  int32_t backward;
  int32_t diagonal;  // Each unit has one recurrent weight, for its own output.

  int32_t steps() const { return rows.output; }
  int32_t depth() const { return diagonal ? 1 : outputs; }

  // The row of the operands for a sequence's turn-th step.
  ptrdiff_t Row(int32_t sequence, int32_t turn) const {
    const int32_t time = backward ? steps() - 1 - turn : turn;
    return time_major ? time * batch + sequence : sequence * steps() + time;
  }
};

// The activations that a float recurrent layer may have.
struct RecurrentActivation {
  enum Kind : int32_t { kClip, kTanh, kSignBit };

  Kind kind;
  FloatRange range;  // For kClip.

  float operator()(float x) const {
    if (kind == kSignBit) return copysignf(1, x) < 0 ? 1.0F : 0.0F;
    return kind == kTanh ? tanhf(x) : range.Apply(x);
  }
};

// Weights are float or int8. Four sums hide the latency of each.
template <typename Weight>
float RealDot(const Weight* weights, const float* values, int32_t count) {
  float sums[4] = {};
  int32_t i = 0;
  for (; i + 4 <= count; i += 4) {
    sums[0] += static_cast<float>(weights[i]) * values[i];
    sums[1] += static_cast<float>(weights[i + 1]) * values[i + 1];
    sums[2] += static_cast<float>(weights[i + 2]) * values[i + 2];
    sums[3] += static_cast<float>(weights[i + 3]) * values[i + 3];
  }
  for (; i < count; ++i) sums[0] += static_cast<float>(weights[i]) * values[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// state = activation(projected + scale * weights . state).
template <typename Weight>
struct Rnn {
  RecurrentShape shape;
  float scale;
  RecurrentActivation activation;

  void Run(const float* projected, const Weight* weights, float* state, float* output) const {
    const int32_t units = shape.units;
    for (int32_t sequence = 0; sequence < shape.batch; ++sequence, state += units) {
      for (int32_t turn = 0; turn < shape.steps(); ++turn) {
        const ptrdiff_t first = shape.Row(sequence, turn) * units;
        for (int32_t unit = 0; unit < units; ++unit) {
          const float recurrent = scale * RealDot(weights + unit * units, state, units);
          output[first + unit] = activation(projected[first + unit] + recurrent);
        }
        memcpy(state, output + first, static_cast<size_t>(units) * sizeof(float));
      }
    }
  }

  int64_t MultiplyAccumulates() const {
    return int64_t{shape.batch} * shape.steps() * shape.units * shape.units;
  }
};

}  // namespace portable
}  // namespace twite
