// How the parties that share a buffer agree on its type and layout.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace twite {

// Buffer types.
inline constexpr char kHostMemory[] = "host_memory";
inline constexpr char kMemfd[] = "memfd";
inline constexpr char kDmaBuf[] = "dma_buf";

// Fence types.
inline constexpr char kNoFence[] = "no_sync_obj";
inline constexpr char kFenceDescriptor[] = "sync_fence_fd";

// What a buffer and its fence have, or what somebody needs of them. A field that is not set says
// nothing. Unless it says otherwise, two values of a field merge or cover only if they are equal.
struct Attributes {
  std::optional<std::string> buffer_type;
  std::optional<std::string> fence_type;
  // Of the first byte. Merges to the least common multiple, and covers its divisors.
  std::optional<size_t> alignment;
  // The tensor's size is rounded up to a multiple of it. Merges to the least common multiple, and
  // covers anything smaller.
  std::optional<size_t> padding;
  // Of the first byte, in the memory or pool that holds it.
  std::optional<size_t> offset;
  // Padding included. Merges to the greater, and covers anything smaller.
  std::optional<size_t> size;
  std::optional<bool> host_coherent;
  std::optional<bool> prefer_host_coherent;
  std::optional<bool> host_cached;
  std::optional<bool> prefer_host_cached;

  bool operator==(const Attributes&) const = default;
};

struct Reconciliation {
  Attributes merged;    // Every field that is not in conflict.
  Attributes conflict;  // The second party's value of each field that is.

  bool ok() const { return conflict == Attributes(); }
};

// The least that satisfies both. An alignment or padding of 0 conflicts with any other.
Reconciliation Merge(const Attributes& first, const Attributes& second);

// The fields of `needs` that `offer` lacks or does not cover.
Attributes Uncovered(const Attributes& offer, const Attributes& needs);

inline bool Covers(const Attributes& offer, const Attributes& needs) {
  return Uncovered(offer, needs) == Attributes();
}

// `{buffer_type: "memfd", alignment: 64}`.
std::string ToString(const Attributes& attributes);

}  // namespace twite
