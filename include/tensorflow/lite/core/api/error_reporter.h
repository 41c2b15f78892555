// Where the C++ classes send their messages.
#pragma once

#include <cstdarg>
#include <cstdio>

namespace tflite {

class ErrorReporter {
 public:
  virtual ~ErrorReporter() = default;
  virtual int Report(const char* format, va_list args) = 0;

  int Report(const char* format, ...) {
    va_list args;
    va_start(args, format);
    const int result = Report(format, args);
    va_end(args);
    return result;
  }

  // The C API's form, with an ErrorReporter as its user data.
  static void Callback(void* self, const char* format, va_list args) {
    static_cast<ErrorReporter*>(self)->Report(format, args);
  }
};

struct StderrReporter : ErrorReporter {
  using ErrorReporter::Report;

  int Report(const char* format, va_list args) override {
    std::fputs("twite: ", stderr);
    const int length = std::vfprintf(stderr, format, args);
    std::fputc('\n', stderr);
    return length;
  }
};

inline ErrorReporter* DefaultErrorReporter() {
  static auto* const reporter = new StderrReporter;  // It must outlive static interpreters.
  return reporter;
}

}  // namespace tflite

#define TF_LITE_REPORT_ERROR(reporter, ...) \
  static_cast<::tflite::ErrorReporter*>(reporter)->Report(__VA_ARGS__)
