#include "base/memory_budget.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/os.h"

namespace twite {
namespace {

thread_local MemoryBudget* current = nullptr;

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
