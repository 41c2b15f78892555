// Margins around a block of memory, which show whether something wrote outside it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace twite {

inline constexpr size_t kMarginBytes = 256;
inline constexpr std::byte kMarginFill{0xA5};

inline void FillMargin(std::span<std::byte> margin) { std::ranges::fill(margin, kMarginFill); }

inline bool IsUntouched(std::span<const std::byte> margin) {
  return std::ranges::all_of(margin, [](std::byte value) { return value == kMarginFill; });
}

}  // namespace twite
