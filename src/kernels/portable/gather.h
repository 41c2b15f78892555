// Picking slices by index. These kernels know the size of an element but not its type.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kernels/portable/copy.h"
#include "kernels/portable/copy_at.h"
#include "kernels/portable/fault.h"

namespace twite {
namespace portable {

// output[b, o, i, :] = input[b, o, indices[b, i], :].
struct Gather {
  int32_t element_size;
  int32_t batches;
  int32_t outer;
  int32_t extent;  // Of the indexed axis.
  int32_t count;   // Of indices in a batch.
  int32_t inner;

  Fault Run(const uint8_t* input, const int32_t* indices, uint8_t* output) const {
    for (int32_t i = 0; i < batches * count; ++i) {
      if (indices[i] < 0 || indices[i] >= extent) {
        return {Fault::kIndexOutOfRange, indices[i], extent};
      }
    }
    const size_t bytes = static_cast<size_t>(inner) * static_cast<size_t>(element_size);
    for (int32_t row = 0; row < batches * outer; ++row) {
      const int32_t* picks = indices + row / outer * count;
      if (bytes == 1) {
        Pick(input, picks, 1, output);
      } else if (bytes == 4) {
        Pick(input, picks, 4, output);
      } else {
        Pick(input, picks, bytes, output);
      }
      input += static_cast<size_t>(extent) * bytes;
      output += static_cast<size_t>(count) * bytes;
    }
    return {};
  }

  void Pick(const uint8_t* input, const int32_t* picks, size_t bytes, uint8_t* output) const {
    for (size_t i = 0, end = static_cast<size_t>(count); i < end; ++i) {
      memcpy(output + i * bytes, input + static_cast<size_t>(picks[i]) * bytes, bytes);
    }
  }
};

// One SliceAt for each row of `depth` indices, with the slices stored one after another.
struct GatherSlices {
  int32_t count;
  int32_t depth;
  int32_t slice_elements;
  SliceAt slice;

  Fault Run(const uint8_t* input, const int32_t* indices, uint8_t* output) const {
    const ptrdiff_t bytes = ptrdiff_t{slice_elements} * slice.copy.element_size;
    for (int32_t i = 0; i < count; ++i) {
      const Fault fault = slice.Run(input, indices + i * depth, output + i * bytes);
      if (fault.code != Fault::kNone) return fault;
    }
    return {};
  }
};

// Reverses the first lengths[b] steps of each sequence in [outer, first, middle, second, inner],
// where one of `first` and `second` is the batch and the other the sequence.
struct ReverseSequences {
  int32_t element_size;
  int32_t outer;
  int32_t first;
  int32_t middle;
  int32_t second;
  int32_t inner;
  bool batch_first;

  Fault Run(const uint8_t* input, const int32_t* lengths, uint8_t* output) const {
    const ptrdiff_t bytes = ptrdiff_t{inner} * element_size;
    const int32_t steps = batch_first ? second : first;
    const ptrdiff_t stride = batch_first ? 1 : middle * second;
    for (int32_t i = 0; i < outer * first * middle * second; ++i) {
      const int32_t major = i / (middle * second) % first;
      const int32_t length = lengths[batch_first ? major : i % second];
      if (length < 0 || length > steps) return {Fault::kValueOutOfDomain, length, 0};
      const int32_t step = batch_first ? i % second : major;
      const ptrdiff_t source = i + (step < length ? (length - 1 - step - step) * stride : 0);
      memcpy(output + i * bytes, input + source * bytes, static_cast<size_t>(bytes));
    }
    return {};
  }
};

}  // namespace portable
}  // namespace twite
