// Keeps a model within Limits::memory_bytes. The operating system promises more memory than it has,
// and kills the process that uses it, so a failed allocation is too late a warning.
//
// Whatever allocates for a model opens a Scope. Each AlignedBytes made within it is charged to the
// model's budget until it is freed, on whichever thread.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace twite {

class MemoryBudget : public std::enable_shared_from_this<MemoryBudget> {
 public:
  // Makes `budget` this thread's until the scope ends.
  class Scope {
   public:
    explicit Scope(MemoryBudget& budget);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    MemoryBudget* outer_;
  };

  // Takes bytes from this thread's budget, if it has one, or fails with kOutOfMemory.
  class Charge {
   public:
    explicit Charge(uint64_t bytes);
    Charge(Charge&&) = default;
    Charge& operator=(Charge&&) = delete;
    ~Charge();

   private:
    std::shared_ptr<MemoryBudget> budget_;
    uint64_t bytes_;
  };

  // Fails as a Charge would, and takes nothing. It goes before work that is in proportion to memory
  // that will be charged later.
  static void RequireRoom(uint64_t bytes);

  // It must be owned by a shared_ptr. A limit of 0 is all the memory that the process can get.
  explicit MemoryBudget(uint64_t limit);

 private:
  void Check(uint64_t used, uint64_t bytes) const;

  uint64_t limit_;
  std::atomic<uint64_t> used_ = 0;
};

}  // namespace twite
