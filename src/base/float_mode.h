// The thread's floating-point mode during a run.
#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace twite {

// Treats denormals as zero while it lives, as LiteRT does: trained weights hold many, and each can
// cost a hundred cycles.
class FlushDenormals {
 public:
  FlushDenormals() : saved_(Read()) { Write(saved_ | kFlushBits); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { Write(saved_); }

 private:
#if defined(__x86_64__)
  static constexpr uint32_t kFlushBits = 0x8040;  // MXCSR's FTZ and DAZ.
  static uint32_t Read() { return _mm_getcsr(); }
  static void Write(uint32_t mode) { _mm_setcsr(mode); }
#else
  static constexpr uint32_t kFlushBits = 1U << 24;  // FPCR's FZ.
  static uint32_t Read() {
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return static_cast<uint32_t>(mode);
  }
  static void Write(uint32_t mode) { asm volatile("msr fpcr, %0" : : "r"(uint64_t{mode})); }
#endif

  uint32_t saved_;
};

}  // namespace twite
