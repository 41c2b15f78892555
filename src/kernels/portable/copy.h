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

  void Run(const uint8_t* input, uint8_t* output) const { Visit(0, input, output); }

  void Visit(int32_t level, const uint8_t* input, uint8_t* output) const {
    const ptrdiff_t size = element_size;
    if (level == rank) {
      memcpy(output, input, static_cast<size_t>(run * size));
      return;
    }
    const Loop& loop = loops[level];
    for (int32_t i = 0; i < loop.extent; ++i) {
      Visit(level + 1, input + i * size * loop.input_stride,
            output + i * size * loop.output_stride);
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
