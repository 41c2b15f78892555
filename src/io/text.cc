#include "io/text.h"

#include <utf8.h>

#include <algorithm>
#include <clocale>
#include <cstdint>
#include <cwchar>

#include "base/error.h"

namespace twite::io {
namespace {

std::string FromUtf16(std::string_view bytes, bool big_endian) {
  std::u16string units;
  for (size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const auto high = static_cast<uint8_t>(bytes[big_endian ? i : i + 1]);
    const auto low = static_cast<uint8_t>(bytes[big_endian ? i + 1 : i]);
    units += static_cast<char16_t>(high << 8 | low);
  }
  try {
    return utf8::utf16to8(units);
  } catch (const utf8::exception&) {
    Fail(StatusCode::kIoError, "it starts as UTF-16 text, but is damaged; save it as UTF-8");
  }
}

std::string WithoutByteOrderMark(std::string_view file) {
  if (file.starts_with("\xFF\xFE")) return FromUtf16(file.substr(2), false);
  if (file.starts_with("\xFE\xFF")) return FromUtf16(file.substr(2), true);
  return std::string(file.substr(utf8::starts_with_bom(file) ? 3 : 0));
}

}  // namespace

std::u32string DecodeUtf8(std::string_view text) {
  // The space ends a sequence that was cut short, which replace_invalid would otherwise throw for.
  std::u32string decoded = utf8::utf8to32(utf8::replace_invalid(std::string(text) + ' '));
  decoded.pop_back();
  return decoded;
}

std::string EncodeUtf8(std::u32string_view text) {
  std::string encoded;
  for (const char32_t character : text) {
    const bool valid = character <= 0x10FFFF && (character < 0xD800 || character > 0xDFFF);
    utf8::append(valid ? character : kReplacementCharacter, encoded);
  }
  return encoded;
}

bool IsControl(char32_t character) {
  return character < 0x20 || (character >= 0x7F && character <= 0x9F) ||
         (character >= 0x2028 && character <= 0x202E) ||
         (character >= 0x2066 && character <= 0x2069);
}

std::vector<std::string> ReadLines(std::string_view file) {
  const std::string text = WithoutByteOrderMark(file);
  std::vector<std::string> lines;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    const std::string& line = lines.emplace_back(text, start, end - start);
    if (!utf8::is_valid(line) || line.find('\0') != std::string::npos) {
      Fail(StatusCode::kIoError, "line {} is not UTF-8 text; save the file as UTF-8", lines.size());
    }
    start = end + (text.compare(end, 2, "\r\n") == 0 ? 2 : 1);
  }
  return lines;
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string LowerCase(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return text;
}

std::string Printable(std::string_view text) {
  std::string printable;
  for (const char32_t character : DecodeUtf8(text)) {
    if (IsControl(character)) {
      printable += Format(character < 0x80 ? "\\x{:02x}" : "\\u{:04x}", character);
    } else {
      utf8::append(character, printable);
    }
  }
  return printable;
}

size_t Columns(std::string_view text) {
  static const locale_t kUnicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = uselocale(kUnicode);
  size_t columns = 0;
  // A character that the C library does not know gives -1, and most likely takes one column.
  for (const char32_t letter : DecodeUtf8(text))
    columns += std::abs(wcwidth(static_cast<wchar_t>(letter)));
  uselocale(previous);
  return columns;
}

std::string CsvField(std::string_view text) {
  std::string field = Printable(text);
  if (Trim(field).find_first_of("=+-@") == 0) field.insert(0, 1, '\'');
  // Spreadsheets in many countries split on semicolons.
  if (field.find_first_of("\",;") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char letter : field) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace twite::io
