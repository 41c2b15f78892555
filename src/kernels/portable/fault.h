// Portable kernels are freestanding C++14: C headers only, and no heap or exceptions. The same
// source is the host's reference, the host's fallback and the microcontroller's default.
//
// A kernel is an aggregate whose fields are its parameters, with one method:
//
//   void Run(const In* input, ..., Out* output) const;
//
// A pointer to const is read and any other is written; an absent operand is null. Tables and
// scratch memory are operands too, so the fields hold no pointers. A kernel that the data can make
// fail returns a Fault instead of void.
#pragma once

#include <stdint.h>

namespace twite {
namespace portable {

struct Fault {
  enum Code : int32_t {
    kNone,
    kEndRun,  // Not a failure: the later steps are skipped, and their outputs stay as they are.
    kToleranceExceeded,  // Element `found` is too far from its reference.
    kIndexOutOfRange,    // `found` is not in [0, limit).
    kDivisionByZero,
    kValueOutOfDomain,  // The operator is not defined for `found`.
    kKernelFailed,      // A kernel written with the kit gave the status `found`.
    // The rest are the host's: see graph/control.h.
    kJump,
    kGuardMissed,
    kCancelled,
  };

  Code code;
  int32_t found;
  int32_t limit;
};

}  // namespace portable
}  // namespace twite
