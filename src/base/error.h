// Failure inside the engine. Reading and compiling throw Error, which keeps checks to one line and
// covers running out of memory too; each public function turns it into a Status with Catch.
// Kernels never throw: see kernels/portable/fault.h.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/format.h"
#include "twite/status.h"

namespace twite {

class Error : public std::runtime_error {
 public:
  Error(StatusCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  StatusCode code() const { return code_; }

  // The same failure, with its place in front: the operator gives the reason, its caller the place.
  Error At(std::string_view place) const;

 private:
  StatusCode code_;
};

[[noreturn]] void Throw(StatusCode code, std::string_view pattern,
                        std::initializer_list<FormatArgument> arguments);

template <typename... Arguments>
[[noreturn]] void Fail(StatusCode code, std::string_view pattern, const Arguments&... arguments) {
  Throw(code, pattern, {FormatArgument(arguments)...});
}

// The model contradicts itself or the format.
template <typename... Arguments>
[[noreturn]] void Invalid(std::string_view pattern, const Arguments&... arguments) {
  Fail(StatusCode::kInvalidModel, pattern, arguments...);
}

// The model is sound, but asks for something that is not implemented.
template <typename... Arguments>
[[noreturn]] void Unsupported(std::string_view pattern, const Arguments&... arguments) {
  Fail(StatusCode::kUnsupported, pattern, arguments...);
}

// Invalid unless `condition` holds.
template <typename... Arguments>
void Require(bool condition, std::string_view pattern, const Arguments&... arguments) {
  if (!condition) Invalid(pattern, arguments...);
}

// The exception being handled, as a Status.
Status CurrentFailure();

// Calls `body`, and gives Status for void or Result<T> for T.
template <typename Body, typename T = std::invoke_result_t<Body>>
auto Catch(Body&& body) -> std::conditional_t<std::is_void_v<T>, Status, Result<T>> {
  try {
    if constexpr (std::is_void_v<T>) {
      body();
      return Status();
    } else {
      return body();
    }
  } catch (const std::exception&) {
    return CurrentFailure();
  }
}

// The way back, for code that builds on the public API.
inline void ThrowIfFailed(const Status& status) {
  if (!status.ok()) throw Error(status.code(), status.message());
}

template <typename T>
T ValueOrThrow(Result<T> result) {
  ThrowIfFailed(result.status());
  return *std::move(result);
}

}  // namespace twite
