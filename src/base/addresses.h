// Where memory lies: its alignment, and whether blocks from different allocations overlap.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

namespace twite {

inline bool IsAligned(const void* address, size_t alignment) {
  return reinterpret_cast<uintptr_t>(address) % alignment == 0;
}

inline bool ShareMemory(std::span<const std::byte> a, std::span<const std::byte> b) {
  return std::less()(a.data(), b.data() + b.size()) && std::less()(b.data(), a.data() + a.size());
}

}  // namespace twite
