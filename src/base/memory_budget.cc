#include "base/memory_budget.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "base/error.h"

namespace twite {
namespace {

thread_local MemoryBudget* current = nullptr;

// The least of the machine's memory and a container's share, in either version of Linux's cgroups.
uint64_t MachineMemory() {
  uint64_t least = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    std::FILE* file = std::fopen(path, "r");
    if (file == nullptr) continue;
    std::array<char, 32> line = {};
    const bool read = std::fgets(line.data(), line.size(), file) != nullptr;
    static_cast<void>(std::fclose(file));
    const uint64_t share = read ? std::strtoull(line.data(), nullptr, 10) : 0;  // "max" gives 0.
    if (share > 0) least = std::min(least, share);
  }
  return least;
}

}  // namespace

MemoryBudget::MemoryBudget(uint64_t limit) {
  static const uint64_t kMachine = MachineMemory();
  limit_ = limit > 0 ? limit : kMachine;
}

void MemoryBudget::Check(uint64_t used, uint64_t bytes) const {
  if (bytes <= limit_ - used) return;
  Fail(StatusCode::kOutOfMemory,
       "out of memory: the model holds {} bytes and needs {} more; the limit memory_bytes is {}",
       used, bytes, limit_);
}

void MemoryBudget::RequireRoom(uint64_t bytes) {
  if (current != nullptr) current->Check(current->used_.load(std::memory_order_relaxed), bytes);
}

MemoryBudget::Scope::Scope(MemoryBudget& budget) : outer_(std::exchange(current, &budget)) {}

MemoryBudget::Scope::~Scope() { current = outer_; }

MemoryBudget::Charge::Charge(uint64_t bytes) : bytes_(bytes) {
  if (current == nullptr) return;
  uint64_t used = current->used_.load(std::memory_order_relaxed);
  do {
    current->Check(used, bytes);
  } while (!current->used_.compare_exchange_weak(used, used + bytes, std::memory_order_relaxed));
  budget_ = current->shared_from_this();
}

MemoryBudget::Charge::~Charge() {
  if (budget_) budget_->used_.fetch_sub(bytes_, std::memory_order_relaxed);
}

}  // namespace twite
