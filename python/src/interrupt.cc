#include "interrupt.h"

#include <atomic>
#include <thread>

#include "convert.h"

namespace twite::python {
namespace {

std::atomic<const std::vector<Instance*>*> running = nullptr;
std::atomic<int> handlers = 0;  // In progress, on any thread.

void OnInterrupt(int) {
  ++handlers;
  PyErr_SetInterrupt();
  if (const std::vector<Instance*>* instances = running) {
    for (Instance* instance : *instances) instance->Halt();
  }
  --handlers;
}

bool RaisesKeyboardInterruptHere() {
  // These live as long as the process. The public module's getsignal takes microseconds.
  static nb::handle main_thread;
  static nb::handle getsignal;
  static nb::handle default_handler;
  if (!default_handler) {
    const nb::module_ signal = nb::module_::import_("_signal");
    main_thread = nb::getattr(nb::module_::import_("threading"), "main_thread").release();
    getsignal = nb::getattr(signal, "getsignal").release();
    default_handler = nb::getattr(signal, "default_int_handler").release();
  }
  return nb::cast<unsigned long>(main_thread().attr("ident")) == PyThread_get_thread_ident() &&
         getsignal(SIGINT).is(default_handler);
}

}  // namespace

CancelOnInterrupt::CancelOnInterrupt(std::vector<Instance*> instances)
    : instances_(std::move(instances)) {
  if (!RaisesKeyboardInterruptHere()) return;
  running = &instances_;
  struct sigaction action = {};
  action.sa_handler = OnInterrupt;
  installed_ = sigaction(SIGINT, &action, &previous_) == 0;
  if (PyErr_CheckSignals() == 0) return;  // One may have come just before.
  Remove();
  throw nb::python_error();
}

void CancelOnInterrupt::Remove() {
  if (!installed_) return;
  sigaction(SIGINT, &previous_, nullptr);
  running = nullptr;
  while (handlers > 0) std::this_thread::yield();
  for (Instance* instance : instances_) instance->Resume();
}

}  // namespace twite::python
