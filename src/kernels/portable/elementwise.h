// The loops of the elementwise operators. What is computed for each element is an `Operation`: a
// small struct of parameters with a call operator, from arithmetic.h, functions.h, quantized.h or
// convert.h. A boolean is a uint8_t, written as 0 or 1; any other value counts as true.
#pragma once

#include <stdint.h>
#include <string.h>

#include "kernels/portable/fault.h"

namespace twite {
namespace portable {

template <typename Operation, typename Input, typename Output = Input>
struct Unary {
  int32_t count;
  Operation operation;

  void Run(const Input* input, Output* output) const {
    for (int32_t i = 0; i < count; ++i) output[i] = static_cast<Output>(operation(input[i]));
  }
};

constexpr int32_t kMaxBroadcastRank = 8;

// How two inputs are walked while the output is written in order. There is at least one loop, no
// two could be merged, and the strides of the innermost are 0 or 1.
struct BroadcastShape {
  struct Loop {
    int32_t extent;
    int32_t a_stride;
    int32_t b_stride;
  };

  int32_t rank;
  Loop loops[kMaxBroadcastRank];  // Innermost first.
};

template <typename Operation, typename Input, typename Output = Input>
struct Binary {
  BroadcastShape shape;
  Operation operation;

  void Run(const Input* a, const Input* b, Output* output) const {
    Visit(shape.rank - 1, a, b, output);
  }

  // Returns the end of what it wrote.
  Output* Visit(int32_t level, const Input* a, const Input* b, Output* output) const {
    const BroadcastShape::Loop loop = shape.loops[level];
    for (int32_t i = 0; i < loop.extent; ++i, a += loop.a_stride, b += loop.b_stride) {
      if (level == 0) {
        *output++ = static_cast<Output>(operation(*a, *b));
      } else {
        output = Visit(level - 1, a, b, output);
      }
    }
    return output;
  }
};

// For an operation that some second operands make fail, such as integer division.
template <typename Operation, typename T>
struct CheckedBinary {
  Binary<Operation, T> binary;
  int32_t b_count;

  Fault Run(const T* a, const T* b, T* output) const {
    for (int32_t i = 0; i < b_count; ++i) {
      const Fault fault = binary.operation.Check(b[i]);
      if (fault.code != Fault::kNone) return fault;
    }
    binary.Run(a, b, output);
    return {};
  }
};

// Takes each run of elements from `chosen` or from `other`, by one boolean. `Word` is any type of
// the elements' size.
template <typename Word>
struct Select {
  int32_t runs;
  int32_t run;
  int32_t chosen_stride;  // 0 if there is one element, else 1.
  int32_t other_stride;

  void Run(const uint8_t* condition, const Word* chosen, const Word* other, Word* output) const {
    for (int32_t i = 0; i < runs; ++i) {
      const Word* source = condition[i] != 0 ? chosen : other;
      const int32_t stride = condition[i] != 0 ? chosen_stride : other_stride;
      for (int32_t at = i * run; at < (i + 1) * run; ++at) {
        memcpy(output + at, source + at * stride, sizeof(Word));
      }
    }
  }
};

}  // namespace portable
}  // namespace twite
