// Counts of heap blocks, by malloc and its kin and so by operator new, in any program that uses
// this.
#pragma once

#include <cstdint>

namespace twite::kit {

struct HeapCounts {
  int64_t allocated = 0;
  int64_t freed = 0;
};

// Since the calling thread began.
HeapCounts ThreadHeapCounts();

// By all threads, since the program began.
int64_t ProcessAllocations();

}  // namespace twite::kit
