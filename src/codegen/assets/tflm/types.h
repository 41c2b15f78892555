// TFLite Micro's C types, with the fields that applications read.
#ifndef TWITE_TFLM_TYPES_H_
#define TWITE_TFLM_TYPES_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TFLITE_SCHEMA_VERSION (3)

typedef enum TfLiteStatus { kTfLiteOk = 0, kTfLiteError = 1 } TfLiteStatus;

// clang-format off
#define TWITE_TFLM_TYPES(X) \
  X(NoType, NOTYPE) X(Float32, FLOAT32) X(Int32, INT32) X(UInt8, UINT8) X(Int64, INT64) \
  X(String, STRING) X(Bool, BOOL) X(Int16, INT16) X(Complex64, COMPLEX64) X(Int8, INT8) \
  X(Float16, FLOAT16) X(Float64, FLOAT64) X(Complex128, COMPLEX128) X(UInt64, UINT64) \
  X(Resource, RESOURCE) X(Variant, VARIANT) X(UInt32, UINT32) X(UInt16, UINT16) X(Int4, INT4) \
  X(BFloat16, BFLOAT16)
// clang-format on

#define TWITE_TFLM_ENUMERATOR(type, name) kTfLite##type,
typedef enum TfLiteType { TWITE_TFLM_TYPES(TWITE_TFLM_ENUMERATOR) } TfLiteType;

static inline const char* TfLiteTypeGetName(TfLiteType type) {
#define TWITE_TFLM_NAME(type, name) #name,
  static const char* const kNames[] = {TWITE_TFLM_TYPES(TWITE_TFLM_NAME)};
  return (size_t)type < sizeof(kNames) / sizeof(kNames[0]) ? kNames[type] : "Unknown type";
}

typedef struct TfLiteIntArray {
  int size;
  int data[16];
} TfLiteIntArray;

typedef struct TfLiteFloatArray {
  int size;
  float data[1];
} TfLiteFloatArray;

typedef struct TfLiteQuantizationParams {
  float scale;
  int32_t zero_point;
} TfLiteQuantizationParams;

typedef struct TfLiteAffineQuantization {
  TfLiteFloatArray* scale;
  TfLiteIntArray* zero_point;
  int32_t quantized_dimension;
} TfLiteAffineQuantization;

typedef enum TfLiteQuantizationType {
  kTfLiteNoQuantization,
  kTfLiteAffineQuantization
} TfLiteQuantizationType;

typedef struct TfLiteQuantization {
  TfLiteQuantizationType type;
  void* params;
} TfLiteQuantization;

typedef enum TfLiteAllocationType {
  kTfLiteMemNone,
  kTfLiteMmapRo,
  kTfLiteArenaRw,
  kTfLiteArenaRwPersistent
} TfLiteAllocationType;

typedef union TfLitePtrUnion {
  void* data;
  char* raw;
  const char* raw_const;
  bool* b;
  int8_t* int8;
  uint8_t* uint8;
  int16_t* i16;
  uint16_t* ui16;
  int32_t* i32;
  uint32_t* u32;
  int64_t* i64;
  uint64_t* u64;
  float* f;
  double* f64;
} TfLitePtrUnion;

typedef struct TfLiteTensor {
  TfLiteQuantization quantization;
  TfLiteQuantizationParams params;
  TfLitePtrUnion data;
  TfLiteIntArray* dims;
  size_t bytes;
  TfLiteType type;
  TfLiteAllocationType allocation_type;
  bool is_variable;
} TfLiteTensor;

#define TF_LITE_ENSURE_STATUS(call)                     \
  do {                                                  \
    const TfLiteStatus twite_status = (call);           \
    if (twite_status != kTfLiteOk) return twite_status; \
  } while (0)

#endif
