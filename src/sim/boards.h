// How to build for each target, and the board that QEMU emulates for it.
#pragma once

#include <cstdint>
#include <string_view>

#include "sim/process.h"

namespace twite::sim {

struct Span {
  uint32_t start;
  uint32_t megabytes;

  int64_t end() const { return start + (int64_t{megabytes} << 20); }
};

// Flags are separated by spaces.
struct Board {
  std::string_view target;
  Tool compiler;
  std::string_view flags;

  Tool emulator;  // None for the host itself.
  std::string_view machine;
  uint32_t vectors;
  Span code;
  Span ram;
  uint32_t counter;  // The address of the FPGA's counter.
  double ticks_per_instruction;

  bool emulated() const { return !emulator.program.empty(); }
  bool is_arm() const { return counter != 0; }
};

const Board& BoardFor(std::string_view target);

}  // namespace twite::sim
