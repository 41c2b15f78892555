// tflite::GetModel, which finds the compiled model that was made from the application's bytes.
#ifndef TWITE_TFLM_MODEL_H_
#define TWITE_TFLM_MODEL_H_

#include "../firmware/self_test.h"
#include "types.h"

namespace tflite {

// One compiled model. Only version() is for applications.
struct Model {
  struct Tensor {
    TfLiteType type;
    size_t bytes;
    TfLiteIntArray* dims;
    TfLiteQuantizationParams params;
    TfLiteAffineQuantization* affine;
  };

  const char* token;  // Stands in for the file, in an application that has dropped it.
  uint32_t file_bytes;
  const uint32_t* checksums;  // Of the file's first 16 bytes, its first 32, 64, ... and all of it.

  size_t instance_bytes;
  size_t scratch_bytes;
  size_t input_count;
  size_t output_count;
  const Tensor* tensors;  // The inputs, then the outputs.

  int32_t (*init)(void* instance, void* scratch, void* context);
  void* (*data)(void* instance, size_t tensor);
  int32_t (*invoke)(void* instance);
  void (*reset)(void* instance);

  uint32_t version() const { return TFLITE_SCHEMA_VERSION; }

  // The length of `bytes` is not known, so this stops soon after the first difference.
  bool WasMadeFrom(const uint8_t* bytes) const {
    for (size_t i = 0; bytes[i] == static_cast<uint8_t>(token[i]); ++i) {
      if (token[i] == 0) return true;
    }
    const uint32_t* expected = checksums;
    uint32_t checksum = twite::firmware::Checksum(nullptr, 0);
    for (uint32_t done = 0, end = 16; done < file_bytes; done = end, end *= 2) {
      if (end > file_bytes) end = file_bytes;
      checksum = twite::firmware::Checksum(bytes + done, end - done, checksum);
      if (checksum != *expected++) return false;
    }
    return true;
  }
};

// Each compiled model on the include path adds itself here. Bytes that none was made from give a
// model that AllocateTensors refuses.
static inline const Model* GetModel(const void* bytes) {
#include <twite_tflm_models.inc>
  static const Model kUnknown = {};
  return &kUnknown;
}

}  // namespace tflite

#endif
