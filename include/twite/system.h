// What Twite finds on this machine.
#pragma once

#include <string>
#include <string_view>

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

}  // namespace twite
