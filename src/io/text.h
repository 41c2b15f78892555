// Reading text, and writing untrusted text so that it stays text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace twite::io {

inline constexpr char32_t kReplacementCharacter = 0xFFFD;

// Bytes that are not UTF-8 become kReplacementCharacter.
std::u32string DecodeUtf8(std::string_view text);
std::string EncodeUtf8(std::u32string_view text);

// Whether a terminal would act on the character: it moves the cursor, starts an escape sequence or
// reverses the text that follows.
bool IsControl(char32_t character);

// The lines of a text file, with any kind of line end. The file is UTF-8, or UTF-16 with a
// byte-order mark; anything else fails with kIoError.
std::vector<std::string> ReadLines(std::string_view file);

std::string_view Trim(std::string_view text);

// Of ASCII letters only.
std::string LowerCase(std::string text);

// For a terminal: one line, with control characters spelled out as \x1b or \u202e.
std::string Printable(std::string_view text);

// How many columns of a terminal printable text takes.
size_t Columns(std::string_view text);

// For a CSV file: quoted where needed, and never read by a spreadsheet as a formula.
std::string CsvField(std::string_view text);

}  // namespace twite::io
