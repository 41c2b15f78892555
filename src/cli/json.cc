#include "cli/json.h"

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/format.h"
#include "cli/console.h"

namespace twite::cli {

using Value = nlohmann::ordered_json;

Json::Json() : value_(std::make_shared<Value>()) {}

Json::Json(bool value) : Json() { *value_ = value; }

Json::Json(int64_t value) : Json() { *value_ = value; }

// Through Format, so that a float32 reads as 0.1 and not as 0.10000000149011612.
Json::Json(double value) : Json() { *value_ = std::strtod(Format("{}", value).c_str(), nullptr); }

Json::Json(std::string_view text) : Json() { *value_ = std::string(text); }

Json Json::Object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json object;
  *object.value_ = Value::object();
  for (const auto& [key, value] : members) object.Set(key, value);
  return object;
}

Json Json::Array() {
  Json array;
  *array.value_ = Value::array();
  return array;
}

void Json::Set(std::string_view key, const Json& value) {
  (*value_)[std::string(key)] = *value.value_;
}

void Json::Append(const Json& value) { value_->push_back(*value.value_); }

std::string Json::ToString() const {
  return value_->dump(-1, ' ', /*ensure_ascii=*/true, Value::error_handler_t::replace);
}

void Print(const Json& json) { Write(json.ToString() + '\n'); }

}  // namespace twite::cli
