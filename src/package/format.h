// What the reader and the writer of packages agree on. See docs/packages.md and index.fbs.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/digest.h"

namespace twite::package {

// The custom operator. Its last input is the payload, and its options are a FlexBuffer map.
inline constexpr std::string_view kOperatorName = "twite-package";
inline constexpr std::string_view kSignatureOption = "signature";

inline constexpr uint64_t kFormatVersion = 1;
inline constexpr std::array<char, 8> kMagic = {'T', 'W', 'I', 'T', 'E', 'P', 'K', 'G'};

// The start of the payload. The index follows it.
struct Header {
  std::array<char, 8> magic = kMagic;
  uint64_t version = kFormatVersion;
  uint64_t index_size = 0;
  uint64_t data_offset = 0;  // In the payload. Extents count from there.
  Digest index_hash;
};
static_assert(sizeof(Header) == 48);

// Of all the source code that decides what a derived constant holds.
Digest BuildFingerprint();

}  // namespace twite::package
