// Runs a classifier through the TensorFlow Lite C API, and prints its best class. Nothing here is
// Twite's: the same source builds against LiteRT.
//
//   classify MODEL.tflite INPUT.bin
//
// INPUT.bin holds the bytes of the model's first input.
#include <stdio.h>
#include <stdlib.h>

#include "tensorflow/lite/c/c_api.h"

static int ReadInput(const char* path, TfLiteTensor* input) {
  FILE* file = fopen(path, "rb");
  if (file == NULL) {
    perror(path);
    return 0;
  }
  const size_t size = TfLiteTensorByteSize(input);
  const int exact = fread(TfLiteTensorData(input), 1, size, file) == size && fgetc(file) == EOF;
  fclose(file);
  if (!exact) fprintf(stderr, "%s must have %zu bytes\n", path, size);
  return exact;
}

static float Score(const TfLiteTensor* output, size_t index) {
  const void* data = TfLiteTensorData(output);
  if (TfLiteTensorType(output) == kTfLiteFloat32) return ((const float*)data)[index];
  const int code = TfLiteTensorType(output) == kTfLiteInt8 ? ((const int8_t*)data)[index]
                                                           : ((const uint8_t*)data)[index];
  const TfLiteQuantizationParams quantization = TfLiteTensorQuantizationParams(output);
  return quantization.scale * (float)(code - quantization.zero_point);
}

static int PrintBest(const TfLiteTensor* output) {
  const TfLiteType type = TfLiteTensorType(output);
  const size_t count = TfLiteTensorByteSize(output) / (type == kTfLiteFloat32 ? sizeof(float) : 1);
  if (count == 0 || (type != kTfLiteFloat32 && type != kTfLiteInt8 && type != kTfLiteUInt8)) {
    fprintf(stderr, "the first output must hold float32, int8 or uint8 scores\n");
    return 0;
  }
  size_t best = 0;
  for (size_t i = 1; i < count; ++i) {
    if (Score(output, i) > Score(output, best)) best = i;
  }
  printf("class %zu, score %.3f, by %s\n", best, Score(output, best), TfLiteVersion());
  return 1;
}

// The library prints the reason for each of its own failures.
static int Classify(TfLiteInterpreter* interpreter, const char* input_path) {
  if (TfLiteInterpreterAllocateTensors(interpreter) != kTfLiteOk) return 0;
  TfLiteTensor* input = TfLiteInterpreterGetInputTensor(interpreter, 0);
  const TfLiteTensor* output = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  return input != NULL && output != NULL && ReadInput(input_path, input) &&
         TfLiteInterpreterInvoke(interpreter) == kTfLiteOk && PrintBest(output);
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: classify MODEL.tflite INPUT.bin\n");
    return 2;
  }
  TfLiteModel* model = TfLiteModelCreateFromFile(argv[1]);
  if (model == NULL) return 1;
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, NULL);
  const int succeeded = interpreter != NULL && Classify(interpreter, argv[2]);
  TfLiteInterpreterDelete(interpreter);
  TfLiteModelDelete(model);
  return succeeded ? 0 : 1;
}
