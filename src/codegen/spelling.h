// Names, numbers and a model's own text, as C and C++ source.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "twite/tensor.h"

namespace twite::codegen {

// Lower-case letters and digits, with single underscores between them. It may be empty.
std::string Identifier(std::string_view text);

std::string UpperCase(std::string text);

// For a // comment, which it can neither end nor continue.
std::string CommentText(std::string_view text);

std::string StringLiteral(std::string_view text);

// The bytes as adjacent string literals, which compile many times faster than a list of numbers.
void AppendByteLiterals(std::span<const std::byte> bytes, std::string& source);

// Reads back as exactly `value`.
std::string RealLiteral(double value, bool is_float);

// The C type of an element. Those that C lacks are held as unsigned bits, or as pairs of reals.
// Empty for strings and other handles.
std::string_view ElementType(DataType type);

// An indented statement, broken into lines after commas. It must hold no string literal.
std::string Wrapped(std::string_view statement, size_t indent);

// "{1, 2, 3}".
std::string BracedList(std::span<const int32_t> values);

}  // namespace twite::codegen
