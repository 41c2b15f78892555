#include "cli/numbers.h"

#include <charconv>
#include <cmath>

#include "cli/failure.h"
#include "io/text.h"

namespace twite::cli {

std::vector<double> ParseNumbers(std::string_view text, std::string_view flag) {
  std::string_view rest = io::Trim(text);
  if ((rest.starts_with('[') && rest.ends_with(']')) ||
      (rest.starts_with('(') && rest.ends_with(')'))) {
    rest = io::Trim(rest.substr(1, rest.size() - 2));
  }
  std::vector<double> numbers;
  while (!rest.empty()) {
    const size_t separator = rest.find_first_of(",x");
    const std::string_view item = io::Trim(rest.substr(0, separator));
    double& number = numbers.emplace_back();
    const auto [end, error] = std::from_chars(item.data(), item.data() + item.size(), number);
    if (error != std::errc() || end != item.data() + item.size() || !std::isfinite(number)) {
      BadArgument("{}: expected numbers with commas between them, got '{}'", flag, text);
    }
    rest.remove_prefix(separator == std::string_view::npos ? rest.size() : separator + 1);
  }
  return numbers;
}

std::vector<int32_t> ParseSizes(std::string_view text, std::string_view flag) {
  std::vector<int32_t> sizes;
  for (const double number : ParseNumbers(text, flag)) {
    if (number < 0 || number > INT32_MAX || number != std::floor(number)) {
      BadArgument("{}: expected whole numbers from 0 to {}, got '{}'", flag, INT32_MAX, text);
    }
    sizes.push_back(static_cast<int32_t>(number));
  }
  return sizes;
}

uint64_t ParseAmount(std::string_view text, std::string_view flag) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const std::string unit = io::LowerCase(std::string(io::Trim({end, text.end()})));
  int shift = 0;
  for (const std::string prefix : {"", "k", "m", "g"}) {
    const bool matches = unit == prefix || unit == prefix + "b" || unit == prefix + "ib";
    if (error == std::errc() && matches && number <= UINT64_MAX >> shift) return number << shift;
    shift += 10;
  }
  BadArgument("{} takes a number of bytes or items, such as 36000, 64K or 1M, but got '{}'", flag,
              text);
}

}  // namespace twite::cli
