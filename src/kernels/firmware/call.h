// How generated firmware calls a kernel. Each kind of kernel is compiled once, out of line, and
// every layer of that kind shares the code, as do other models in the same firmware.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "kernels/portable/fault.h"

// Keeps the compiler from copying a kernel for each layer's constants, and from drawing conclusions
// out of the types under which two kernels see the same bytes.
#if defined(__clang__)
#define TWITE_OUT_OF_LINE __attribute__((noinline))
#elif __GNUC__ >= 8
#define TWITE_OUT_OF_LINE __attribute__((noipa))
#else
#define TWITE_OUT_OF_LINE __attribute__((noinline, noclone))
#endif

#define TWITE_IN_LINE inline __attribute__((always_inline))

namespace twite {
namespace firmware {

template <typename>
using Address = const void*;

template <typename Method>
struct Caller;

template <typename Return, typename Kernel, typename... Pointees>
struct Caller<Return (Kernel::*)(Pointees*...) const> {
  static TWITE_OUT_OF_LINE Return Run(const Kernel& kernel, Address<Pointees>... operands) {
    return kernel.Run(static_cast<Pointees*>(const_cast<void*>(operands))...);
  }
};

// Lets `(result, Success())` be a kernel's own verdict if it gives one, and success if it is void.
struct Success {
  bool ok = true;
};
inline Success operator,(portable::Fault fault, Success /*otherwise*/) {
  return {fault.code == portable::Fault::kNone};
}

// False if the data made the kernel fail. For most kernels this is known to be true when compiling.
template <typename Kernel, typename... Operands>
TWITE_IN_LINE bool Call(const Kernel& kernel, Operands... operands) {
  return (Caller<decltype(&Kernel::Run)>::Run(kernel, operands...), Success()).ok;
}

struct NoHook {
  TWITE_IN_LINE void operator()(int32_t /*layer*/) const {}
};

inline bool IsAligned(const void* memory) {
  return memory != nullptr && reinterpret_cast<uintptr_t>(memory) % 8 == 0;
}

}  // namespace firmware
}  // namespace twite
