// What the simulator's harness needs from a board. Files are those of the machine that runs QEMU.
#pragma once

#include <stddef.h>
#include <stdint.h>

int Open(const char* path, bool for_writing);
void Read(int file, void* data, size_t bytes);
void Write(int file, const void* data, size_t bytes);

// Advances in proportion to the instructions executed, and wraps.
uint32_t Ticks();

// Fills the unused stack with a pattern, and later finds how much of it was disturbed. They are
// inlined, since a frame of their own would lie in what they measure.
inline __attribute__((always_inline)) void PaintStack();
inline __attribute__((always_inline)) uint32_t StackUsed();

// Of all but the harness and the board.
uint32_t FlashBytes();
uint32_t StaticBytes();

// The harness. Its result is the exit status.
int RunHarness();
