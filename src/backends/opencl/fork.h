// A driver's threads do not survive fork, and a child that waited for them would wait for ever.
#pragma once

#include <unistd.h>

#include "base/error.h"

namespace twite::opencl {

// Fails in any process but the one that first called it. Call it once a driver has started, and
// before giving that any work.
inline void RequireNotForked() {
  static const pid_t kOwner = getpid();
  if (getpid() == kOwner) return;
  Unsupported(
      "OpenCL was used before this process was forked, and its driver does not survive that; first "
      "use it after the fork, or start workers with \"spawn\"");
}

}  // namespace twite::opencl
