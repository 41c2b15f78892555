// How a failure reaches the user: a message, an exit code and, if asked for, JSON.
#pragma once

#include "base/error.h"
#include "cli/command_line.h"
#include "cli/json.h"

namespace twite::cli {

// The user must say more. Unlike a bad file it would recur for every input, so it ends a batch.
class MissingOption : public Error {
 public:
  explicit MissingOption(const std::string& message)
      : Error(StatusCode::kInvalidArgument, message) {}
};

template <typename... Arguments>
[[noreturn]] void AskFor(std::string_view pattern, const Arguments&... arguments) {
  throw MissingOption(Format(pattern, arguments...));
}

template <typename... Arguments>
[[noreturn]] void BadArgument(std::string_view pattern, const Arguments&... arguments) {
  Fail(StatusCode::kInvalidArgument, pattern, arguments...);
}

// Calls `body`, and puts `place` in front of the message if it fails.
template <typename Body>
auto At(std::string_view place, const Body& body) {
  try {
    return body();
  } catch (const MissingOption&) {
    throw;
  } catch (const Error& error) {
    throw error.At(place);
  }
}

// {"code": "invalid_model", "message": "..."}
Json ToJson(const Status& failure);

// Prints the message on standard error, and with `json` {"error": ...} on standard output.
ExitCode ReportFailure(const Status& failure, bool json);

}  // namespace twite::cli
