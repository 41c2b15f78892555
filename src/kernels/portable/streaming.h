// Kernels that hold samples from one run to the next. All of their state starts as zeros, except
// a circular buffer's contents. A counter is clamped when read, since users can restore any state.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kernels/portable/fault.h"
#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

// Drops the first `count` of `size` elements, and moves the rest to the front.
template <typename T>
void DropFront(T* queue, int32_t size, int32_t count) {
  memmove(queue, queue + count, static_cast<size_t>(size - count) * sizeof(T));
}

// Framing, stacking and delay. Samples join a queue a chunk at a time. After each chunk, a queue
// that holds a frame gives it out and drops `step` samples; one that does not gives zeros.
struct SampleQueue {
  int32_t rows;  // Independent streams.
  int32_t chunks;
  int32_t chunk;
  int32_t frame;
  int32_t step;
  int32_t capacity;
  int32_t leading_zeros;  // Samples that the queue starts with.
  int32_t first_repeats;  // Extra copies of the first chunk ever.

  // `fill` is 0 before the first run, and then one more than the samples in each queue. `complete`
  // may be absent.
  void Run(const int16_t* input, int16_t* queue, int32_t* fill, int16_t* output,
           bool* complete) const {
    const bool fresh = *fill <= 0;
    const int32_t held_before = fresh ? leading_zeros : Min(*fill - 1, capacity - chunk);
    if (complete != nullptr) *complete = true;
    for (int32_t row = 0; row < rows; ++row, queue += capacity) {
      int32_t held = held_before;
      for (int32_t i = 0; i < chunks; ++i, input += chunk, output += frame) {
        const int32_t copies = fresh && i == 0 ? 1 + first_repeats : 1;
        for (int32_t copy = 0; copy < copies && held <= capacity - chunk; ++copy, held += chunk) {
          memcpy(queue + held, input, Bytes(chunk));
        }
        if (held >= frame && held >= step) {
          memcpy(output, queue, Bytes(frame));
          DropFront(queue, held, step);
          held -= step;
        } else {
          memset(output, 0, Bytes(frame));
          if (complete != nullptr) *complete = false;
        }
      }
      *fill = held + 1;
    }
  }

  static size_t Bytes(int32_t samples) { return static_cast<size_t>(samples) * sizeof(int16_t); }
};

// Joins frames that start `step` samples apart into a signal. `pending` holds a frame for each row.
template <typename T>
struct OverlapAdd {
  int32_t rows;
  int32_t frames;
  int32_t frame;
  int32_t step;

  void Run(const T* input, T* pending, T* output) const {
    for (int32_t row = 0; row < rows; ++row, pending += frame) {
      for (int32_t index = 0; index < frames; ++index, input += frame) {
        for (int32_t i = 0; i < step; ++i) *output++ = Sum(pending[i], input[i]);
        for (int32_t i = step; i < frame; ++i) pending[i - step] = Sum(pending[i], input[i]);
        for (int32_t i = frame - step; i < frame; ++i) pending[i] = 0;
      }
    }
  }

  static float Sum(float a, float b) { return a + b; }
  static int16_t Sum(int16_t a, int16_t b) {
    return static_cast<int16_t>(Clamp<int32_t>(a + b, INT16_MIN, INT16_MAX));
  }
};

// Keeps the last `slots` inputs, oldest first, and lets only every `period`-th run go on. That
// gives the layers after it a stride in time.
struct CircularBuffer {
  int32_t batch;
  int32_t slots;
  int32_t depth;
  int32_t period;

  Fault Run(const int8_t* input, int8_t* history, int32_t* runs_ended) const {
    for (int32_t i = 0; i < batch; ++i, input += depth, history += slots * depth) {
      DropFront(history, slots * depth, depth);
      memcpy(history + (slots - 1) * depth, input, static_cast<size_t>(depth));
    }
    *runs_ended = *runs_ended < period - 1 ? *runs_ended + 1 : 0;
    return {*runs_ended == 0 ? Fault::kNone : Fault::kEndRun, 0, 0};
  }
};

}  // namespace portable
}  // namespace twite
