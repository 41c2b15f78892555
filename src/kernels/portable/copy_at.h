// Copies whose size is fixed but whose place is data, such as the step of a loop.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kernels/portable/copy.h"
#include "kernels/portable/fault.h"

namespace twite {
namespace portable {

// Turns a vector of indices into an offset.
struct Placement {
  struct Axis {
    int32_t position;  // In the vector.
    int32_t places;    // A valid index is in [0, places).
    int32_t stride;    // In elements.
  };

  bool wraps;   // A negative index counts from the end.
  bool clamps;  // An invalid index becomes the nearest valid one, rather than a fault.
  int32_t rank;
  Axis axes[kMaxPadRank];

  Fault Locate(const int32_t* indices, ptrdiff_t& offset) const {
    offset = 0;
    for (int32_t i = 0; i < rank; ++i) {
      const Axis& axis = axes[i];
      const int32_t given = indices[axis.position];
      int32_t index = wraps && given < 0 ? given + axis.places : given;
      if (index < 0 || index >= axis.places) {
        if (!clamps) return {Fault::kIndexOutOfRange, given, axis.places};
        index = index < 0 ? 0 : axis.places - 1;
      }
      offset += ptrdiff_t{index} * axis.stride;
    }
    return {};
  }
};

struct SliceAt {
  Placement placement;
  Copy copy;

  Fault Run(const uint8_t* input, const int32_t* indices, uint8_t* output) const {
    ptrdiff_t offset = 0;
    const Fault fault = placement.Locate(indices, offset);
    if (fault.code == Fault::kNone) copy.Run(input + offset * copy.element_size, output);
    return fault;
  }
};

// The input, with some of its elements replaced by `update`. It may work in place.
struct UpdateAt {
  int32_t count;  // Of the input's elements.
  Placement placement;
  Copy copy;

  Fault Run(const uint8_t* input, const uint8_t* update, const int32_t* indices,
            uint8_t* output) const {
    ptrdiff_t offset = 0;
    const Fault fault = placement.Locate(indices, offset);
    if (fault.code != Fault::kNone) return fault;
    if (output != input) {
      memcpy(output, input, static_cast<size_t>(count) * static_cast<size_t>(copy.element_size));
    }
    copy.Run(update, output + offset * copy.element_size);
    return {};
  }
};

}  // namespace portable
}  // namespace twite
