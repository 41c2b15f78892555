// What the classic test delegates share. Like a vendor's, they import no TfLite symbol.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "tensorflow/lite/c/common.h"

namespace test_delegates {

inline std::vector<int> List(const TfLiteIntArray* array) {
  return {array->data, array->data + array->size};
}

// From malloc, for the host or the caller to free.
inline TfLiteIntArray* NewArray(const std::vector<int>& values) {
  auto* array = static_cast<TfLiteIntArray*>(std::malloc(sizeof(int) * (1 + values.size())));
  array->size = static_cast<int>(values.size());
  std::copy(values.begin(), values.end(), array->data);
  return array;
}

// A plugin built before the struct grew leaves whatever was on its stack after `version`.
inline constexpr uint8_t kGarbage = 0xA5;

inline TfLiteStatus Replace(TfLiteContext* context, const TfLiteRegistration_V1& kernel,
                            const std::vector<int>& nodes, TfLiteDelegate* delegate,
                            uint8_t tail = 0) {
  TfLiteRegistration padded;
  std::memset(&padded, tail, sizeof(padded));
  std::memcpy(&padded, &kernel, sizeof(kernel));
  TfLiteIntArray* array = NewArray(nodes);
  const TfLiteStatus status =
      context->ReplaceNodeSubsetsWithDelegateKernels(context, padded, array, delegate);
  std::free(array);
  return status;
}

}  // namespace test_delegates
