// What the engine asks of the operating system beyond POSIX. A port to a system other than Linux
// replaces each *_linux.cc; os_linux.cc also has the thread pool's AvailableCores.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace twite {

// The least of the machine's memory and a container's share, in bytes.
uint64_t MachineMemory();

// Advice that all of `memory` is about to be written.
void Prefault(std::span<std::byte> memory);

// Takes whole pages of a mapped file out of this process's memory, until they are read again.
void DropPages(std::span<const std::byte> pages);

// The most memory that this process has held, in bytes.
size_t PeakResidentBytes();

// As getenv, but null in a program that has more privileges than its user.
const char* TrustedVariable(const char* name);

bool HasArmDotProduct();

}  // namespace twite
