// Comparing blocks of memory that may belong to different allocations.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace twite {

inline bool ShareMemory(std::span<const std::byte> a, std::span<const std::byte> b) {
  return std::less()(a.data(), b.data() + b.size()) && std::less()(b.data(), a.data() + a.size());
}

}  // namespace twite
