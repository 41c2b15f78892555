// Data movement. These kernels know the size of an element but not its type.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

namespace twite {
namespace portable {

constexpr int32_t kMaxCopyRank = 16;

// Slice, transpose, concatenate, tile, reverse and broadcast: a nest of loops around one
// contiguous run. Each operand points at the element that is visited first.
struct Copy {
  struct Loop {
    int32_t extent;
    int32_t input_stride;  // In elements; may be zero or negative.
    int32_t output_stride;
  };

  int32_t element_size;
  int32_t run;  // In elements.
  int32_t rank;
  Loop loops[kMaxCopyRank];  // Outermost first.

  void Run(const uint8_t* input, uint8_t* output) const {
    if (rank == 0) {
      memcpy(output, input, run_bytes());
    } else {
      Visit(0, input, output);
    }
  }

  size_t run_bytes() const { return static_cast<size_t>(run) * static_cast<size_t>(element_size); }

  void Visit(int32_t level, const uint8_t* input, uint8_t* output) const {
    const ptrdiff_t count = loops[level].extent;
    const ptrdiff_t from = ptrdiff_t{loops[level].input_stride} * element_size;
    const ptrdiff_t to = ptrdiff_t{loops[level].output_stride} * element_size;
    const size_t bytes = run_bytes();
    // A constant size makes each memcpy one load and one store.
    if (level + 1 < rank) {
      for (ptrdiff_t i = 0; i < count; ++i) Visit(level + 1, input + i * from, output + i * to);
    } else if (bytes == 1) {
      for (ptrdiff_t i = 0; i < count; ++i) output[i * to] = input[i * from];
    } else if (bytes == 2) {
      for (ptrdiff_t i = 0; i < count; ++i) memcpy(output + i * to, input + i * from, 2);
    } else if (bytes == 4) {
      for (ptrdiff_t i = 0; i < count; ++i) memcpy(output + i * to, input + i * from, 4);
    } else {
      for (ptrdiff_t i = 0; i < count; ++i) memcpy(output + i * to, input + i * from, bytes);
    }
  }
};

constexpr int32_t kMaxPadRank = 8;

// Surrounds a tensor with a constant. `fill` is one element.
struct Pad {
  struct Axis {
    int32_t before;
    int32_t extent;
    int32_t after;
  };

  int32_t element_size;
  int32_t rank;
  Axis axes[kMaxPadRank];

  void Run(const uint8_t* input, const uint8_t* fill, uint8_t* output) const {
    Visit(0, input, fill, output);
  }

  // Advances both pointers past the axes from `level` inward.
  void Visit(int32_t level, const uint8_t*& input, const uint8_t* fill, uint8_t*& output) const {
    size_t inner = static_cast<size_t>(element_size);
    bool padded = false;
    for (int32_t i = level + 1; i < rank; ++i) {
      inner *= static_cast<size_t>(axes[i].before + axes[i].extent + axes[i].after);
      padded = padded || axes[i].before + axes[i].after > 0;
    }
    const Axis& axis = axes[level];
    Fill(fill, static_cast<size_t>(axis.before) * inner, output);
    if (padded) {
      for (int32_t i = 0; i < axis.extent; ++i) Visit(level + 1, input, fill, output);
    } else {
      const size_t bytes = static_cast<size_t>(axis.extent) * inner;
      memcpy(output, input, bytes);
      input += bytes;
      output += bytes;
    }
    Fill(fill, static_cast<size_t>(axis.after) * inner, output);
  }

  // Doubles the filled part, so that any element size goes at memcpy's speed.
  void Fill(const uint8_t* fill, size_t bytes, uint8_t*& output) const {
    if (bytes == 0) return;
    size_t done = static_cast<size_t>(element_size);
    memcpy(output, fill, done);
    for (; done < bytes; done *= 2) {
      memcpy(output + done, output, done < bytes - done ? done : bytes - done);
    }
    output += bytes;
  }
};

}  // namespace portable
}  // namespace twite
