#include "runtime/saved_state.h"

#include <algorithm>
#include <string_view>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "tflite/little_endian.h"
#include "tflite/printable.h"

namespace twite::runtime {
namespace {

using Bytes = std::span<const std::byte>;

constexpr std::string_view kTag = "Twite state 1";

uint64_t Checksum(Bytes bytes) { return DigestOf(bytes).low; }

Bytes AsBytes(std::string_view text) { return std::as_bytes(std::span(text)); }

void AppendWord(std::vector<std::byte>& blob, uint64_t word) {
  blob.resize(blob.size() + sizeof(word));
  tflite::Store(blob.data() + blob.size() - sizeof(word), word);
}

void AppendField(std::vector<std::byte>& blob, Bytes field) {
  AppendWord(blob, field.size());
  blob.insert(blob.end(), field.begin(), field.end());
}

[[noreturn]] void Damaged() {
  Fail(StatusCode::kInvalidArgument, "the saved state is damaged, or did not come from SaveState");
}

uint64_t TakeWord(Bytes& rest) {
  if (rest.size() < sizeof(uint64_t)) Damaged();
  const auto word = tflite::Load<uint64_t>(rest.data());
  rest = rest.subspan(sizeof(word));
  return word;
}

Bytes TakeField(Bytes& rest) {
  const uint64_t size = TakeWord(rest);
  if (size > rest.size()) Damaged();
  const Bytes field = rest.first(size);
  rest = rest.subspan(size);
  return field;
}

}  // namespace

std::vector<std::byte> SaveState(std::span<const TensorView> state) {
  std::vector<std::byte> blob;
  AppendField(blob, AsBytes(kTag));
  AppendWord(blob, state.size());
  for (const TensorView& tensor : state) {
    AppendField(blob, AsBytes(tensor.info->name));
    AppendField(blob, AsBytes(ToString(*tensor.info)));
    AppendField(blob, tensor.bytes);
  }
  AppendWord(blob, Checksum(blob));
  return blob;
}

void RestoreState(std::span<const TensorView> state, Bytes saved) {
  if (saved.size() < sizeof(uint64_t)) Damaged();
  Bytes rest = saved.first(saved.size() - sizeof(uint64_t));
  Bytes trailer = saved.subspan(rest.size());
  if (TakeWord(trailer) != Checksum(rest) || AsText(TakeField(rest)) != kTag) Damaged();
  if (const uint64_t count = TakeWord(rest); count != state.size()) {
    Fail(StatusCode::kInvalidArgument, "the saved state has {} tensors, but this instance has {}",
         count, state.size());
  }
  std::vector<Bytes> contents;
  for (const TensorView& tensor : state) {
    const std::string_view name = AsText(TakeField(rest));
    const std::string_view type = AsText(TakeField(rest));
    if (name != tensor.info->name || type != ToString(*tensor.info)) {
      Fail(StatusCode::kInvalidArgument,
           "the saved state has \"{}\" as {}, where this instance has \"{}\" as {}",
           tflite::Printable(name), tflite::Printable(type), tflite::Printable(tensor.info->name),
           *tensor.info);
    }
    contents.push_back(TakeField(rest));
    if (contents.back().size() != tensor.bytes.size()) Damaged();
  }
  for (size_t i = 0; i < state.size(); ++i)
    std::copy_n(contents[i].data(), contents[i].size(), state[i].bytes.data());
}

}  // namespace twite::runtime
