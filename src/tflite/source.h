// For the reader: a file whose container tables have been verified, and the ways to take data out.
//
// Tables may share a vector, so a small file could ask for endless copies of a long one. Every copy
// is therefore charged to a budget that is proportional to the file's size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "tflite/schema_generated.h"
#include "twite/limits.h"

namespace twite::tflite {

// The length of a vector that may be absent.
template <typename T>
int Count(const flatbuffers::Vector<T>* vector) {
  return vector ? static_cast<int>(vector->size()) : 0;
}

class Source {
 public:
  // Throws if `file` is not a sound .tflite container. External weights are sought in `folder`.
  Source(const SharedBytes& file, std::string folder, const Limits& limits);

  const Limits& limits() const { return limits_; }
  const SharedBytes& file() const { return file_; }
  const schema::Model& root() const { return *schema::GetModel(file_.data()); }

  // For the fields of options tables, which the schema does not describe.
  const flatbuffers::Verifier& verifier() const { return verifier_; }

  void Charge(size_t bytes);

  std::string Copy(const flatbuffers::String* text);

  template <typename T>
  std::vector<T> Copy(const flatbuffers::Vector<T>* vector) {
    if (Count(vector) == 0) return {};
    Charge(vector->size() * sizeof(T));
    std::vector<T> copy(vector->size());
    // Elements of 8 bytes need not be aligned.
    std::memcpy(copy.data(), vector->Data(), copy.size() * sizeof(T));
    return copy;
  }

  // Bytes that are either inline or, if `offset` is above 1, elsewhere in the file.
  SharedBytes Bytes(const flatbuffers::Vector<uint8_t>* data, uint64_t offset, uint64_t size) const;

  SharedBytes Buffer(uint32_t index) const;
  SharedBytes ExternalBuffer(uint32_t id);

 private:
  const SharedBytes& ExternalFile(uint32_t index);

  SharedBytes file_;
  std::string folder_;
  Limits limits_;
  uint64_t file_bytes_;  // With the external files so far.
  flatbuffers::Verifier verifier_;
  size_t budget_;
  std::map<uint32_t, const schema::ExternalBuffer*> external_buffers_;
  std::map<std::string, SharedBytes> external_files_;
};

}  // namespace twite::tflite
