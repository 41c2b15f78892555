#include "codegen/spelling.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/format.h"
#include "base/text.h"
#include "tflite/printable.h"

namespace twite::codegen {
namespace {

constexpr size_t kLongestIdentifier = 48;
constexpr size_t kColumns = 100;
constexpr size_t kLiteralColumns = 90;

// Octal, because a hexadecimal escape would swallow a digit after it. '?' could start a trigraph.
void AppendEscaped(unsigned char byte, std::string& source) {
  if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '?') {
    source += static_cast<char>(byte);
    return;
  }
  source += '\\';
  for (const int shift : {6, 3, 0}) source += static_cast<char>('0' + (byte >> shift & 7));
}

}  // namespace

std::string Identifier(std::string_view text) {
  std::string name;
  for (const unsigned char letter : text) {
    if (name.size() == kLongestIdentifier) break;
    if (letter < 0x80 && std::isalnum(letter) != 0) {
      name += static_cast<char>(std::tolower(letter));
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  return name;
}

std::string UpperCase(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::toupper(letter));
  return text;
}

std::string CommentText(std::string_view text) {
  std::string comment = tflite::Printable(text);
  for (char& letter : comment) {
    if (letter == '\\' || letter == '?') letter = '_';
  }
  return comment;
}

std::string StringLiteral(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) AppendEscaped(letter, literal);
  return literal + '"';
}

void AppendByteLiterals(std::span<const std::byte> bytes, std::string& source) {
  size_t line_start = source.size();
  source += "\n    \"";
  for (const std::byte byte : bytes) {
    if (source.size() - line_start > kLiteralColumns) {
      line_start = source.size();
      source += "\"\n    \"";
    }
    AppendEscaped(static_cast<unsigned char>(byte), source);
  }
  source += '"';
}

std::string RealLiteral(double value, bool is_float) {
  if (std::isnan(value)) return "__builtin_nanf(\"\")";
  if (std::isinf(value)) return value < 0 ? "-__builtin_inff()" : "__builtin_inff()";
  std::string text = is_float ? Format("{}", value) : Format("{:.17g}", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return is_float ? text + 'f' : text;
}

std::string_view ElementType(DataType type) {
  using enum DataType;
  // clang-format off
  switch (type) {
    case kFloat32: case kComplex64: return "float";
    case kFloat64: case kComplex128: return "double";
    case kInt8: return "int8_t";
    case kInt16: return "int16_t";
    case kInt32: return "int32_t";
    case kInt64: return "int64_t";
    case kUInt8: case kBool: case kFloat8E4M3FN: case kFloat8E5M2: return "uint8_t";
    case kUInt16: case kFloat16: case kBFloat16: return "uint16_t";
    case kUInt32: return "uint32_t";
    case kUInt64: return "uint64_t";
    default: return {};
  }
  // clang-format on
}

std::string Wrapped(std::string_view statement, size_t indent) {
  std::string text;
  for (size_t margin = indent;; margin = indent + 4) {
    margin = std::min(margin, kColumns / 2);
    text.append(margin, ' ');
    const size_t comma = statement.rfind(", ", kColumns - margin - 1);
    if (margin + statement.size() <= kColumns || comma == std::string_view::npos) break;
    text.append(statement.substr(0, comma + 1)) += '\n';
    statement.remove_prefix(comma + 2);
  }
  return text.append(statement) += '\n';
}

std::string BracedList(std::span<const int32_t> values) {
  return '{' + JoinAs(values, [](int32_t value) { return std::to_string(value); }) + '}';
}

}  // namespace twite::codegen
