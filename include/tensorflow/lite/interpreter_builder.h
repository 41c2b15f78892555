// Makes an Interpreter from a model and a set of kernels.
//
//   auto model = tflite::FlatBufferModel::BuildFromFile(path);
//   std::unique_ptr<tflite::Interpreter> interpreter;
//   tflite::InterpreterBuilder(*model, tflite::ops::builtin::BuiltinOpResolver())(&interpreter);
#pragma once

#include <memory>

#include "tensorflow/lite/interpreter.h"
#include "tensorflow/lite/model_builder.h"
#include "tensorflow/lite/mutable_op_resolver.h"

namespace tflite {

class InterpreterOptions {
 public:
  // Gives every inner tensor its value after a run, at the cost of all fusion.
  void SetPreserveAllTensors(bool value = true) { preserves_all_ = value; }
  bool GetPreserveAllTensors() const { return preserves_all_; }

  // Hints for LiteRT's memory planner, which Twite's does not need.
  void SetEnsureDynamicTensorsAreReleased(bool /*value*/ = true) {}
  void OptimizeMemoryForLargeTensors(int /*threshold*/ = 1 << 20) {}

 private:
  bool preserves_all_ = false;
};

class InterpreterBuilder {
 public:
  // Borrows the model and the resolver. The interpreter needs neither object.
  InterpreterBuilder(const FlatBufferModel& model, const OpResolver& resolver,
                     const InterpreterOptions* options = nullptr)
      : model_(model), preserves_all_(options != nullptr && options->GetPreserveAllTensors()) {
    TfLiteInterpreterOptionsSetErrorReporter(options_.get(), ErrorReporter::Callback,
                                             model.error_reporter());
    TfLiteInterpreterOptionsEnableCancellation(options_.get(), true);
    TfLiteInterpreterOptionsSetOpResolver(options_.get(), FindBuiltin, FindCustom,
                                          const_cast<OpResolver*>(&resolver));
  }

  TfLiteStatus SetNumThreads(int num_threads) {
    if (num_threads < -1) {
      model_.error_reporter()->Report("the thread count is %d; it must be at least -1",
                                      num_threads);
      return kTfLiteError;
    }
    TfLiteInterpreterOptionsSetNumThreads(options_.get(), num_threads);
    return kTfLiteOk;
  }

  void AddDelegate(TfLiteDelegate* delegate) {
    TfLiteInterpreterOptionsAddDelegate(options_.get(),
                                        reinterpret_cast<TfLiteOpaqueDelegate*>(delegate));
  }
  void AddDelegate(TfLiteOpaqueDelegateStruct* delegate) {
    AddDelegate(reinterpret_cast<TfLiteDelegate*>(delegate));
  }

  // Leaves `interpreter` null if it fails.
  TfLiteStatus operator()(std::unique_ptr<Interpreter>* interpreter) {
    interpreter->reset();
    TfLiteInterpreter* handle =
        TfLiteInterpreterCreateWithSelectedOps(model_.c_model(), options_.get());
    if (handle == nullptr) return kTfLiteError;
    std::unique_ptr<Interpreter> made(new Interpreter(handle, model_.error_reporter()));
    if (preserves_all_) TF_LITE_ENSURE_STATUS(TfLiteTwiteInterpreterKeepAllTensors(handle));
    *interpreter = std::move(made);
    return kTfLiteOk;
  }

  TfLiteStatus operator()(std::unique_ptr<Interpreter>* interpreter, int num_threads) {
    interpreter->reset();
    TF_LITE_ENSURE_STATUS(SetNumThreads(num_threads));
    return (*this)(interpreter);
  }

 private:
  static const TfLiteRegistration* FindBuiltin(void* resolver, TfLiteBuiltinOperator op,
                                               int version) {
    return static_cast<const OpResolver*>(resolver)->FindOp(static_cast<BuiltinOperator>(op),
                                                            version);
  }

  static const TfLiteRegistration* FindCustom(void* resolver, const char* name, int version) {
    return static_cast<const OpResolver*>(resolver)->FindOp(name, version);
  }

  const FlatBufferModel& model_;
  bool preserves_all_;
  std::unique_ptr<TfLiteInterpreterOptions, void (*)(TfLiteInterpreterOptions*)> options_{
      TfLiteInterpreterOptionsCreate(), TfLiteInterpreterOptionsDelete};
};

}  // namespace tflite
