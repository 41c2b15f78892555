// The border between C++ that throws and C that returns a status and reports text on the side.
#pragma once

#include <cstdarg>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

#include "base/error.h"
#include "tensorflow/lite/c/c_api_types.h"

namespace twite::delegate {

// Any thread may add a report. One that no failure follows is a warning.
class Reports {
 public:
  explicit Reports(std::function<void(std::string_view)> warn) : warn_(std::move(warn)) {}

  void Add(std::string_view text);
  void Add(const char* format, va_list arguments);

  // Calls hosted code. If that fails, throws an Error with what it reported.
  template <typename Body>
  void Call(std::string_view who, std::string_view stage, const Body& body) {
    Enter();
    TfLiteStatus status = kTfLiteError;
    try {
      status = body();
    } catch (const std::exception& error) {
      Add(Format("it threw \"{}\"", error.what()));
    } catch (...) {
      Add("it threw an exception");
    }
    Leave(status, who, stage);
  }

  // Answers a call from hosted code. What `body` throws becomes a report.
  template <typename Body>
  TfLiteStatus Serve(const Body& body) {
    const Status status = Catch(body);
    if (status.ok()) return kTfLiteOk;
    Add(status.message());
    return kTfLiteError;
  }

 private:
  void Enter();
  void Leave(TfLiteStatus status, std::string_view who, std::string_view stage);
  void Warn(std::string_view text) const;

  std::function<void(std::string_view)> warn_;
  std::mutex mutex_;
  int depth_ = 0;  // Of calls in progress.
  std::string pending_;
};

}  // namespace twite::delegate
