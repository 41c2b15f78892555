// A loaded model, for an InterpreterBuilder.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "tensorflow/lite/c/twite_extensions.h"
#include "tensorflow/lite/core/api/error_reporter.h"

namespace tflite {

// The model's bytes.
class Allocation {
 public:
  explicit Allocation(const TfLiteModel* model) {
    base_ = TfLiteTwiteModelGetBytes(model, &bytes_);
  }

  const void* base() const { return base_; }
  size_t bytes() const { return bytes_; }
  bool valid() const { return true; }

 private:
  const void* base_;
  size_t bytes_;
};

// A check of the caller's own, made after Twite's.
class TfLiteVerifier {
 public:
  virtual ~TfLiteVerifier() = default;
  virtual bool Verify(const char* data, int length, ErrorReporter* reporter) = 0;
};

// Every way of building one verifies the model, and gives null if it is not sound. The bytes are
// not copied: they, and the reporter, must outlive the model's interpreters.
class FlatBufferModel {
 public:
  using Ptr = std::unique_ptr<FlatBufferModel>;

  static Ptr BuildFromFile(const char* filename, ErrorReporter* reporter = nullptr) {
    return VerifyAndBuildFromFile(filename, nullptr, reporter);
  }

  static Ptr BuildFromBuffer(const char* buffer, size_t size, ErrorReporter* reporter = nullptr) {
    return VerifyAndBuildFromBuffer(buffer, size, nullptr, reporter);
  }

  static Ptr VerifyAndBuildFromFile(const char* filename, TfLiteVerifier* verifier = nullptr,
                                    ErrorReporter* reporter = nullptr) {
    if (reporter == nullptr) reporter = DefaultErrorReporter();
    return Adopt(
        TfLiteModelCreateFromFileWithErrorReporter(filename, ErrorReporter::Callback, reporter),
        verifier, reporter);
  }

  static Ptr VerifyAndBuildFromBuffer(const char* buffer, size_t size,
                                      TfLiteVerifier* verifier = nullptr,
                                      ErrorReporter* reporter = nullptr) {
    if (reporter == nullptr) reporter = DefaultErrorReporter();
    return Adopt(
        TfLiteModelCreateWithErrorReporter(buffer, size, ErrorReporter::Callback, reporter),
        verifier, reporter);
  }

  FlatBufferModel(const FlatBufferModel&) = delete;
  FlatBufferModel& operator=(const FlatBufferModel&) = delete;
  ~FlatBufferModel() { TfLiteModelDelete(model_); }

  bool initialized() const { return true; }
  bool CheckModelIdentifier() const { return true; }
  ErrorReporter* error_reporter() const { return reporter_; }
  const Allocation* allocation() const { return &allocation_; }
  const TfLiteModel* c_model() const { return model_; }

  std::map<std::string, std::string> ReadAllMetadata() const {
    std::map<std::string, std::string> entries;
    const void* data = nullptr;
    size_t size = 0;
    for (int i = 0; const char* name = TfLiteTwiteModelGetMetadata(model_, i, &data, &size); ++i) {
      const auto* text = static_cast<const char*>(data);
      entries[name].assign(text, text + size);
    }
    return entries;
  }

  // The converter pads it with zeros.
  std::string GetMinimumRuntime() const {
    const std::string padded = ReadAllMetadata()["min_runtime_version"];
    return padded.substr(0, padded.find('\0'));
  }

 private:
  FlatBufferModel(TfLiteModel* model, ErrorReporter* reporter)
      : model_(model), reporter_(reporter), allocation_(model) {}

  static Ptr Adopt(TfLiteModel* handle, TfLiteVerifier* verifier, ErrorReporter* reporter) {
    if (handle == nullptr) return nullptr;
    Ptr model(new FlatBufferModel(handle, reporter));
    const Allocation& bytes = model->allocation_;
    if (verifier != nullptr && !verifier->Verify(static_cast<const char*>(bytes.base()),
                                                 static_cast<int>(bytes.bytes()), reporter))
      return nullptr;
    return model;
  }

  TfLiteModel* model_;
  ErrorReporter* reporter_;
  Allocation allocation_;
};

}  // namespace tflite
