#include "codegen/assets.h"

#include <algorithm>

#include "base/error.h"

namespace twite::codegen {

std::string_view AssetText(std::string_view path) {
  const std::span<const Asset> assets = Assets();
  const auto found = std::ranges::find(assets, path, &Asset::path);
  if (found == assets.end()) Fail(StatusCode::kInternal, "the source '{}' is not embedded", path);
  return found->text;
}

std::string FillTemplate(std::string_view name,
                         std::initializer_list<std::pair<std::string_view, std::string>> values) {
  std::string_view rest = AssetText(Format("codegen/assets/{}", name));
  std::string text;
  for (size_t at = rest.find('@'); at != std::string_view::npos; at = rest.find('@')) {
    text += rest.substr(0, at);
    rest.remove_prefix(at + 1);
    const std::string_view key = rest.substr(0, rest.find('@'));
    const auto* value = std::ranges::find_if(values, [&](auto& pair) { return pair.first == key; });
    if (value == values.end()) {
      text += '@';
      continue;
    }
    text += value->second;
    rest.remove_prefix(key.size() + 1);
  }
  return text += rest;
}

}  // namespace twite::codegen
