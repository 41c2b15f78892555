// The first include of each source file that is compiled once for each instruction set.
//
// Such a file keeps everything in an unnamed namespace, and ends with its table:
//
//   template <>
//   const PoolKernels& CompiledFor<PoolKernels, kTargetIsa>() { ... }
//
// It must not leave behind a copy of an inline function from another header (from <algorithm>, say,
// or a portable kernel): the linker might pick that copy, with its newer instructions, for the
// whole program. Mark a kernel that calls one TWITE_FLATTEN. The tests check the objects' symbols.
#pragma once

// Highway's debug checks would need its library.
#define HWY_IS_DEBUG_BUILD 0
#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLE_PCLMUL_AES

#include <hwy/highway.h>

#include "kernels/simd/isa.h"

#define TWITE_FLATTEN __attribute__((flatten))
// For a loop over registers, whose count is a constant. The fuzzers' build defines it as nothing.
#ifndef TWITE_UNROLL
#define TWITE_UNROLL _Pragma("GCC unroll 32")
#endif

namespace twite::simd {

namespace hn = hwy::HWY_NAMESPACE;

constexpr Isa kTargetIsa = Isa::TWITE_TARGET_ISA;

}  // namespace twite::simd
