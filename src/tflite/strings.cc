#include "tflite/strings.h"

#include <algorithm>
#include <cstdint>

#include "base/error.h"
#include "tflite/little_endian.h"

namespace twite::tflite {
namespace {

constexpr size_t kWord = sizeof(uint32_t);

size_t HeaderSize(size_t count) { return (count + 2) * kWord; }

}  // namespace

std::vector<std::string_view> DecodeStrings(std::span<const std::byte> bytes, StatusCode code) {
  if (bytes.size() < HeaderSize(0)) {
    Fail(code, "string data has {} bytes; even an empty list takes 8", bytes.size());
  }
  const size_t count = Load<uint32_t>(bytes.data());
  if (count > bytes.size() / kWord - 2) {
    Fail(code, "string data of {} bytes is too short for its {} strings", bytes.size(), count);
  }
  std::vector<std::string_view> strings(count);
  for (size_t i = 0; i < count; ++i) {
    const size_t begin = Load<uint32_t>(&bytes[(i + 1) * kWord]);
    const size_t end = Load<uint32_t>(&bytes[(i + 2) * kWord]);
    if (begin < HeaderSize(count) || end < begin || end > bytes.size()) {
      Fail(code, "string {} spans bytes {} to {}, but the text lies from {} to {}", i, begin, end,
           HeaderSize(count), bytes.size());
    }
    strings[i] = {reinterpret_cast<const char*>(bytes.data()) + begin, end - begin};
  }
  return strings;
}

SharedBytes EncodeStrings(std::span<const std::string_view> strings) {
  size_t size = HeaderSize(strings.size());
  for (const std::string_view text : strings) size += text.size();
  if (size > INT32_MAX) {
    Fail(StatusCode::kInvalidArgument, "strings take {} bytes; the limit is {}", size, INT32_MAX);
  }
  AlignedBytes bytes(size);
  auto* word = bytes.as<uint32_t>();
  *word++ = strings.size();
  size_t offset = HeaderSize(strings.size());
  for (const std::string_view text : strings) {
    *word++ = offset;
    std::ranges::copy(text, bytes.as<char>() + offset);
    offset += text.size();
  }
  *word = offset;
  return std::move(bytes).Freeze();
}

}  // namespace twite::tflite
