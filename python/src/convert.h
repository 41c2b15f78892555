// Twite's errors, text and threads, as Python's.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <span>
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

inline std::string FromBytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

inline std::span<const std::byte> ToSpan(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

inline nb::bytes ToBytes(std::span<const std::byte> bytes) {
  return nb::bytes(bytes.data(), bytes.size());
}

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

// Twite's own API chooses it by the cause. A run that Ctrl-C ended gives KeyboardInterrupt.
[[noreturn]] void Raise(const Status& status);

inline void Check(const Status& status) {
  if (!status.ok()) Raise(status);
}

template <typename T>
T Unwrap(Result<T> result) {
  Check(result.status());
  return *std::move(result);
}

// Keeps `object` alive for C++ code, which may let go of it on any thread.
std::shared_ptr<const void> Hold(nb::handle object);

// Takes the GIL back, or never returns if Python is shutting down.
void RestoreThread(PyThreadState* thread) noexcept;

template <typename Step>
auto WithoutGil(const Step& step) {
  const struct Released {
    PyThreadState* thread = PyEval_SaveThread();
    ~Released() { RestoreThread(thread); }
  } released;
  return step();
}

}  // namespace twite::python
