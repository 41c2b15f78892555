// Ends endless loops, and reports hangs. It counts processor time, so a busy machine changes
// nothing. One may exist at a time.
#pragma once

#include <atomic>

#include "twite/instance.h"

namespace twite::fuzz {

class Watchdog {
 public:
  // Aborts if it is not destroyed in time.
  Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  // Runs the instance, and halts it within 50 ms.
  static Status Run(Instance& instance);
  // A flag that is clear now, and will be set within that time.
  static const std::atomic<bool>& Alarm();
};

}  // namespace twite::fuzz
