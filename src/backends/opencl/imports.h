// Host memory that the device works in directly: registered buffers, and their slices as
// sub-buffers. A run finds them again by address.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "backends/buffer_importer.h"
#include "backends/opencl/device.h"

namespace twite::opencl {

// Any thread may use it. It must outlive what it gives.
class Imports {
 public:
  struct Import {
    std::span<std::byte> bytes;
    std::shared_ptr<void> pool;  // Outlives a slice's sub-buffer.
    Owned<cl_mem> memory;
  };

  explicit Imports(const Device& device) : device_(device) {}

  // Null if the device has memory of its own, or cannot use this in place. Runs then copy.
  std::shared_ptr<Import> Add(const backends::RegisteredMemory& memory);

  // The smallest import that starts at `bytes` and covers them, or null.
  std::shared_ptr<const Import> Find(std::span<std::byte> bytes);

  // False if it overlaps one that is lent. OpenCL leaves it undefined for two queues to use a
  // buffer and its sub-buffer at once, or for one to update a buffer that another is using.
  bool Borrow(const Import& import);
  void GiveBack(const Import& import);

 private:
  const Device& device_;
  std::mutex mutex_;
  std::multimap<const std::byte*, std::weak_ptr<const Import>> by_start_;
  size_t sweep_at_ = 0;
  std::vector<const Import*> lent_;
};

}  // namespace twite::opencl
