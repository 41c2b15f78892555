// Waiting for another thread without going to sleep.
#pragma once

#include <chrono>
#include <thread>

namespace twite {

// Longer than the gap between two layers, or two calls from a loop; too short to notice when idle.
inline constexpr std::chrono::microseconds kSpinTime{200};

inline void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Spins until `done`, or gives up after kSpinTime.
template <typename Condition>
bool SpinUntil(const Condition& done) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 256; ++i) {
      if (done()) return true;
      Pause();
    }
    std::this_thread::yield();  // In case the thread that we wait for needs this core.
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace twite
