#include "cli/console.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/error.h"
#include "io/text.h"

namespace twite::cli {
namespace {

constexpr size_t kPageWidth = 100;

std::string PrintableLines(std::string_view text, size_t later_indent) {
  std::vector<std::string> lines = Split(text, '\n');
  for (std::string& line : lines) line = io::Printable(line);
  return Join(lines, '\n' + std::string(later_indent, ' ')) + '\n';
}

// Three significant digits, in the first unit that leaves less than a thousand.
std::string InUnits(double value, double step, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= step;
  return Format(value < 999.5 ? "{:.3g}{}" : "{:.0f}{}", value, *unit);
}

}  // namespace

void Write(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    Fail(StatusCode::kIoError, "cannot write the output: {}",
         std::generic_category().message(errno));
  }
}

void PrintLine(std::string_view line) { Write(io::Printable(line) + '\n'); }

void PrintParagraph(std::string_view text, size_t indent, size_t hanging) {
  const std::string wrapped = Wrap(io::Printable(text), kPageWidth - indent - hanging);
  Write(std::string(indent, ' ') + PrintableLines(wrapped, indent + hanging));
}

void Tell(std::string_view kind, std::string_view message) {
  std::fputs(Format("twite: {}: {}", kind, PrintableLines(message, 2)).c_str(), stderr);
}

void Table::Add(const std::vector<std::string>& cells) {
  std::vector<std::string>& row = rows_.emplace_back();
  for (const std::string& cell : cells) row.push_back(io::Printable(cell));
  row.resize(alignment_.size());
}

void Table::Print(size_t indent) const {
  std::vector<size_t> widths(alignment_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], io::Columns(row[i]));
  }
  for (const auto& row : rows_) {
    std::string line(indent, ' ');
    for (size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - io::Columns(row[i]), ' ');
      line += (alignment_[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    Write(line + '\n');
  }
}

std::string Wrap(std::string_view text, size_t width) {
  std::vector<std::string> lines;
  for (const std::string& word : Split(text, ' ')) {
    if (lines.empty() || lines.back().size() + 1 + word.size() > width) {
      lines.push_back(word);
    } else {
      lines.back() += ' ' + word;
    }
  }
  return Join(lines, "\n");
}

std::string Shorten(std::string_view text, size_t letters) {
  const std::u32string decoded = io::DecodeUtf8(text);
  if (decoded.size() <= letters) return std::string(text);
  return io::EncodeUtf8(decoded.substr(0, letters - 3)) + "...";
}

std::string HumanBytes(size_t bytes) {
  return InUnits(static_cast<double>(bytes), 1024, {" B", " KiB", " MiB", " GiB"});
}

std::string HumanCount(int64_t count) {
  return InUnits(static_cast<double>(count), 1000, {"", " k", " M", " G"});
}

std::string HumanSeconds(double seconds) {
  return InUnits(seconds * 1e9, 1000, {" ns", " us", " ms", " s"});
}

std::string Percent(double fraction) { return Format("{:.1f}%", 100 * fraction); }

std::string Counted(size_t count, std::string_view noun) {
  return Format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace twite::cli
