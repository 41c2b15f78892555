#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/os.h"
#include "base/thread_pool.h"

namespace twite {

int AvailableCores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) != 0) return CPU_SETSIZE;  // There are more.
  return CPU_COUNT(&cores);
}

// The paths are those of the two versions of cgroups.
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

// One call costs about a third less than a fault for each page. Linux takes it from 5.14 on.
void Prefault(std::span<std::byte> memory) {
  constexpr size_t kLeastBytes = 32 << 10;
  constexpr int kPopulateWrite = 23;  // Older C libraries lack MADV_POPULATE_WRITE.
  if (memory.size() < kLeastBytes) return;
  const size_t before = reinterpret_cast<uintptr_t>(memory.data()) % sysconf(_SC_PAGESIZE);
  madvise(memory.data() - before, before + memory.size(), kPopulateWrite);
}

void DropPages(std::span<const std::byte> pages) {
  madvise(const_cast<std::byte*>(pages.data()), pages.size(), MADV_DONTNEED);
}

size_t PeakResidentBytes() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<size_t>(usage.ru_maxrss) * 1024;
}

const char* TrustedVariable(const char* name) { return secure_getenv(name); }

bool HasArmDotProduct() {
#if defined(__aarch64__)
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return false;
#endif
}

}  // namespace twite
