// Quoting a file's own text in messages.
#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace twite::tflite {

// `name`, shortened if it is very long, with every byte that is not printable ASCII as \xNN.
std::string Printable(std::string_view name);

// The printable names of `items`, as `"a", "b"`, or `none`.
template <typename Items, typename Name = std::identity>
std::string QuotedNames(const Items& items, const Name& name = {}) {
  if (items.empty()) return "none";
  return JoinAs(items,
                [&](const auto& item) { return '"' + Printable(std::invoke(name, item)) + '"'; });
}

}  // namespace twite::tflite
