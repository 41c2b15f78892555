// The instruction sets that have tuned kernels.
//
// A family of kernels is a header with a table of function pointers, and a source file that the
// build compiles once for each instruction set, with that set's flags. See kernels/simd/target.h.
#pragma once

#include <string_view>

namespace twite::simd {

// kZen5 is kAvx512 on a core whose adders work beside its multipliers: see kernels/simd/paired.h.
enum class Isa { kScalar, kAvx2, kAvxVnni, kAvx512, kZen5, kNeon, kNeonDot };

inline constexpr Isa kAllIsas[] = {Isa::kScalar, Isa::kAvx2, Isa::kAvxVnni, Isa::kAvx512,
                                   Isa::kZen5,   Isa::kNeon, Isa::kNeonDot};

constexpr bool HasAvx512(Isa isa) { return isa == Isa::kAvx512 || isa == Isa::kZen5; }

// The least of the sets that this build has kernels for.
#if defined(__x86_64__)
inline constexpr Isa kBaselineIsa = Isa::kAvx2;
#else
inline constexpr Isa kBaselineIsa = Isa::kNeon;
#endif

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

// What the layouts of packed weights follow from.
struct IsaTraits {
  bool x86;
  int lanes;  // Of 4 bytes.
  int registers;
};

constexpr IsaTraits TraitsOf(Isa isa) {
  if (isa == Isa::kNeon || isa == Isa::kNeonDot) return {false, 4, 32};
  return HasAvx512(isa) ? IsaTraits{true, 16, 32} : IsaTraits{true, 8, 16};
}

struct TileFunctions;
struct FloatKernels;
struct Int8Kernels;
struct PairedKernels;
void StandIn(TileFunctions& tiles, Isa isa);
void StandIn(FloatKernels& kernels, Isa isa);
void StandIn(Int8Kernels& kernels, Isa isa);
void StandIn(PairedKernels& kernels, Isa isa);

// A table that lays out weights as the one for `isa` does, for packing on a CPU that lacks that
// set. Its kernels must not be run. A fact that is wrong here only makes the package miss, as each
// layout is part of its recipe (graph/derived.h); `make verify` checks that none is.
template <typename Table>
const Table& StandInFor(Isa isa) {
  static const auto kTables = [] {
    struct {
      Table of[std::size(kAllIsas)];
    } tables = {};
    for (const Isa target : kAllIsas) {
      const IsaTraits traits = TraitsOf(target);
      Table& table = tables.of[static_cast<int>(target)];
      table = CompiledFor<Table, kBaselineIsa>();
      if constexpr (requires { table.lanes; }) table.lanes = traits.lanes;
      if constexpr (requires { table.unsigned_activations; })
        table.unsigned_activations = traits.x86;
      if constexpr (requires { table.flip; }) table.flip = traits.x86 ? 0x8000 : 0x0080;
      if constexpr (requires { table.tiles; }) StandIn(table.tiles, target);
      if constexpr (requires { StandIn(table, target); }) StandIn(table, target);
    }
    return tables;
  }();
  return kTables.of[static_cast<int>(isa)];
}

// A family's kernels for `isa`, which is not kScalar. Only the families in kernels/simd/dot, which
// set kUsesDotProduct, are compiled again for the dot-product extensions.
template <typename Table>
const Table& KernelsFor(Isa isa) {
  if (!Available(isa)) return StandInFor<Table>(isa);
  constexpr bool kUsesDot = requires { Table::kUsesDotProduct; };
#if defined(__x86_64__)
  if (HasAvx512(isa)) return CompiledFor<Table, Isa::kAvx512>();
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
