#include "interrupt.h"

#include <atomic>

#include "convert.h"

namespace twite::python {
namespace {

std::atomic<Instance*> running = nullptr;

void OnInterrupt(int) {
  if (Instance* instance = running) instance->Cancel();
  PyErr_SetInterrupt();
}

bool RaisesKeyboardInterruptHere() {
  const nb::object main_thread = nb::module_::import_("threading").attr("main_thread")();
  if (nb::cast<unsigned long>(main_thread.attr("ident")) != PyThread_get_thread_ident()) {
    return false;
  }
  // The public module's getsignal takes microseconds, to look for an enum that matches.
  const nb::module_ signal = nb::module_::import_("_signal");
  return signal.attr("getsignal")(SIGINT).is(signal.attr("default_int_handler"));
}

}  // namespace

CancelOnInterrupt::CancelOnInterrupt(Instance& instance) {
  if (!RaisesKeyboardInterruptHere()) return;
  running = &instance;
  struct sigaction action = {};
  action.sa_handler = OnInterrupt;
  installed_ = sigaction(SIGINT, &action, &previous_) == 0;
}

CancelOnInterrupt::~CancelOnInterrupt() {
  if (!installed_) return;
  sigaction(SIGINT, &previous_, nullptr);
  running = nullptr;
}

}  // namespace twite::python
