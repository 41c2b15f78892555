// JSON output. nlohmann-json does the work, behind this header because it is slow to compile.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace twite::cli {

// Copies refer to the same value. Objects keep their order; NaN and infinity become null.
class Json {
 public:
  Json();  // null
  Json(bool value);
  Json(int64_t value);
  template <std::integral T>
  Json(T value) : Json(static_cast<int64_t>(value)) {}
  Json(double value);
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  template <typename T>
  Json(const std::vector<T>& values) : Json(Array(values, [](const T& value) { return value; })) {}

  static Json Object(std::initializer_list<std::pair<std::string_view, Json>> members);
  static Json Array();
  template <typename T, typename Convert>
  static Json Array(const std::vector<T>& values, Convert convert) {
    Json array = Array();
    for (const T& value : values) array.Append(convert(value));
    return array;
  }

  void Set(std::string_view key, const Json& value);
  void Append(const Json& value);

  // One line of ASCII, so that it is safe on a terminal too.
  std::string ToString() const;

 private:
  std::shared_ptr<nlohmann::ordered_json> value_;
};

// On a line of its own.
void Print(const Json& json);

}  // namespace twite::cli
