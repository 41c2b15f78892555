#include "runtime/state.h"

#include <algorithm>

namespace twite::runtime {

std::byte* StateStore::Attach(const graph::Buffer& buffer) {
  AlignedBytes& memory = entries_[buffer.name];
  if (memory.data() == nullptr || memory.size() != buffer.bytes) {
    memory = AlignedBytes(buffer.bytes);
    std::ranges::copy(buffer.data.span(), memory.data());
  }
  return memory.data();
}

}  // namespace twite::runtime
