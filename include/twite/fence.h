// Fences and shared memory: what tasks, and the processes around them, pass to each other.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "twite/status.h"

namespace twite {

// Owns a descriptor that polls as readable once something has happened: an eventfd, a driver's
// sync_file, or the read end of a pipe. Twite never reads from one, so it stays signalled and any
// number of threads and processes may wait for it.
class Fence {
 public:
  Fence() = default;
  // Takes over `descriptor`. -1 makes an empty fence, which counts as signalled.
  explicit Fence(int descriptor) : descriptor_(descriptor) {}
  // An eventfd that nobody has signalled.
  static Result<Fence> Create();

  Fence(Fence&& other) noexcept : descriptor_(other.Release()) {}
  Fence& operator=(Fence&& other) noexcept;
  ~Fence();

  // Another descriptor for the same fence.
  Result<Fence> Duplicate() const;

  int descriptor() const { return descriptor_; }
  // The caller must close the result.
  int Release() { return std::exchange(descriptor_, -1); }

  // For an eventfd.
  Status Signal() const;

  // Both fail if the fence can never be signalled, as when a pipe's writer has died. WaitFor gives
  // false if the time ran out.
  Status Wait() const;
  Result<bool> WaitFor(std::chrono::nanoseconds timeout) const;

 private:
  int descriptor_ = -1;
};

// A mapping of memory that has a descriptor, so that other processes can map it too. Copies share
// the mapping.
class SharedMemory {
 public:
  // A zeroed memfd, sealed so that nobody can change its size.
  static Result<SharedMemory> Create(size_t size);
  // Maps the whole of a memfd, dma-buf or file, through a duplicate of `descriptor`. Nobody may
  // shrink it while it is mapped.
  static Result<SharedMemory> Map(int descriptor);

  int descriptor() const;
  std::span<std::byte> bytes() const;
  // False if the descriptor allows only reading.
  bool writable() const;

 private:
  struct Mapping;
  explicit SharedMemory(std::shared_ptr<const Mapping> mapping) : mapping_(std::move(mapping)) {}

  std::shared_ptr<const Mapping> mapping_;
};

}  // namespace twite
