// Where the C API's messages go, and how a failure inside the engine becomes a TfLiteStatus.
#pragma once

#include <cstdarg>
#include <string_view>

#include "base/error.h"
#include "tensorflow/lite/c/c_api_types.h"

namespace twite::c_api {

struct Reporter {
  void (*callback)(void* user_data, const char* format, va_list args) = nullptr;  // Or stderr.
  void* user_data = nullptr;

  void Say(std::string_view message) const;
  // Says why, unless it is success or a cancellation.
  TfLiteStatus Report(const Status& status) const;

  // No exception gets past these two. The second gives null for a failure.
  template <typename Body>
  TfLiteStatus Try(const Body& body) const {
    try {
      body();
      return kTfLiteOk;
    } catch (const std::exception&) {
      return Report(CurrentFailure());
    }
  }

  template <typename Body>
  auto Make(const Body& body) const {
    decltype(body()) made = nullptr;
    Try([&] { made = body(); });
    return made;
  }
};

template <typename T>
T* NotNull(T* pointer, std::string_view what) {
  if (pointer == nullptr) Fail(StatusCode::kInvalidArgument, "{} is null", what);
  return pointer;
}

}  // namespace twite::c_api
