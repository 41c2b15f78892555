// Kernels that look things up: by position, by key or by interval.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kernels/portable/copy.h"
#include "kernels/portable/fault.h"

namespace twite {
namespace portable {

// Rows of a table of signed 2-, 4- or 8-bit codes, as real numbers. The table stays packed, from
// the low bits of each byte up. `scales` has one for each block of the output.
struct EmbedCodes {
  int32_t count;  // Of indices.
  int32_t rows;
  int32_t blocks;  // In a row.
  int32_t block_size;
  int32_t bits;

  Fault Run(const int32_t* indices, const uint8_t* table, const float* scales,
            float* output) const {
    const int32_t shift = bits == 8 ? 0 : bits == 4 ? 1 : 2;
    const int32_t sign = int32_t{1} << (bits - 1);
    for (int32_t i = 0; i < count; ++i) {
      if (indices[i] < 0 || indices[i] >= rows) return {Fault::kIndexOutOfRange, indices[i], rows};
      int32_t place = indices[i] * blocks * block_size;
      for (int32_t block = 0; block < blocks; ++block) {
        const float scale = *scales++;
        for (const int32_t end = place + block_size; place < end; ++place) {
          const int32_t code = table[place >> shift] >> ((place & 7) * bits & 7) & (2 * sign - 1);
          *output++ = static_cast<float>((code ^ sign) - sign) * scale;
        }
      }
    }
    return {};
  }
};

// How many of `count` rising boundaries are not above `value`.
template <typename Boundary, typename T>
int32_t UpperBound(const Boundary* boundaries, int32_t count, T value) {
  int32_t low = 0;
  while (low < count) {
    const int32_t middle = low + (count - low) / 2;
    if (value < static_cast<T>(boundaries[middle])) {
      count = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

template <typename T>
struct Bucketize {
  int32_t count;
  int32_t boundary_count;

  void Run(const T* input, const float* boundaries, int32_t* output) const {
    for (int32_t i = 0; i < count; ++i)
      output[i] = UpperBound(boundaries, boundary_count, input[i]);
  }
};

// For each query, the row of the last of the rising `keys` that equals it, or else `fallback`.
struct FindRows {
  int32_t count;  // Of queries.
  int32_t rows;
  int32_t row_elements;
  int32_t element_size;

  void Run(const int64_t* queries, const int64_t* keys, const uint8_t* table,
           const uint8_t* fallback, uint8_t* output, uint8_t* hits) const {
    const size_t bytes = static_cast<size_t>(row_elements) * static_cast<size_t>(element_size);
    for (int32_t i = 0; i < count; ++i, output += bytes) {
      const int32_t row = UpperBound(keys, rows, queries[i]) - 1;
      hits[i] = row >= 0 && keys[row] == queries[i] ? 1 : 0;
      memcpy(output, hits[i] != 0 ? table + static_cast<size_t>(row) * bytes : fallback, bytes);
    }
  }
};

// output[o, d, i] is `on` if indices[o, i] is d, and otherwise `off`.
struct OneHot {
  int32_t element_size;
  int32_t outer;
  int32_t depth;
  int32_t inner;

  void Run(const int32_t* indices, const uint8_t* on, const uint8_t* off, uint8_t* output) const {
    const size_t size = static_cast<size_t>(element_size);
    uint8_t* end = output;
    Pad{element_size, 0, {}}.Fill(off, static_cast<size_t>(outer * depth * inner) * size, end);
    for (int32_t row = 0; row < outer; ++row) {
      for (int32_t i = 0; i < inner; ++i) {
        const int32_t index = *indices++;
        if (index < 0 || index >= depth) continue;
        memcpy(output + static_cast<size_t>((row * depth + index) * inner + i) * size, on, size);
      }
    }
  }
};

// The coordinates of the elements that are true, and then zeros.
struct Where {
  int32_t count;
  int32_t rank;
  int32_t extents[kMaxPadRank];

  void Run(const uint8_t* condition, int64_t* coordinates, int32_t* found) const {
    *found = 0;
    for (int32_t i = 0; i < count; ++i) {
      if (condition[i] == 0) continue;
      for (int32_t axis = rank - 1, rest = i; axis >= 0; rest /= extents[axis--]) {
        coordinates[*found * rank + axis] = rest % extents[axis];
      }
      ++*found;
    }
    for (int32_t i = *found * rank; i < count * rank; ++i) coordinates[i] = 0;
  }
};

}  // namespace portable
}  // namespace twite
