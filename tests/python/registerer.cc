// A custom_op_registerer, as LiteRT's users write them. "Triple" multiplies floats by three.

#include "tensorflow/lite/mutable_op_resolver.h"

namespace {

TfLiteStatus Invoke(TfLiteContext* context, TfLiteNode* node) {
  const TfLiteTensor& input = context->tensors[node->inputs->data[0]];
  const TfLiteTensor& output = context->tensors[node->outputs->data[0]];
  for (size_t i = 0; i < input.bytes / sizeof(float); ++i) output.data.f[i] = 3 * input.data.f[i];
  return kTfLiteOk;
}

}  // namespace

extern "C" void RegisterTriple(tflite::MutableOpResolver* resolver) {
  TfLiteRegistration registration = {};
  registration.invoke = Invoke;
  resolver->AddCustom("Triple", &registration);
}
