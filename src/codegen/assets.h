// Source files that the build embeds, for copying into firmware: the freestanding kernels, and the
// templates under codegen/assets/.
#pragma once

#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace twite::codegen {

struct Asset {
  std::string_view path;  // As an #include spells it.
  std::string_view text;
};

// Contents by relative path.
using Files = std::map<std::string, std::string>;

std::span<const Asset> Assets();

std::string_view AssetText(std::string_view path);

// The template `name` under codegen/assets/, with each @KEY@ replaced. Values are not searched.
std::string FillTemplate(std::string_view name,
                         std::initializer_list<std::pair<std::string_view, std::string>> values);

}  // namespace twite::codegen
