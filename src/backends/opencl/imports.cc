#include "backends/opencl/imports.h"

#include <algorithm>

#include "base/addresses.h"

namespace twite::opencl {

std::shared_ptr<Imports::Import> Imports::Add(const backends::RegisteredMemory& memory) {
  const DeviceFacts& facts = device_.facts();
  const std::span<std::byte> bytes = memory.bytes;
  if (!facts.info.shares_memory || bytes.empty() ||
      reinterpret_cast<uintptr_t>(bytes.data()) % facts.base_alignment != 0) {
    return nullptr;
  }
  // A driver may write back to all that it wraps, so memory that is mapped read-only is copied.
  if (!memory.writable) return nullptr;

  auto import = std::make_shared<Import>(Import{bytes, memory.pool});
  if (const auto* pool = static_cast<const Import*>(memory.pool.get())) {
    const cl_buffer_region region = {memory.offset, bytes.size()};
    import->memory.reset(Cl().CreateSubBuffer(pool->memory.get(), CL_MEM_READ_WRITE,
                                              CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr));
  } else {
    import->memory.reset(Cl().CreateBuffer(device_.context(),
                                           CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes.size(),
                                           bytes.data(), nullptr));
  }
  if (!import->memory) return nullptr;

  const std::scoped_lock lock(mutex_);
  if (by_start_.size() >= sweep_at_) {
    std::erase_if(by_start_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * by_start_.size();
  }
  by_start_.emplace(bytes.data(), import);
  return import;
}

std::shared_ptr<const Imports::Import> Imports::Find(std::span<std::byte> bytes) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const Import> best;
  for (auto [entry, end] = by_start_.equal_range(bytes.data()); entry != end; ++entry) {
    std::shared_ptr<const Import> import = entry->second.lock();
    if (!import || import->bytes.size() < bytes.size()) continue;
    if (!best || import->bytes.size() < best->bytes.size()) best = std::move(import);
  }
  return best;
}

bool Imports::Borrow(const Import& import) {
  const auto overlaps = [&](const Import* other) {
    return ShareMemory(import.bytes, other->bytes);
  };
  const std::scoped_lock lock(mutex_);
  if (std::ranges::any_of(lent_, overlaps)) return false;
  lent_.push_back(&import);
  return true;
}

void Imports::GiveBack(const Import& import) {
  const std::scoped_lock lock(mutex_);
  std::erase(lent_, &import);
}

}  // namespace twite::opencl
