// The TfLiteOpaqueTensor functions of the C API.
#include <cstring>

#include "abi/tensors.h"
#include "backends/delegate/callbacks.h"
#include "base/error.h"
#include "tensorflow/lite/c/c_api_opaque.h"
#include "tflite/strings.h"

namespace {

using twite::delegate::Classic;

int32_t Extent(const TfLiteIntArray* dims, int32_t axis) {
  return dims != nullptr && axis >= 0 && axis < dims->size ? dims->data[axis] : -1;
}

TfLiteStatus Copy(void* to, const void* from, size_t given, const TfLiteTensor& tensor) {
  if (given != tensor.bytes || (given > 0 && (to == nullptr || from == nullptr))) {
    return kTfLiteError;
  }
  if (given > 0) std::memcpy(to, from, given);
  return kTfLiteOk;
}

// One of the words that a string tensor starts with, or -1 if it has no such word.
int32_t Word(const TfLiteTensor& tensor, size_t position) {
  int32_t word = -1;
  if (tensor.type == kTfLiteString && tensor.data.raw != nullptr &&
      position < tensor.bytes / sizeof(word)) {
    std::memcpy(&word, tensor.data.raw + position * sizeof(word), sizeof(word));
  }
  return word;
}

}  // namespace

TfLiteType TfLiteOpaqueTensorType(const TfLiteOpaqueTensor* tensor) {
  return Classic(tensor)->type;
}

const char* TfLiteOpaqueTensorName(const TfLiteOpaqueTensor* tensor) {
  return Classic(tensor)->name;
}

int32_t TfLiteOpaqueTensorNumDims(const TfLiteOpaqueTensor* tensor) {
  return Classic(tensor)->dims != nullptr ? Classic(tensor)->dims->size : -1;
}

int32_t TfLiteOpaqueTensorDim(const TfLiteOpaqueTensor* tensor, int32_t dim_index) {
  return Extent(Classic(tensor)->dims, dim_index);
}

TfLiteStatus TfLiteOpaqueTensorGetNumDimsSignature(const TfLiteOpaqueTensor* tensor,
                                                   int32_t* num_dims) {
  const TfLiteIntArray* signature = Classic(tensor)->dims_signature;
  *num_dims = signature != nullptr ? signature->size : -1;
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueTensorGetDimSignature(const TfLiteOpaqueTensor* tensor, int32_t dim_index,
                                               int32_t* dim_length) {
  const TfLiteIntArray* signature = TfLiteTensorGetDimsSignature(Classic(tensor));
  if (signature == nullptr || dim_index < 0 || dim_index >= signature->size) return kTfLiteError;
  *dim_length = signature->data[dim_index];
  return kTfLiteOk;
}

int TfLiteOpaqueTensorIsVariable(const TfLiteOpaqueTensor* tensor) {
  return Classic(tensor)->is_variable ? 1 : 0;
}

size_t TfLiteOpaqueTensorByteSize(const TfLiteOpaqueTensor* tensor) {
  return Classic(tensor)->bytes;
}

void* TfLiteOpaqueTensorData(const TfLiteOpaqueTensor* tensor) {
  return tensor != nullptr ? Classic(tensor)->data.data : nullptr;
}

TfLiteQuantization TfLiteOpaqueTensorGetQuantization(const TfLiteOpaqueTensor* tensor) {
  return Classic(tensor)->quantization;
}

TfLiteQuantizationParams TfLiteOpaqueTensorGetQuantizationParams(const TfLiteOpaqueTensor* tensor) {
  return Classic(tensor)->params;
}

TfLiteStatus TfLiteOpaqueTensorCopyFromBuffer(TfLiteOpaqueTensor* tensor, const void* input_data,
                                              size_t input_data_size) {
  if (Classic(tensor)->allocation_type == kTfLiteMmapRo) return kTfLiteError;
  return Copy(Classic(tensor)->data.data, input_data, input_data_size, *Classic(tensor));
}

TfLiteStatus TfLiteOpaqueTensorCopyToBuffer(const TfLiteOpaqueTensor* tensor, void* output_data,
                                            size_t output_data_size) {
  return Copy(output_data, Classic(tensor)->data.data, output_data_size, *Classic(tensor));
}

TfLiteAllocationType TfLiteOpaqueTensorGetAllocationType(const TfLiteOpaqueTensor* tensor) {
  return Classic(tensor)->allocation_type;
}

TfLiteAllocationStrategy TfLiteOpaqueTensorGetAllocationStrategy(const TfLiteOpaqueTensor* tensor) {
  return TfLiteTensorGetAllocationStrategy(Classic(tensor));
}

TfLiteRunStability TfLiteOpaqueTensorGetBufferAddressStability(const TfLiteOpaqueTensor* tensor) {
  return TfLiteTensorGetBufferAddressStability(Classic(tensor));
}

TfLiteRunStability TfLiteOpaqueTensorGetDataStability(const TfLiteOpaqueTensor* tensor) {
  return TfLiteTensorGetDataStability(Classic(tensor));
}

TfLiteRunStep TfLiteOpaqueTensorGetDataKnownStep(const TfLiteOpaqueTensor* tensor) {
  return TfLiteTensorGetDataKnownStep(Classic(tensor));
}

TfLiteRunStep TfLiteOpaqueTensorGetShapeKnownStep(const TfLiteOpaqueTensor* tensor) {
  return TfLiteTensorGetShapeKnownStep(Classic(tensor));
}

void TfLiteOpaqueTensorSetAllocationTypeToDynamic(TfLiteOpaqueTensor* tensor) {
  if (Classic(tensor)->allocation_type == kTfLiteDynamic) return;
  TfLiteTensorDataFree(Classic(tensor));
  Classic(tensor)->allocation_type = kTfLiteDynamic;
}

void TfLiteOpaqueTensorSetNonCpuAllocation(TfLiteOpaqueTensor* tensor) {
  Classic(tensor)->allocation_type = kTfLiteNonCpu;
}

int TfLiteOpaqueTensorGetStringCount(const TfLiteOpaqueTensor* tensor) {
  return std::max(Word(*Classic(tensor), 0), 0);
}

TfLiteStatus TfLiteOpaqueTensorGetString(const TfLiteOpaqueTensor* tensor, int index,
                                         const char** str, int* len) {
  if (index < 0 || index >= TfLiteOpaqueTensorGetStringCount(tensor)) return kTfLiteError;
  const TfLiteTensor& strings = *Classic(tensor);
  const int32_t begin = Word(strings, size_t{1} + index);
  const int32_t end = Word(strings, size_t{2} + index);
  if (begin < 0 || end < begin || static_cast<size_t>(end) > strings.bytes) return kTfLiteError;
  *str = strings.data.raw + begin;
  *len = end - begin;
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueTensorWriteString(TfLiteOpaqueTensor* tensor, const char* str, int len) {
  return TfLiteOpaqueTensorWriteStrings(tensor, &str, 1, &len);
}

// The tensor becomes a vector.
TfLiteStatus TfLiteOpaqueTensorWriteStrings(TfLiteOpaqueTensor* tensor,
                                            const char* const* str_array, int str_array_len,
                                            const int* str_n_len) {
  const twite::Status status = twite::Catch([&] {
    twite::Require(str_array_len >= 0, "the count is negative");
    std::vector<std::string_view> texts;
    for (int i = 0; i < str_array_len; ++i) {
      twite::Require(str_n_len[i] >= 0, "a length is negative");
      texts.emplace_back(str_array[i], str_n_len[i]);
    }
    const twite::SharedBytes encoded = twite::tflite::EncodeStrings(texts);
    TfLiteOpaqueTensorSetAllocationTypeToDynamic(tensor);
    twite::abi::SetData(*Classic(tensor), encoded.span());
    twite::abi::SetDims(*Classic(tensor), std::span(&str_array_len, 1));
  });
  return status.ok() ? kTfLiteOk : kTfLiteError;
}
