// Text for messages, with fmt's syntax. The arguments are erased here so that the many files that
// only report errors need not compile fmt.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "twite/tensor.h"

namespace twite {

// Borrows its argument, so that building one for a message that is never shown costs nothing.
struct FormatArgument {
  enum class Kind { kInteger, kReal, kText, kShape, kTensorType };

  template <std::integral T>
  FormatArgument(T value) : kind(Kind::kInteger), integer(static_cast<int64_t>(value)) {}
  FormatArgument(double value) : kind(Kind::kReal), real(value) {}
  FormatArgument(std::string_view value) : kind(Kind::kText), text(value) {}
  FormatArgument(const std::string& value) : kind(Kind::kText), text(value) {}
  FormatArgument(const char* value) : kind(Kind::kText), text(value) {}
  FormatArgument(DataType value) : kind(Kind::kText), text(Name(value)) {}
  FormatArgument(const Shape& value) : kind(Kind::kShape), shape(&value) {}
  FormatArgument(const TensorType& value) : kind(Kind::kTensorType), type(&value) {}

  Kind kind;
  union {
    int64_t integer;
    double real;
    std::string_view text;
    const Shape* shape;
    const TensorType* type;
  };
};

std::string FormatList(std::string_view pattern, std::initializer_list<FormatArgument> arguments);

template <typename... Arguments>
std::string Format(std::string_view pattern, const Arguments&... arguments) {
  return FormatList(pattern, {FormatArgument(arguments)...});
}

}  // namespace twite
