// How a back end takes part in zero-copy execution.
//
// A task runs as an instance does, with its inputs and outputs bound to addresses in registered
// memory, once its input fences are signalled. A device that imports that memory when it is
// registered can know those addresses again during a run, and use the memory in place.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "twite/attributes.h"

namespace twite::backends {

// The defaults are the CPU's. Types come in order of preference.
struct BufferNeeds {
  std::vector<std::string> buffer_types = {kHostMemory, kMemfd, kDmaBuf};
  std::vector<std::string> fence_types = {kNoFence, kFenceDescriptor};
  size_t alignment = 1;  // Of a registered buffer or slice that a task uses.
  size_t padding = 1;
};

// A buffer, or a slice of one. It is always mapped.
struct RegisteredMemory {
  std::string_view type;
  std::span<std::byte> bytes;
  bool writable = true;
  int descriptor = -1;         // Of a memfd or dma-buf; open while the import lasts.
  size_t offset = 0;           // Of `bytes`: in the pool for a slice, else in the descriptor.
  std::shared_ptr<void> pool;  // For a slice, what importing its pool gave.
};

// Any thread may call it, also during runs.
class BufferImporter {
 public:
  virtual ~BufferImporter() = default;

  virtual BufferNeeds needs() const = 0;

  // The result, which may be null, is dropped when the memory is unregistered: after its last task
  // and its slices, and before it is unmapped. Throws Error to refuse the memory.
  virtual std::shared_ptr<void> Import(const RegisteredMemory& memory) = 0;
};

}  // namespace twite::backends
