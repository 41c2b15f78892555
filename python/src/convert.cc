#include "convert.h"

#include <unistd.h>

namespace twite::python {
namespace {

PyObject* ExceptionType(StatusCode code) {
  using enum StatusCode;
  switch (code) {  // clang-format off
    case kInvalidModel: case kInvalidArgument: return PyExc_ValueError;
    case kUnsupported: return PyExc_NotImplementedError;
    case kIoError: return PyExc_OSError;
    case kOutOfMemory: return PyExc_MemoryError;
    default: return PyExc_RuntimeError;
  }  // clang-format on
}

}  // namespace

void Raise(const Status& status) {
  if (status.code() == StatusCode::kCancelled && PyErr_CheckSignals() != 0) {
    throw nb::python_error();
  }
  Raise(ExceptionType(status.code()), status.message());
}

std::shared_ptr<const void> Hold(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* held) {
            if (const nb::gil_scoped_acquire gil; gil) Py_DECREF(held);
          }};
}

// Before 3.14, Python ends a daemon thread here by unwinding its stack, which would run destructors
// without the GIL. Later versions put it to sleep, and so does this.
void RestoreThread(PyThreadState* thread) noexcept {
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    for (;;) pause();
  }
}

}  // namespace twite::python
