// An arena is one allocation, so AddressSanitizer cannot see a kernel stray from one buffer into
// the next. This runs a plan again with a fence around every buffer.
#pragma once

#include "twite/instance.h"

namespace twite::fuzz {

// The instance must be prepared. Aborts if a fence was written to, with or without the sanitizer.
void RunFenced(Instance& instance);

}  // namespace twite::fuzz
