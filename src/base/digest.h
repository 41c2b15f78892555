// A 128-bit hash, which names contents and detects damage. It does not resist forgery.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>

namespace twite {

struct Digest {
  uint64_t low = 0;
  uint64_t high = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the comparison with 0.
  auto operator<=>(const Digest&) const = default;
};

// XXH3, so it is the same on every machine and in every release.
Digest DigestOf(std::span<const std::byte> bytes);

}  // namespace twite
