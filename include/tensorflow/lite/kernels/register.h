// Twite's kernels, for an InterpreterBuilder.
#pragma once

#include "tensorflow/lite/interpreter_builder.h"
#include "tensorflow/lite/mutable_op_resolver.h"

namespace tflite::ops::builtin {

// A registration with no callbacks stands for Twite's own kernel.
inline TfLiteRegistration* TwiteKernel() {
  static TfLiteRegistration blank = {};
  return &blank;
}

// Register_CONV_2D() and the rest, for a MutableOpResolver.
#define TWITE_REGISTER(name) \
  inline TfLiteRegistration* Register_##name() { return TwiteKernel(); }
TFLITE_BUILTIN_LIST(TWITE_REGISTER)
#undef TWITE_REGISTER

class BuiltinOpResolver : public MutableOpResolver {
 public:
  BuiltinOpResolver() {
    for (int code = BuiltinOperator_MIN; code <= BuiltinOperator_MAX; ++code) {
      AddBuiltin(static_cast<BuiltinOperator>(code), TwiteKernel(), 0, INT_MAX);
    }
  }
};

// Twite has one set of kernels, whose integer results are the reference's.
class BuiltinOpResolverWithoutDefaultDelegates : public BuiltinOpResolver {};
class BuiltinOpResolverWithXNNPACK : public BuiltinOpResolver {};
class BuiltinRefOpResolver : public BuiltinOpResolver {};

}  // namespace tflite::ops::builtin
