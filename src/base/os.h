// What the engine asks of the operating system beyond POSIX. A port to a system other than Linux
// replaces os_linux.cc, which also has the thread pool's AvailableCores, and async/os_linux.cc.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace twite {

// The least of the machine's memory and a container's share, in bytes.
uint64_t MachineMemory();

// Advice that all of `memory` is about to be written.
void Prefault(std::span<std::byte> memory);

bool HasArmDotProduct();

}  // namespace twite
