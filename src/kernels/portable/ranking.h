// Kernels that put elements in order. They give indices; a Gather fetches the values.
#pragma once

#include <math.h>
#include <stdint.h>

#include "kernels/portable/detection.h"
#include "kernels/portable/fault.h"
#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

// Orders indices by falling value, with NaN last and equal values by rising index. A heap has at
// its top the index that comes last or, if `first_on_top`, first.
template <typename T>
struct Ranking {
  const T* values;
  bool first_on_top;

  static bool IsNumber(T value) { return !isnan(static_cast<float>(value)); }

  bool Precedes(int32_t a, int32_t b) const {
    if (values[a] < values[b]) return false;
    if (values[a] > values[b]) return true;
    return IsNumber(values[a]) == IsNumber(values[b]) ? a < b : IsNumber(values[a]);
  }

  bool Above(int32_t a, int32_t b) const { return Precedes(a, b) == first_on_top; }

  // Puts `index` at or below `slot`.
  void Sink(int32_t* heap, int32_t size, int32_t slot, int32_t index) const {
    while (slot < size / 2) {
      int32_t child = 2 * slot + 1;
      if (child + 1 < size && Above(heap[child + 1], heap[child])) ++child;
      if (!Above(heap[child], index)) break;
      heap[slot] = heap[child];
      slot = child;
    }
    heap[slot] = index;
  }

  void MakeHeap(int32_t* heap, int32_t size) const {
    for (int32_t slot = size / 2 - 1; slot >= 0; --slot) Sink(heap, size, slot, heap[slot]);
  }
};

// The first `k` indices of each row in that order; `k` is at least 1.
template <typename T>
struct TopK {
  int32_t rows;
  int32_t length;
  int32_t k;

  void Run(const T* input, int32_t* indices) const {
    for (int32_t row = 0; row < rows; ++row, input += length, indices += k) {
      const Ranking<T> ranking = {input, false};
      for (int32_t i = 0; i < k; ++i) indices[i] = i;
      ranking.MakeHeap(indices, k);
      for (int32_t i = k; i < length; ++i) {
        if (ranking.Precedes(i, indices[0])) ranking.Sink(indices, k, 0, i);
      }
      for (int32_t size = k - 1; size > 0; --size) {
        const int32_t last = indices[0];
        ranking.Sink(indices, size, 0, indices[size]);
        indices[size] = last;
      }
    }
  }
};

// Numbers the distinct values as they first appear. `order` is TopK of all of the input. `firsts`
// gets where each value first appears, and then zeros.
template <typename T>
struct Unique {
  int32_t count;

  void Run(const T* input, const int32_t* order, int32_t* numbers, int32_t* firsts,
           int32_t* distinct) const {
    for (int32_t i = 0, first = 0; i < count; ++i) {
      if (i == 0 || input[order[i]] != input[first]) first = order[i];
      numbers[order[i]] = first;
      firsts[i] = 0;
    }
    *distinct = 0;
    for (int32_t i = 0; i < count; ++i) {
      if (numbers[i] == i) {
        firsts[*distinct] = i;
        numbers[i] = (*distinct)++;
      } else {
        numbers[i] = numbers[numbers[i]];
      }
    }
  }
};

// Greedy non-maximum suppression. With a positive `sigma`, an overlap below the limit lowers a
// score. Output slots that are not needed hold zeros.
struct SuppressBoxes {
  int32_t count;
  int32_t slots;

  // `current`, `heap` and `compared` are scratch, with an entry for each box. `sigma` may be
  // absent.
  Fault Run(const CornerBox* boxes, const float* scores, const float* max_overlap,
            const float* min_score, const float* sigma, float* current, int32_t* heap,
            int32_t* compared, int32_t* chosen, float* chosen_scores, int32_t* found) const {
    if (sigma != nullptr && *sigma < 0) return {Fault::kValueOutOfDomain, -1, 0};
    const float decay = sigma != nullptr && *sigma > 0 ? -0.5F / *sigma : 0;
    int32_t size = 0;
    for (int32_t box = 0; box < count; ++box) {
      current[box] = scores[box];
      compared[box] = 0;
      if (scores[box] > *min_score) heap[size++] = box;
    }
    const Ranking<float> ranking = {current, true};
    ranking.MakeHeap(heap, size);
    for (*found = 0; size > 0 && *found < slots;) {
      const int32_t box = heap[0];
      const CornerBox corners = Ordered(boxes[box]);
      float score = current[box];
      bool alive = true;
      for (int32_t i = *found - 1; alive && i >= compared[box]; --i) {
        const float overlap = corners.IntersectionOverUnion(Ordered(boxes[chosen[i]]));
        if (decay != 0) score *= expf(decay * overlap * overlap);
        alive = !(overlap >= *max_overlap) && score > *min_score;
      }
      compared[box] = *found;
      const bool changed = score != current[box];
      current[box] = score;
      if (alive && !changed) {
        chosen[*found] = box;
        chosen_scores[(*found)++] = score;
      }
      const int32_t next = alive && changed ? box : heap[--size];
      ranking.Sink(heap, size, 0, next);
    }
    for (int32_t slot = *found; slot < slots; ++slot) {
      chosen[slot] = 0;
      chosen_scores[slot] = 0;
    }
    return {};
  }

  // Any two opposite corners may be given.
  static CornerBox Ordered(const CornerBox& box) {
    return {Min(box.top, box.bottom), Min(box.left, box.right), Max(box.top, box.bottom),
            Max(box.left, box.right)};
  }
};

}  // namespace portable
}  // namespace twite
