#include "io/labels.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <vector>

#include "base/error.h"
#include "io/text.h"

namespace twite::io {
namespace {

// A spreadsheet quotes a name that has a comma in it.
std::string Unquoted(std::string_view text) {
  if (text.size() < 2 || text.front() != '"' || text.back() != '"') return std::string(text);
  std::string name;
  for (size_t i = 1; i + 1 < text.size(); i += text.substr(i, 2) == "\"\"" ? 2 : 1) name += text[i];
  return name;
}

// Text copied from a web page has no-break spaces.
std::string WithPlainSpaces(std::string_view line) {
  std::u32string letters = DecodeUtf8(line);
  std::ranges::replace(letters, U'\u00A0', U' ');
  return std::string(Trim(EncodeUtf8(letters)));
}

// A spreadsheet or NumPy may write the index 3 as 3.0, 3,0 or 3e+00.
std::optional<uint32_t> ReadIndex(std::string number) {
  std::ranges::replace(number, ',', '.');
  double index = -1;
  const char* end = number.data() + number.size();
  const bool whole = std::from_chars(number.data(), end, index).ptr == end && index >= 0 &&
                     index <= UINT32_MAX && index == std::floor(index);
  return whole ? std::optional(static_cast<uint32_t>(index)) : std::nullopt;
}

// Where the number at the start of a line ends.
size_t FindSeparator(std::string_view line) {
  const size_t cell = line.starts_with('"') ? line.find('"', 1) + 1 : line.find_first_of(";\t");
  if (cell < line.size() && ReadIndex(Unquoted(line.substr(0, cell)))) return cell;
  return std::min(line.find_first_of(" \t:,;)"), line.find(". "));
}

// Nothing unless each line that is not blank has an index of its own, a separator and a name.
std::optional<Labels> ReadNumbered(const std::vector<std::string>& lines) {
  Labels labels;
  for (std::string_view line : lines) {
    // A spreadsheet may leave empty cells and rows.
    line = line.substr(0, line.find_last_not_of(",; ") + 1);
    if (line.empty()) continue;
    const size_t separator = FindSeparator(line);
    if (separator == std::string_view::npos) return std::nullopt;
    const std::optional<uint32_t> index = ReadIndex(Unquoted(line.substr(0, separator)));
    std::string_view name = Trim(line.substr(separator));
    if (name.find_first_of(".:,;)") == 0) name = Trim(name.substr(1));
    if (!index || name.empty() || !labels.emplace(*index, Unquoted(name)).second)
      return std::nullopt;
  }
  if (labels.empty()) return std::nullopt;
  return labels;
}

[[noreturn]] void FailOnLength(int64_t names, int64_t classes) {
  const char* hint = "";
  if (names + 1 == classes) hint = "; if class 0 is \"background\", add that as the first line";
  if (names == classes + 1) hint = "; if the first line is a title or \"background\", remove it";
  Fail(StatusCode::kInvalidArgument, "it names {} classes, but the model has {}{}", names, classes,
       hint);
}

}  // namespace

Labels ParseLabels(std::string_view file, std::optional<int64_t> classes) {
  std::vector<std::string> lines = ReadLines(file);
  for (std::string& line : lines) line = WithPlainSpaces(line);
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  if (lines.empty()) Fail(StatusCode::kInvalidArgument, "it has no names; write one on each line");

  // A blank line stands for a class with no name, unless the names alone cover every class.
  const auto blank = [](const std::string& line) { return line.empty(); };
  if (std::ssize(lines) - std::ranges::count_if(lines, blank) == classes) {
    std::erase_if(lines, blank);
  }
  // Published lists may end in a remark, set off by a blank line.
  if (std::ranges::find_if(lines, blank) - lines.begin() == classes) lines.resize(*classes);

  if (std::optional<Labels> numbered = ReadNumbered(lines)) {
    const int64_t first = numbered->begin()->first;
    const int64_t last = numbered->rbegin()->first;
    if (classes ? last < *classes && (first == 0 || last + 1 == *classes) : first == 0) {
      return *numbered;
    }
    // With a line for each class the order decides, and "5 euro" keeps its number.
    if (std::ssize(lines) != classes) {
      if (classes && first == 0) FailOnLength(last + 1, *classes);
      Fail(StatusCode::kInvalidArgument,
           "its numbers run from {} to {}, so they may or may not be class indices; number the "
           "classes from 0, or remove the numbers",
           first, last);
    }
  }

  if (classes && std::ssize(lines) != *classes) FailOnLength(std::ssize(lines), *classes);
  Labels labels;
  for (const std::string& line : lines) labels.emplace(labels.size(), Unquoted(line));
  return labels;
}

}  // namespace twite::io
