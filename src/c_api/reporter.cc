#include "c_api/reporter.h"

#include <cstdio>

namespace twite::c_api {
namespace {

void Call(const Reporter& reporter, const char* format, ...) {
  va_list args;
  va_start(args, format);
  reporter.callback(reporter.user_data, format, args);
  va_end(args);
}

}  // namespace

// Some bindings pass on the format and lose its arguments, so the message goes in the format.
void Reporter::Say(std::string_view message) const {
  if (callback == nullptr) {
    std::fprintf(stderr, "twite: %s\n", std::string(message).c_str());
    return;
  }
  std::string format;
  for (const char letter : message) format.append(letter == '%' ? 2 : 1, letter);
  Call(*this, format.c_str());
}

TfLiteStatus Reporter::Report(const Status& status) const {
  if (status.ok()) return kTfLiteOk;
  if (status.code() == StatusCode::kCancelled) return kTfLiteCancelled;
  Say(status.message());
  return kTfLiteError;
}

}  // namespace twite::c_api
