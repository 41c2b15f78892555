// What Twite finds on this machine.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "twite/status.h"

namespace twite {

std::string_view Version();

// The instruction set whose kernels run: the best that this CPU has, or the one that the
// environment variable TWITE_ISA names. Naming one that the CPU lacks is an error.
Result<std::string> InstructionSet();

// Multiply-accumulates per second on one core, with operands in registers.
struct MultiplyPeak {
  double integer = 0;
  double floating = 0;
};

// Times the multiply instructions of InstructionSet() for a few milliseconds. Zero for "scalar".
Result<MultiplyPeak> MeasureMultiplyPeak();

struct DeviceInfo {
  std::string backend;  // What InstanceOptions::backend takes: "cpu", "opencl:0".
  std::string kind;     // "CPU", "GPU" or "accelerator".
  std::string name;
  std::string driver;
  uint64_t memory_bytes = 0;   // 0 if it is not known.
  bool shares_memory = false;  // Whether it works in the host's memory, with no copy.
  std::string problem;         // Why it cannot be used; empty if it can.
};

// The CPU, then each back end's devices. One that has none gives an entry that says why.
std::vector<DeviceInfo> Devices();

}  // namespace twite
