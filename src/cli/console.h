// Text for people. Everything but Write passes through io::Printable, so names from a model or a
// label file cannot act on the terminal. Results go to standard output, all else to standard error.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/format.h"
#include "base/text.h"

namespace twite::cli {

// As it is, and flushed. Fails with kIoError.
void Write(std::string_view text);

void PrintLine(std::string_view line);

template <typename... Arguments>
void Print(const char* pattern, const Arguments&... arguments) {
  PrintLine(Format(pattern, arguments...));
}

// Wrapped to the page. Lines after the first are indented by `hanging` more.
void PrintParagraph(std::string_view text, size_t indent = 0, size_t hanging = 0);

// "twite: error: ...", on standard error. Later lines of the message are indented.
void Tell(std::string_view kind, std::string_view message);

// Aligned columns.
class Table {
 public:
  // One letter per column: 'l' or 'r'.
  explicit Table(std::string alignment) : alignment_(std::move(alignment)) {}

  void Add(const std::vector<std::string>& cells);
  void Print(size_t indent = 0) const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

// Breaks lines between words.
std::string Wrap(std::string_view text, size_t width);

// At most `letters` long, ending in "..." if it was cut. Converters make very long names.
std::string Shorten(std::string_view text, size_t letters);

std::string HumanBytes(size_t bytes);                      // "3.4 MiB"
std::string HumanCount(int64_t count);                     // "301 M"
std::string HumanSeconds(double seconds);                  // "1.24 ms"
std::string Percent(double fraction);                      // "14.1%"
std::string Counted(size_t count, std::string_view noun);  // "1 input", "2 inputs"

}  // namespace twite::cli
