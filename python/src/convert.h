// Twite's errors and text, as Python's.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>
#include <utility>

#include "twite/status.h"

namespace twite::python {

namespace nb = nanobind;

// Names in a model may be any bytes. What is not UTF-8 becomes U+FFFD.
inline nb::str ToStr(std::string_view text) {
  PyObject* str =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace");
  if (str == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(str);
}

// Quoted and escaped as Python does it, for a message.
inline std::string Repr(std::string_view text) { return nb::repr(ToStr(text)).c_str(); }

[[noreturn]] inline void Raise(PyObject* exception_type, std::string_view message) {
  PyErr_SetObject(exception_type, ToStr(message).ptr());
  throw nb::python_error();
}

// LiteRT chooses the exception's type by the call that failed, whatever the cause.
inline void Check(PyObject* exception_type, const Status& status) {
  if (!status.ok()) Raise(exception_type, status.message());
}

template <typename T>
T Unwrap(PyObject* exception_type, Result<T> result) {
  Check(exception_type, result.status());
  return *std::move(result);
}

}  // namespace twite::python
