// Getting memory from the operating system in one go.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace twite {

// For memory that is about to be written in full. One call costs about a third less than a fault
// for each page. It is only advice, which Linux takes from 5.14 on.
inline void Prefault(std::span<std::byte> memory) {
  constexpr size_t kLeastBytes = 32 << 10;
  constexpr size_t kPageBytes = 4 << 10;
  constexpr int kPopulateWrite = 23;  // Older C libraries lack MADV_POPULATE_WRITE.
  if (memory.size() < kLeastBytes) return;
  const size_t before = reinterpret_cast<uintptr_t>(memory.data()) % kPageBytes;
  madvise(memory.data() - before, before + memory.size(), kPopulateWrite);
}

}  // namespace twite
