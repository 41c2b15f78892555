#include "kernels/simd/isa.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <cstdlib>
#include <string>

#include "base/error.h"
#include "base/os.h"

namespace twite::simd {

std::string_view Name(Isa isa) {
  static constexpr std::string_view kNames[] = {"scalar", "avx2", "avxvnni", "avx512",
                                                "zen5",   "neon", "neondot"};
  return kNames[static_cast<int>(isa)];
}

#if defined(__x86_64__)

namespace {

struct CpuidWords {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
};

CpuidWords Cpuid(unsigned leaf, unsigned subleaf) {
  CpuidWords words;
  __get_cpuid_count(leaf, subleaf, &words.eax, &words.ebx, &words.ecx, &words.edx);
  return words;
}

unsigned Family() {
  const unsigned version = Cpuid(1, 0).eax;
  return (version >> 8 & 0xf) + (version >> 20 & 0xff);
}

}  // namespace

// The built-in also checks that the operating system saves the registers. Clang's does not know
// F16C or AVX-VNNI. CPUID is asked once, as it costs microseconds in a virtual machine.
bool Available(Isa isa) {
  static const bool kAvx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                            __builtin_cpu_supports("bmi2") && (Cpuid(1, 0).ecx & bit_F16C) != 0;
  switch (isa) {
    case Isa::kScalar:
      return true;
    case Isa::kAvx2:
      return kAvx2;
    case Isa::kAvxVnni: {
      static const bool kAvxVnni = kAvx2 && (Cpuid(7, 1).eax & bit_AVXVNNI) != 0;
      return kAvxVnni;
    }
    case Isa::kAvx512:
      return kAvx2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
             __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vnni");
    case Isa::kZen5: {
      // Intel's adders share ports with the multipliers, and earlier Zens have not been timed.
      static const bool kZen5 = Available(Isa::kAvx512) && __builtin_cpu_supports("avx512vbmi") &&
                                __builtin_cpu_is("amd") && Family() >= 0x1a;
      return kZen5;
    }
    default:
      return false;
  }
}

#else

bool Available(Isa isa) {
  if (isa == Isa::kNeonDot) return HasArmDotProduct();
  return isa == Isa::kScalar || isa == Isa::kNeon;
}

#endif

Isa ChooseIsa() {
  const char* variable = std::getenv("TWITE_ISA");
  const std::string_view wanted = variable != nullptr ? variable : "";
  for (size_t i = std::size(kAllIsas); i-- > 0;) {
    const Isa isa = kAllIsas[i];
    if ((wanted.empty() || wanted == Name(isa)) && Available(isa)) return isa;
  }
  std::string choices;
  for (const Isa isa : kAllIsas) {
    if (Available(isa)) choices += Format("{}{}", choices.empty() ? "" : ", ", Name(isa));
  }
  Unsupported("TWITE_ISA is '{}', which this CPU does not have; it has {}", wanted, choices);
}

}  // namespace twite::simd
