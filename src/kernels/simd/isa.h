// The instruction sets that have tuned kernels.
//
// A family of kernels is a header with a table of function pointers, and a source file that the
// build compiles once for each instruction set, with that set's flags. See kernels/simd/target.h.
#pragma once

#include <string_view>

namespace twite::simd {

enum class Isa { kScalar, kAvx2, kAvxVnni, kAvx512, kNeon, kNeonDot };

inline constexpr Isa kAllIsas[] = {Isa::kScalar, Isa::kAvx2, Isa::kAvxVnni,
                                   Isa::kAvx512, Isa::kNeon, Isa::kNeonDot};

// As TWITE_ISA spells it.
std::string_view Name(Isa isa);

// Whether this CPU and its operating system can run it.
bool Available(Isa isa);

// The one that TWITE_ISA names, or else the best available. Throws Error for a bad name or a set
// that is not available.
Isa ChooseIsa();

// Defined by the family's source file, for each set that it is compiled for.
template <typename Table, Isa kIsa>
const Table& CompiledFor();

// A family's kernels for `isa`, which is available and not kScalar. Only the families in
// kernels/simd/dot, which set kUsesDotProduct, are compiled again for the dot-product extensions.
template <typename Table>
const Table& KernelsFor([[maybe_unused]] Isa isa) {
  constexpr bool kUsesDot = requires { Table::kUsesDotProduct; };
#if defined(__x86_64__)
  if (isa == Isa::kAvx512) return CompiledFor<Table, Isa::kAvx512>();
  if constexpr (kUsesDot) {
    if (isa == Isa::kAvxVnni) return CompiledFor<Table, Isa::kAvxVnni>();
  }
  return CompiledFor<Table, Isa::kAvx2>();
#else
  if constexpr (kUsesDot) {
    if (isa == Isa::kNeonDot) return CompiledFor<Table, Isa::kNeonDot>();
  }
  return CompiledFor<Table, Isa::kNeon>();
#endif
}

}  // namespace twite::simd
