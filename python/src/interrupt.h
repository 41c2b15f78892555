// Lets Ctrl-C end a run that might never end by itself.
#pragma once

#include <csignal>

#include "twite/instance.h"

namespace twite::python {

// While it lives, SIGINT cancels the instance's run and then reaches Python as usual. It does
// nothing off the main thread, or if the program handles SIGINT itself. Create it with the GIL.
class CancelOnInterrupt {
 public:
  explicit CancelOnInterrupt(Instance& instance);
  CancelOnInterrupt(const CancelOnInterrupt&) = delete;
  CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;
  ~CancelOnInterrupt();

 private:
  bool installed_ = false;
  struct sigaction previous_ = {};
};

}  // namespace twite::python
