// The arithmetic of branches and loops.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

namespace twite {
namespace portable {

struct IsIndex {
  int32_t index;

  void Run(const int32_t* value, bool* equal) const { *equal = *value == index; }
};

// Counts one more time round a loop, and says whether to go on.
struct CountUpTo {
  int32_t limit;

  void Run(int32_t* counter, bool* below) const { *below = ++*counter < limit; }
};

// The caller keeps `row` in range.
struct ReadRow {
  int32_t element_size;
  int32_t elements;

  void Run(const uint8_t* rows, const int32_t* row, uint8_t* output) const {
    const size_t bytes = static_cast<size_t>(element_size) * static_cast<size_t>(elements);
    memcpy(output, rows + static_cast<size_t>(*row) * bytes, bytes);
  }
};

struct WriteRow {
  int32_t element_size;
  int32_t elements;

  void Run(const uint8_t* input, const int32_t* row, uint8_t* rows) const {
    const size_t bytes = static_cast<size_t>(element_size) * static_cast<size_t>(elements);
    memcpy(rows + static_cast<size_t>(*row) * bytes, input, bytes);
  }
};

}  // namespace portable
}  // namespace twite
