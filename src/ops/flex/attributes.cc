#include "ops/flex/attributes.h"

#include <cstring>
#include <utility>

#include "base/error.h"
#include "tflite/flex_options.h"

namespace twite::ops {
namespace {

// Field numbers: of NodeDef, of a map's entry, and of both AttrValue and its list.
constexpr uint64_t kAttributes = 5;
constexpr uint64_t kKey = 1, kValue = 2;
constexpr uint64_t kList = 1, kText = 2, kInteger = 3, kReal = 4, kFlag = 5;

void RequireSound(bool sound) { Require(sound, "the options hold a damaged TensorFlow node"); }

uint64_t TakeVarint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0;; shift += 7) {
    RequireSound(!bytes.empty() && shift < 64);
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
}

// The bytes of each occurrence of a field in a protocol buffer.
std::vector<std::string_view> Fields(std::string_view message, uint64_t number) {
  enum WireType { kVarint = 0, kFixed64 = 1, kCounted = 2, kFixed32 = 5 };
  std::vector<std::string_view> found;
  while (!message.empty()) {
    const uint64_t tag = TakeVarint(message);
    uint64_t size = (tag & 7) == kFixed64 ? 8 : 4;
    if ((tag & 7) == kVarint) {
      std::string_view rest = message;
      TakeVarint(rest);
      size = message.size() - rest.size();
    } else if ((tag & 7) == kCounted) {
      size = TakeVarint(message);
    } else {
      RequireSound((tag & 7) == kFixed64 || (tag & 7) == kFixed32);
    }
    RequireSound(size <= message.size());
    if (tag >> 3 == number) found.push_back(message.substr(0, size));
    message.remove_prefix(size);
  }
  return found;
}

std::string_view Field(std::string_view message, uint64_t number, std::string_view fallback = {}) {
  const std::vector<std::string_view> all = Fields(message, number);
  return all.empty() ? fallback : all.back();
}

int32_t TakeInteger(std::string_view& bytes, std::string_view name) {
  const auto value = static_cast<int64_t>(TakeVarint(bytes));
  Require(std::in_range<int32_t>(value), "attribute \"{}\" is {}; it must fit in 32 bits", name,
          value);
  return static_cast<int32_t>(value);
}

}  // namespace

FlexAttributes::FlexAttributes(const tflite::Operator& op) {
  if (!op.custom_options.empty())
    node_ = tflite::FlexOptions::StringAt(op.custom_options.span(), 1);
}

std::string_view FlexAttributes::Find(std::string_view name) const {
  for (const std::string_view entry : Fields(node_, kAttributes)) {
    if (Field(entry, kKey) == name) return Field(entry, kValue);
  }
  return {};
}

int32_t FlexAttributes::Int(std::string_view name, int32_t fallback) const {
  const std::string_view value = Find(name);
  std::string_view bytes = Field(value, kInteger, Field(value, kFlag));
  return bytes.empty() ? fallback : TakeInteger(bytes, name);
}

float FlexAttributes::Float(std::string_view name, float fallback) const {
  const std::string_view bytes = Field(Find(name), kReal);
  if (bytes.size() == sizeof(float)) std::memcpy(&fallback, bytes.data(), sizeof(float));
  return fallback;
}

std::string_view FlexAttributes::String(std::string_view name, std::string_view fallback) const {
  return Field(Find(name), kText, fallback);
}

std::vector<int32_t> FlexAttributes::Ints(std::string_view name) const {
  std::vector<int32_t> values;
  for (std::string_view packed : Fields(Field(Find(name), kList), kInteger)) {
    while (!packed.empty()) values.push_back(TakeInteger(packed, name));
  }
  return values;
}

}  // namespace twite::ops
