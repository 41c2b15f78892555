#include "tflite/source.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/addresses.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "tflite/printable.h"

namespace twite::tflite {
namespace {

// Generous for files that share vectors to save space.
constexpr size_t kCopiesPerByte = 16;
constexpr size_t kSpareBudget = 1 << 20;

void CheckIdentity(const SharedBytes& file) {
  const std::string_view text = AsText(file.span());
  if (text.size() >= 8 && text.substr(4, 4) == schema::ModelIdentifier()) return;

  constexpr std::array<std::array<std::string_view, 2>, 7> kLookalikes = {{
      {"version https://git-lfs", "a Git LFS pointer; fetch the model with 'git lfs pull'"},
      {"<", "a web page; download the raw file instead"},
      {"PK\x03\x04", "a zip (.task, .keras, .pt); unpack the .tflite from it, or convert it"},
      {"\x1f\x8b", "a gzip archive; unpack it first"},
      {"\x89HDF", "a Keras HDF5 model; convert it to .tflite first"},
      {"GGUF", "a GGUF model"},
      {"\x08", "an ONNX or TensorFlow model; convert it to .tflite first"},
  }};
  for (const auto& [magic, what] : kLookalikes) {
    Require(!text.starts_with(magic), "not a .tflite model: it looks like {}", what);
  }
  Require(text.size() >= 8, "not a .tflite model: the file has only {} bytes", text.size());
  Invalid("not a .tflite model: bytes 4 to 7 are \"{}\", not \"TFL3\"",
          Printable(text.substr(4, 4)));
}

// FlatBuffers reads its scalars in place.
SharedBytes Aligned(const SharedBytes& file) {
  const bool aligned = IsAligned(file.data(), alignof(uint64_t));
  return aligned ? file : SharedBytes::Copy(file.span());
}

flatbuffers::Verifier MakeVerifier(const SharedBytes& file) {
  // In a larger file, the tables come first and point to the rest by offset.
  const size_t size = std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier::Options options;
  // Each table needs an offset that points to it, unless the tables above it are shared.
  options.max_tables = size / sizeof(flatbuffers::uoffset_t);
  return flatbuffers::Verifier(reinterpret_cast<const uint8_t*>(file.data()), size, options);
}

SharedBytes Range(const SharedBytes& file, uint64_t offset, uint64_t size) {
  Require(offset <= file.size() && size <= file.size() - offset,
          "its {} bytes at offset {} lie outside a file of {} bytes, which may be truncated", size,
          offset, file.size());
  return file.Part(file.span().subspan(offset, size));
}

// Follows links before deciding, so that a model cannot read files from outside its folder.
std::string PathWithin(const std::string& folder, const std::string& name) {
  namespace fs = std::filesystem;
  const auto require_inside = [&](const fs::path& relative) {
    Require(!relative.empty() && relative.is_relative() && *relative.begin() != ".." &&
                name.find('\0') == std::string::npos,
            "external weights \"{}\" must be a file within the model's folder", Printable(name));
  };
  require_inside(fs::path(name).lexically_normal());
  std::error_code error;
  const fs::path root = fs::canonical(folder, error);
  const fs::path path = error ? root : fs::canonical(root / name, error);
  if (error || !fs::is_regular_file(path, error)) {
    Fail(StatusCode::kIoError, "cannot find the external weights \"{}\" in '{}'", Printable(name),
         folder);
  }
  require_inside(path.lexically_relative(root));
  return path;
}

}  // namespace

Source::Source(const SharedBytes& file, std::string folder, const Limits& limits)
    : file_(Aligned(file)),
      folder_(std::move(folder)),
      limits_(limits),
      file_bytes_(file.size()),
      verifier_(MakeVerifier(file_)),
      budget_(file.size() * kCopiesPerByte + kSpareBudget) {
  CheckIdentity(file_);
  Require(schema::VerifyModelBuffer(verifier_),
          "the file is truncated or damaged: its tables do not fit its {} bytes", file_.size());
  for (int i = 0; i < Count(root().external_buffers()); ++i) {
    const schema::ExternalBuffer* buffer = root().external_buffers()->Get(i);
    Require(external_buffers_.emplace(buffer->id(), buffer).second,
            "two external buffers have the id {}", buffer->id());
  }
}

void Source::Charge(size_t bytes) {
  Require(bytes <= budget_, "the file's tables share data that expands to over {} times its size",
          kCopiesPerByte);
  budget_ -= bytes;
}

std::string Source::Copy(const flatbuffers::String* text) {
  if (!text) return {};
  Charge(text->size());
  return text->str();
}

SharedBytes Source::Bytes(const flatbuffers::Vector<uint8_t>* data, uint64_t offset,
                          uint64_t size) const {
  if (Count(data) > 0) return file_.Part(std::as_bytes(std::span(data->data(), data->size())));
  return offset > 1 ? Range(file_, offset, size) : SharedBytes();
}

SharedBytes Source::Buffer(uint32_t index) const {
  if (index == 0) return {};
  const uint32_t count = Count(root().buffers());
  Require(index < count, "uses buffer {}, but the model has {}", index, count);
  const schema::Buffer& buffer = *root().buffers()->Get(index);
  return Bytes(buffer.data(), buffer.offset(), buffer.size());
}

SharedBytes Source::ExternalBuffer(uint32_t id) {
  const auto found = external_buffers_.find(id);
  Require(found != external_buffers_.end(), "uses external buffer {}, which the model lacks", id);
  const schema::ExternalBuffer& buffer = *found->second;
  const std::string packing = Copy(buffer.packing());
  if (!packing.empty() && packing != "unpacked") {
    Unsupported("external weights are packed as \"{}\"; only plain ones can be read",
                Printable(packing));
  }
  return Range(ExternalFile(buffer.file()), buffer.offset(), buffer.size());
}

const SharedBytes& Source::ExternalFile(uint32_t index) {
  const uint32_t count = Count(root().external_files());
  Require(index < count, "uses external file {}, but the model names {}", index, count);
  const std::string name = Copy(root().external_files()->Get(index)->name());
  if (folder_.empty()) {
    Unsupported("its weights are in the file \"{}\", so the model must be loaded from a path",
                Printable(name));
  }
  const auto [entry, is_new] = external_files_.try_emplace(PathWithin(folder_, name));
  if (is_new) {
    entry->second = MapFile(entry->first);
    budget_ += entry->second.size();
    file_bytes_ += entry->second.size();
    CheckLimit("bytes with its external weights", file_bytes_, "file_bytes", limits_.file_bytes);
  }
  return entry->second;
}

}  // namespace twite::tflite
