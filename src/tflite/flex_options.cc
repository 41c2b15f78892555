// The FlatBuffers library is not used here. Its FlexBuffer verifier, in Debian 12's version 2.0.8,
// accepts keys that run off the end and maps with more keys than values, and its readers need the
// library's object code.
#include "tflite/flex_options.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/text.h"

namespace twite::tflite {
namespace {

// The format's type numbers. Those that come in threes are for int, unsigned and float, in order.
constexpr int kNull = 0, kInt = 1, kUInt = 2, kFloat = 3, kString = 5, kIndirectInt = 6;
constexpr int kIndirectFloat = 8, kMap = 9, kVector = 10, kIntVector = 11, kFloatVector = 13;
constexpr int kIntPair = 16, kFloatQuad = 24, kBlob = 25, kBool = 26, kBoolVector = 36;

void RequireSound(bool sound) { Require(sound, "the options are not a sound FlexBuffer map"); }

// Positions that were moved before the start have wrapped around, and fail here too.
void CheckRange(std::span<const std::byte> bytes, size_t at, uint64_t count, size_t width) {
  RequireSound(at <= bytes.size() && count <= (bytes.size() - at) / width);
}

size_t CheckedWidth(uint64_t width) {
  RequireSound(std::has_single_bit(width) && width <= sizeof(uint64_t));
  return width;
}

uint64_t LoadUnsigned(std::span<const std::byte> bytes, size_t at, size_t width) {
  CheckRange(bytes, at, 1, width);
  uint64_t value = 0;
  std::memcpy(&value, &bytes[at], width);
  return value;
}

// Offsets point backwards.
size_t Follow(std::span<const std::byte> bytes, size_t at, size_t width) {
  const uint64_t offset = LoadUnsigned(bytes, at, width);
  RequireSound(offset <= at);
  return at - offset;
}

}  // namespace

// A slot that holds a number, or the offset of anything else.
class FlexOptions::Value {
 public:
  // `packed` holds the type and, in its low two bits, the width of what an offset leads to.
  Value(std::span<const std::byte> bytes, std::string_view key, size_t at, size_t width,
        uint64_t packed)
      : bytes_(bytes),
        key_(key),
        at_(at),
        width_(width),
        type_(static_cast<int>(packed >> 2)),
        target_width_(1 << (packed & 3)) {}

  static Value Root(std::span<const std::byte> bytes) {
    const size_t width = CheckedWidth(LoadUnsigned(bytes, bytes.size() - 1, 1));
    return {bytes, {}, bytes.size() - 2 - width, width, LoadUnsigned(bytes, bytes.size() - 2, 1)};
  }

  double Number() const {
    if (type_ >= kIndirectInt && type_ <= kIndirectFloat) {
      return Element(0, kInt + type_ - kIndirectInt).Number();
    }
    const uint64_t bits = LoadUnsigned(bytes_, at_, width_);
    const size_t unused = 64 - 8 * width_;
    if (type_ == kInt) return static_cast<double>(static_cast<int64_t>(bits << unused) >> unused);
    if (type_ == kUInt || type_ == kBool) return static_cast<double>(bits);
    Expect(type_ == kFloat && width_ >= sizeof(float), "a number");
    return width_ == sizeof(float) ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                                   : std::bit_cast<double>(bits);
  }

  int32_t Int() const {
    const double number = Number();
    Require(number >= INT32_MIN && number <= INT32_MAX && number == std::trunc(number),
            "option \"{}\" is {}; it must be a 32-bit integer", key_, number);
    return static_cast<int32_t>(number);
  }

  std::string_view String() const {
    Expect(type_ == kString || type_ == kBlob, "a string");
    return AsText(bytes_).substr(Target(), Length(1));
  }

  template <typename Visit>
  void ForEachElement(const Visit& visit) const {
    const bool fixed = type_ >= kIntPair && type_ <= kFloatQuad;
    const bool typed = type_ >= kIntVector && type_ <= kFloatVector;
    Expect(fixed || typed || type_ == kBoolVector || type_ == kVector, "a list of numbers");
    const size_t count = fixed ? 2 + (type_ - kIntPair) / 3 : Length(target_width_);
    const int type = fixed   ? kInt + (type_ - kIntPair) % 3
                     : typed ? kInt + type_ - kIntVector
                             : kBool;
    for (size_t i = 0; i < count; ++i) {
      visit(type_ == kVector ? Untyped(bytes_, key_, Target(), target_width_, count, i)
                             : Element(i, type));
    }
  }

 private:
  friend class FlexOptions;

  // A map or untyped vector lists its elements' types after them.
  static Value Untyped(std::span<const std::byte> bytes, std::string_view key, size_t first,
                       size_t width, size_t count, size_t i) {
    return {bytes, key, first + i * width, width,
            LoadUnsigned(bytes, first + count * width + i, 1)};
  }

  void Expect(bool holds, std::string_view kind) const {
    Require(holds, "option \"{}\" must be {}", key_, kind);
  }

  size_t Target() const { return Follow(bytes_, at_, width_); }

  size_t Length(size_t element_size) const {
    const uint64_t length = LoadUnsigned(bytes_, Target() - target_width_, target_width_);
    CheckRange(bytes_, Target(), length, element_size);
    return length;
  }

  Value Element(size_t i, uint64_t type) const {
    return {bytes_, key_, Target() + i * target_width_, target_width_, type << 2};
  }

  std::span<const std::byte> bytes_;
  std::string_view key_;
  size_t at_;
  size_t width_;
  int type_;
  size_t target_width_;
};

FlexOptions::FlexOptions(std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  const Value root = Value::Root(bytes);
  RequireSound(root.type_ == kMap);
  *this = FlexOptions(root);
}

// Before a map's values come the offset of its keys, their width, and the count.
FlexOptions::FlexOptions(const Value& map)
    : bytes_(map.bytes_),
      values_(map.Target()),
      width_(map.target_width_),
      count_(map.Length(width_ + 1)),
      keys_(Follow(bytes_, values_ - 3 * width_, width_)),
      key_width_(CheckedWidth(LoadUnsigned(bytes_, values_ - 2 * width_, width_))) {}

std::optional<FlexOptions::Value> FlexOptions::Find(std::string_view key) const {
  for (size_t i = 0; i < count_; ++i) {
    const std::string_view rest =
        AsText(bytes_).substr(Follow(bytes_, keys_ + i * key_width_, key_width_));
    if (!rest.starts_with(key) || !rest.substr(key.size()).starts_with('\0')) continue;
    const Value value = Value::Untyped(bytes_, key, values_, width_, count_, i);
    if (value.type_ != kNull) return value;
  }
  return std::nullopt;
}

FlexOptions::Value FlexOptions::Get(std::string_view key) const {
  const std::optional<Value> value = Find(key);
  Require(value.has_value(), "option \"{}\" is missing", key);
  return *value;
}

std::string_view FlexOptions::StringAt(std::span<const std::byte> bytes, size_t position) {
  const Value list = Value::Root(bytes);
  const size_t width = list.target_width_;
  const size_t count = list.type_ == kVector ? list.Length(width + 1) : 0;
  Require(position < count, "the options must be a list of at least {} strings", position + 1);
  return Value::Untyped(bytes, "list entry", list.Target(), width, count, position).String();
}

bool FlexOptions::Has(std::string_view key) const { return Find(key).has_value(); }

int32_t FlexOptions::Int(std::string_view key, std::optional<int32_t> fallback) const {
  return fallback && !Has(key) ? *fallback : Get(key).Int();
}

float FlexOptions::Float(std::string_view key, std::optional<float> fallback) const {
  return fallback && !Has(key) ? *fallback : static_cast<float>(Get(key).Number());
}

bool FlexOptions::Bool(std::string_view key, std::optional<bool> fallback) const {
  return fallback && !Has(key) ? *fallback : Get(key).Number() != 0;
}

std::string_view FlexOptions::String(std::string_view key,
                                     std::optional<std::string_view> fallback) const {
  return fallback && !Has(key) ? *fallback : Get(key).String();
}

std::vector<int32_t> FlexOptions::Ints(std::string_view key) const {
  std::vector<int32_t> values;
  Get(key).ForEachElement([&](const Value& value) { values.push_back(value.Int()); });
  return values;
}

std::vector<float> FlexOptions::Floats(std::string_view key) const {
  std::vector<float> values;
  Get(key).ForEachElement(
      [&](const Value& value) { values.push_back(static_cast<float>(value.Number())); });
  return values;
}

size_t FlexOptions::Count(std::string_view key) const {
  size_t count = 0;
  Get(key).ForEachElement([&](const Value& /*value*/) { ++count; });
  return count;
}

FlexOptions FlexOptions::Map(std::string_view key) const {
  const Value value = Get(key);
  value.Expect(value.type_ == kMap, "a map");
  return FlexOptions(value);
}

}  // namespace twite::tflite
