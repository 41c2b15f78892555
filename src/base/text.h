// Splitting and joining text, and seeing bytes as text.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace twite {

inline std::string_view AsText(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// One part more than there are separators, so parts may be empty.
inline std::vector<std::string> Split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t start = 0; start <= text.size(); start += parts.back().size() + 1) {
    parts.emplace_back(text.substr(start, text.find(separator, start) - start));
  }
  return parts;
}

// `spell` is a function or a member that gives an item's text.
template <typename Items, typename Spell>
std::string JoinAs(const Items& items, const Spell& spell, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text.append(before).append(std::invoke(spell, item));
    before = separator;
  }
  return text;
}

inline std::string Join(const std::vector<std::string>& parts, std::string_view separator = ", ") {
  return JoinAs(parts, std::identity(), separator);
}

}  // namespace twite
