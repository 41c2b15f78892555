// How the API reports failure. No function of the public API throws.
#pragma once

#include <optional>
#include <string>
#include <utility>

namespace twite {

enum class StatusCode {
  kOk,
  kInvalidModel,     // The file is damaged, or contradicts itself.
  kUnsupported,      // The model is sound, but needs something that Twite or this CPU lacks.
  kInvalidArgument,  // The caller passed a wrong name, index, shape or size.
  kIoError,          // A file could not be read or written.
  kOutOfMemory,
  kRunFailed,  // The input data made an operator fail, as an out-of-range index does.
  kCancelled,
  kInternal,  // A bug in Twite.
};

// Success, or what went wrong. The message says where, what was found and what would work.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(StatusCode code, std::string message) : code_(code), message_(std::move(message)) {}

  bool ok() const { return code_ == StatusCode::kOk; }
  StatusCode code() const { return code_; }
  const std::string& message() const { return message_; }

 private:
  StatusCode code_ = StatusCode::kOk;
  std::string message_;
};

// A value, or the reason that there is none. Check ok() before using the value.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Status failure) : status_(std::move(failure)) {}

  bool ok() const { return value_.has_value(); }
  const Status& status() const { return status_; }

  T& operator*() & { return *value_; }
  const T& operator*() const& { return *value_; }
  T operator*() && { return std::move(*value_); }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }

 private:
  std::optional<T> value_;
  Status status_;
};

}  // namespace twite
