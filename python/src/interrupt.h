// Lets Ctrl-C end runs that might take for ever.
#pragma once

#include <csignal>
#include <vector>

#include "twite/instance.h"

namespace twite::python {

// While it lives, SIGINT halts the instances and then reaches Python as usual. It does nothing off
// the main thread, or if the program handles SIGINT itself. Create it with the GIL.
class CancelOnInterrupt {
 public:
  explicit CancelOnInterrupt(std::vector<Instance*> instances);
  CancelOnInterrupt(const CancelOnInterrupt&) = delete;
  CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;
  ~CancelOnInterrupt() { Remove(); }

 private:
  void Remove();

  std::vector<Instance*> instances_;
  bool installed_ = false;
  struct sigaction previous_ = {};
};

}  // namespace twite::python
