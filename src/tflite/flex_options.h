// The options of a custom operator or a composite: a FlexBuffer map, read by key.
//
// Every access is bounds-checked, so the bytes need not be trusted or aligned. They are borrowed.
// A getter throws Error, naming the key, if the value is damaged or of the wrong kind, or if it is
// absent and there is no fallback.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace twite::tflite {

class FlexOptions {
 public:
  // No bytes are an empty map. Throws if there are some and they are not a map.
  explicit FlexOptions(std::span<const std::byte> bytes);

  // For options that are a list rather than a map, as those of Flex operators are.
  static std::string_view StringAt(std::span<const std::byte> bytes, size_t position);

  bool Has(std::string_view key) const;

  // Integers, floats and bools stand in for each other, but Int takes only whole numbers that fit.
  int32_t Int(std::string_view key, std::optional<int32_t> fallback = {}) const;
  float Float(std::string_view key, std::optional<float> fallback = {}) const;
  bool Bool(std::string_view key, std::optional<bool> fallback = {}) const;

  // A string or a blob.
  std::string_view String(std::string_view key,
                          std::optional<std::string_view> fallback = {}) const;

  std::vector<int32_t> Ints(std::string_view key) const;
  std::vector<float> Floats(std::string_view key) const;
  size_t Count(std::string_view key) const;  // Of a list's elements.
  FlexOptions Map(std::string_view key) const;

 private:
  class Value;

  explicit FlexOptions(const Value& map);
  std::optional<Value> Find(std::string_view key) const;
  Value Get(std::string_view key) const;

  std::span<const std::byte> bytes_;
  size_t values_ = 0;  // Where the map's values begin.
  size_t width_ = 0;   // Of each value, in bytes.
  size_t count_ = 0;
  size_t keys_ = 0;
  size_t key_width_ = 0;
};

}  // namespace twite::tflite
