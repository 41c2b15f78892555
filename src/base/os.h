// What the engine asks of the operating system beyond POSIX. A port to a system other than Linux
// replaces os_linux.cc, which also has the thread pool's AvailableCores, and async/os_linux.cc.
#pragma once

#include <cstdint>

namespace twite {

// The least of the machine's memory and a container's share, in bytes.
uint64_t MachineMemory();

bool HasArmDotProduct();

}  // namespace twite
