#include "io/metadata.h"

#include <metadata_generated.h>
#include <stb_image.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"
#include "io/stored.h"
#include "tflite/zip.h"

namespace twite::io {
namespace {

constexpr size_t kMaxPackedFileBytes = size_t{16} << 20;
// Tables may share their children, so a small entry could otherwise describe a huge amount.
constexpr size_t kMaxTensors = 4096;
constexpr size_t kMaxChannels = 4;

std::vector<double> PerChannel(const flatbuffers::Vector<float>* values) {
  if (values == nullptr || values->size() > kMaxChannels) return {};
  return {values->begin(), values->end()};
}

TensorMetadata ReadTensor(const schema::Tensor& tensor) {
  TensorMetadata result = {.description = Text(tensor.description())};
  if (tensor.content() != nullptr && tensor.content()->kind_as_AudioContent() != nullptr) {
    result.sample_rate = static_cast<int>(tensor.content()->kind_as_AudioContent()->sample_rate());
  }
  for (const schema::Step* step : Elements(tensor.steps())) {
    if (const schema::Normalization* stored = step->kind_as_Normalization()) {
      result.normalization = {PerChannel(stored->mean()), PerChannel(stored->deviation())};
    }
  }
  // Any label files after the first are translations.
  for (const schema::PackedFile* file : Elements(tensor.files())) {
    if (file->role() == schema::FileRole_AxisLabels ||
        file->role() == schema::FileRole_ValueLabels) {
      result.label_file = Text(file->name());
      break;
    }
  }
  return result;
}

std::vector<TensorMetadata> ReadTensors(const Tables<schema::Tensor>* tensors) {
  std::vector<TensorMetadata> result;
  for (const schema::Tensor* tensor : Elements(tensors)) {
    if (result.size() < kMaxTensors) result.push_back(ReadTensor(*tensor));
  }
  return result;
}

std::string Inflate(std::string_view deflated) {
  const AlignedBytes buffer(kMaxPackedFileBytes);  // Only the pages that are written cost memory.
  const int size = stbi_zlib_decode_noheader_buffer(
      buffer.as<char>(), kMaxPackedFileBytes, deflated.data(), static_cast<int>(deflated.size()));
  Require(size >= 0, "it is damaged, or unpacks to more than {} bytes", kMaxPackedFileBytes);
  return {buffer.as<char>(), static_cast<size_t>(size)};
}

}  // namespace

Metadata ReadMetadata(const Model& model, int subgraph) {
  const std::optional<std::span<const std::byte>> entry = model.metadata("TFLITE_METADATA");
  if (!entry) return {};
  Require(entry->size() < FLATBUFFERS_MAX_BUFFER_SIZE, "the model's metadata is too large");
  const SharedBytes aligned = SharedBytes::Copy(*entry);
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(aligned.data()), aligned.size());
  Require(schema::VerifyModelBuffer(verifier), "the model's metadata is damaged");

  const schema::Model& stored = *schema::GetModel(aligned.data());
  Metadata metadata = {.name = Text(stored.name()),
                       .description = Text(stored.description()),
                       .version = Text(stored.version()),
                       .author = Text(stored.author()),
                       .license = Text(stored.license())};
  const std::vector<const schema::Subgraph*> subgraphs = Elements(stored.subgraphs());
  if (subgraph < std::ssize(subgraphs)) {
    metadata.inputs = ReadTensors(subgraphs[subgraph]->inputs());
    metadata.outputs = ReadTensors(subgraphs[subgraph]->outputs());
  }
  return metadata;
}

std::string ReadPackedFile(std::span<const std::byte> zip, const std::string& name) {
  for (const tflite::ZipEntry& entry : tflite::ZipEntries(zip)) {
    if (entry.name != name) continue;
    Require(entry.data.size() <= kMaxPackedFileBytes, "it has more than {} bytes",
            kMaxPackedFileBytes);
    std::string stored(AsText(entry.data));
    // The decoder reads a little ahead, and takes reaching the end as damage.
    return entry.compressed ? Inflate(stored.append(4, '\0')) : stored;
  }
  Invalid("it is not packed in the model");
}

}  // namespace twite::io
