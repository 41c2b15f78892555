// Making indices. Every kernel that takes indices takes them as int32.
#pragma once

#include <stdint.h>

namespace twite {
namespace portable {

// An index too wide for 32 bits saturates, and so stays out of range.
template <typename T>
struct ToIndices {
  int32_t count;

  void Run(const T* input, int32_t* output) const {
    for (int32_t i = 0; i < count; ++i) {
      const int64_t index = input[i];
      output[i] = static_cast<int32_t>(index < INT32_MIN   ? INT32_MIN
                                       : index > INT32_MAX ? INT32_MAX
                                                           : index);
    }
  }
};

// start, start + delta, ... as a running sum. The last element must not overflow.
template <typename T>
struct Range {
  int32_t count;

  void Run(const T* start, const T* delta, T* output) const {
    for (int32_t i = 0; i < count; ++i) output[i] = i == 0 ? *start : output[i - 1] + *delta;
  }
};

}  // namespace portable
}  // namespace twite
