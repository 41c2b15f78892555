// Every call to the operating system that fences and shared buffers need. A port to a system other
// than Linux replaces os_linux.cc. Failures throw Error. Descriptors are closed on exec.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "twite/fence.h"

namespace twite::async::os {

int Duplicate(int descriptor);
void Close(int descriptor);

int CreateEvent();
void SignalEvent(int descriptor);

// Whether the descriptor became readable in time. Fails if it never can.
bool AwaitReadable(int descriptor, std::optional<std::chrono::nanoseconds> timeout);

int CreateMemory(size_t size);

struct Mapped {
  std::span<std::byte> bytes;
  bool writable = false;
};
Mapped Map(int descriptor);
void Unmap(std::span<std::byte> bytes);

// Bracket the CPU's use of a dma-buf, which keeps its caches in step with devices. They do nothing
// to other memory.
void BeginAccess(int descriptor, bool writing);
void EndAccess(int descriptor, bool writing) noexcept;

// Waits for any of a changing set of descriptors. Any thread may call it.
class Poller {
 public:
  Poller();

  void Add(int descriptor);
  void Remove(int descriptor);
  // Makes Wait return at once from now on.
  void Interrupt();

  // Some that are readable or broken, or were so before their removal; maybe none.
  std::vector<int> Wait();

 private:
  Fence set_;
  Fence interrupted_;
};

// The core that this thread is on, or -1.
int CurrentCore();
// Moves this thread to another of the cores that it may use, and leaves its affinity as it was.
void LeaveCore(int core);

}  // namespace twite::async::os
