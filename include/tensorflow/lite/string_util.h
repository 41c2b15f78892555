// Reading and writing tensors of strings. Their data is an int32 count, count + 1 int32 offsets
// from the start, and then the strings' bytes.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "tensorflow/lite/c/common.h"

namespace tflite {

using std::string;

// Not terminated.
struct StringRef {
  const char* str;
  size_t len;
};

inline int GetStringCount(const void* data) {
  int32_t count = 0;
  if (data != nullptr) std::memcpy(&count, data, sizeof count);
  return count;
}

inline StringRef GetString(const void* data, int index) {
  const auto* start = static_cast<const char*>(data);
  int32_t ends[2];
  std::memcpy(ends, start + sizeof(int32_t) * (index + 1), sizeof ends);
  return {start + ends[0], static_cast<size_t>(ends[1] - ends[0])};
}

inline int GetStringCount(const TfLiteTensor* tensor) { return GetStringCount(tensor->data.data); }
inline StringRef GetString(const TfLiteTensor* tensor, int index) {
  return GetString(tensor->data.data, index);
}

// Gathers strings for a tensor.
class DynamicBuffer {
 public:
  // Fails if the tensor would pass 2 GB.
  TfLiteStatus AddString(const char* text, size_t length) {
    if (length > INT32_MAX || size() + sizeof(int32_t) + length > INT32_MAX) return kTfLiteError;
    text_.append(text, length);
    ends_.push_back(static_cast<int32_t>(text_.size()));
    return kTfLiteOk;
  }
  TfLiteStatus AddString(const StringRef& text) { return AddString(text.str, text.len); }

  void AddJoinedString(const std::vector<StringRef>& parts, StringRef separator) {
    std::string joined;
    for (const StringRef& part : parts) {
      if (&part != parts.data()) joined.append(separator.str, separator.len);
      joined.append(part.str, part.len);
    }
    AddString(joined.data(), joined.size());
  }
  void AddJoinedString(const std::vector<StringRef>& parts, char separator) {
    AddJoinedString(parts, {&separator, 1});
  }

  // Sets `*buffer` to a block from malloc, and returns its size, or -1.
  int WriteToBuffer(char** buffer) const {
    *buffer = static_cast<char*>(std::malloc(size()));
    if (*buffer == nullptr) return -1;
    const auto start = static_cast<int32_t>(size() - text_.size());
    std::vector<int32_t> header = {static_cast<int32_t>(ends_.size()), start};
    for (const int32_t end : ends_) header.push_back(start + end);
    std::memcpy(*buffer, header.data(), start);
    std::memcpy(*buffer + start, text_.data(), text_.size());
    return static_cast<int>(size());
  }

  // Takes over `new_shape`. Null keeps the tensor's shape.
  void WriteToTensor(TfLiteTensor* tensor, TfLiteIntArray* new_shape) const {
    if (new_shape != nullptr) {
      TfLiteIntArrayFree(tensor->dims);
      tensor->dims = new_shape;
    }
    TfLiteTensorDataFree(tensor);
    tensor->allocation_type = kTfLiteDynamic;
    tensor->bytes = WriteToBuffer(&tensor->data.raw) < 0 ? 0 : size();
  }

  void WriteToTensorAsVector(TfLiteTensor* tensor) const {
    TfLiteIntArray* shape = TfLiteIntArrayCreate(1);
    if (shape != nullptr) shape->data[0] = static_cast<int>(ends_.size());
    WriteToTensor(tensor, shape);
  }

 private:
  size_t size() const { return sizeof(int32_t) * (ends_.size() + 2) + text_.size(); }

  std::string text_;
  std::vector<int32_t> ends_;
};

}  // namespace tflite
