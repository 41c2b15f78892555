// One entry point of a model, with its inputs and outputs by name.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tensorflow/lite/c/twite_extensions.h"

namespace tflite {

// Belongs to its Interpreter. The functions are those of the C API's runner.
class SignatureRunner {
 public:
  SignatureRunner(const SignatureRunner&) = delete;
  SignatureRunner& operator=(const SignatureRunner&) = delete;
  ~SignatureRunner() { TfLiteSignatureRunnerDelete(runner_); }

  const std::string& signature_key() const { return key_; }
  size_t input_size() const { return input_names_.size(); }
  size_t output_size() const { return output_names_.size(); }
  // Sorted.
  const std::vector<const char*>& input_names() const { return input_names_; }
  const std::vector<const char*>& output_names() const { return output_names_; }

  TfLiteTensor* input_tensor(const char* name) {
    return TfLiteSignatureRunnerGetInputTensor(runner_, name);
  }
  const TfLiteTensor* output_tensor(const char* name) const {
    return TfLiteSignatureRunnerGetOutputTensor(runner_, name);
  }

  TfLiteStatus ResizeInputTensor(const char* name, const std::vector<int>& dims) {
    return Resize(Index(input_tensor(name)), dims, false);
  }
  TfLiteStatus ResizeInputTensorStrict(const char* name, const std::vector<int>& dims) {
    return Resize(Index(input_tensor(name)), dims, true);
  }
  TfLiteStatus AllocateTensors() { return TfLiteSignatureRunnerAllocateTensors(runner_); }
  TfLiteStatus Invoke() { return TfLiteSignatureRunnerInvoke(runner_); }
  TfLiteStatus Cancel() { return TfLiteSignatureRunnerCancel(runner_); }

  TfLiteStatus SetCustomAllocationForInputTensor(const char* name,
                                                 const TfLiteCustomAllocation& allocation,
                                                 int64_t flags = kTfLiteCustomAllocationFlagsNone) {
    return TfLiteTwiteSignatureRunnerSetCustomAllocation(runner_, Index(input_tensor(name)),
                                                         &allocation, flags);
  }
  TfLiteStatus SetCustomAllocationForOutputTensor(
      const char* name, const TfLiteCustomAllocation& allocation,
      int64_t flags = kTfLiteCustomAllocationFlagsNone) {
    return TfLiteTwiteSignatureRunnerSetCustomAllocation(runner_, Index(output_tensor(name)),
                                                         &allocation, flags);
  }

 private:
  friend class Interpreter;

  SignatureRunner(TfLiteSignatureRunner* runner, std::string key)
      : runner_(runner), key_(std::move(key)) {
    for (size_t i = 0; i < TfLiteSignatureRunnerGetInputCount(runner); ++i) {
      input_names_.push_back(TfLiteSignatureRunnerGetInputName(runner, static_cast<int32_t>(i)));
    }
    for (size_t i = 0; i < TfLiteSignatureRunnerGetOutputCount(runner); ++i) {
      output_names_.push_back(TfLiteSignatureRunnerGetOutputName(runner, static_cast<int32_t>(i)));
    }
    for (const char* name : input_names_) inputs_[name] = Index(input_tensor(name));
    for (const char* name : output_names_) outputs_[name] = Index(output_tensor(name));
  }

  int Index(const TfLiteTensor* tensor) const {
    return TfLiteTwiteSignatureRunnerGetTensorIndex(runner_, tensor);
  }

  TfLiteStatus Resize(int tensor, const std::vector<int>& dims, bool strict) {
    return TfLiteTwiteSignatureRunnerResizeTensor(runner_, tensor, dims.data(),
                                                  static_cast<int32_t>(dims.size()), strict);
  }

  TfLiteSignatureRunner* runner_;
  std::string key_;
  std::vector<const char*> input_names_;
  std::vector<const char*> output_names_;
  std::map<std::string, uint32_t> inputs_;  // Tensor indices.
  std::map<std::string, uint32_t> outputs_;
};

}  // namespace tflite
