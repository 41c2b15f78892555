// TFLite Micro's interpreter, as a thin layer over a compiled model.
#ifndef TWITE_TFLM_INTERPRETER_H_
#define TWITE_TFLM_INTERPRETER_H_

#include "allocator.h"
#include "model.h"
#include "resolver.h"

namespace tflite {

template <typename T>
T* GetTensorData(TfLiteTensor* tensor) {
  return tensor != nullptr ? static_cast<T*>(tensor->data.data) : nullptr;
}

template <typename T>
const T* GetTensorData(const TfLiteTensor* tensor) {
  return tensor != nullptr ? static_cast<const T*>(tensor->data.data) : nullptr;
}

// clang-format off
template <typename T> constexpr TfLiteType typeToTfLiteType() { return kTfLiteNoType; }
template <> constexpr TfLiteType typeToTfLiteType<bool>() { return kTfLiteBool; }
template <> constexpr TfLiteType typeToTfLiteType<int8_t>() { return kTfLiteInt8; }
template <> constexpr TfLiteType typeToTfLiteType<uint8_t>() { return kTfLiteUInt8; }
template <> constexpr TfLiteType typeToTfLiteType<int16_t>() { return kTfLiteInt16; }
template <> constexpr TfLiteType typeToTfLiteType<uint16_t>() { return kTfLiteUInt16; }
template <> constexpr TfLiteType typeToTfLiteType<int32_t>() { return kTfLiteInt32; }
template <> constexpr TfLiteType typeToTfLiteType<uint32_t>() { return kTfLiteUInt32; }
template <> constexpr TfLiteType typeToTfLiteType<int64_t>() { return kTfLiteInt64; }
template <> constexpr TfLiteType typeToTfLiteType<uint64_t>() { return kTfLiteUInt64; }
template <> constexpr TfLiteType typeToTfLiteType<float>() { return kTfLiteFloat32; }
template <> constexpr TfLiteType typeToTfLiteType<double>() { return kTfLiteFloat64; }
// clang-format on

class MicroInterpreter {
 public:
  MicroInterpreter(const Model* model, const MicroOpResolver& /*resolver*/,
                   MicroAllocator* allocator, MicroResourceVariables* variables = nullptr,
                   MicroProfilerInterface* profiler = nullptr)
      : model_(model), allocator_(allocator), variables_(variables), profiler_(profiler) {}

  MicroInterpreter(const Model* model, const MicroOpResolver& resolver, uint8_t* arena, size_t size,
                   MicroResourceVariables* variables = nullptr,
                   MicroProfilerInterface* profiler = nullptr, bool /*preserve_tensors*/ = false)
      : MicroInterpreter(model, resolver, MicroAllocator::Create(arena, size), variables,
                         profiler) {}

  // The older form, with an error reporter. It is a template so that nullptr selects the one above.
  template <typename Reporter,
            typename = decltype(static_cast<ErrorReporter*>(static_cast<Reporter*>(nullptr)))>
  MicroInterpreter(const Model* model, const MicroOpResolver& resolver, uint8_t* arena, size_t size,
                   Reporter* /*reporter*/, MicroResourceVariables* variables = nullptr,
                   MicroProfilerInterface* profiler = nullptr)
      : MicroInterpreter(model, resolver, arena, size, variables, profiler) {}

  TfLiteStatus initialization_status() const { return is_compiled() ? kTfLiteOk : kTfLiteError; }

  TfLiteStatus AllocateTensors() {
    if (tensors_ != nullptr) return kTfLiteOk;
    if (!is_compiled()) {
      MicroPrintf("No compiled model was made from these bytes; run twite compile again");
      return kTfLiteError;
    }
    const size_t count = inputs_size() + outputs_size();
    const size_t persistent = model_->instance_bytes + count * sizeof(TfLiteTensor);
    void* scratch = allocator_ ? allocator_->ShareScratch(model_->scratch_bytes) : nullptr;
    instance_ = scratch ? allocator_->AllocatePersistentBuffer(persistent) : nullptr;
    if (instance_ == nullptr) {
      MicroPrintf("The arena is too small; this model needs %lu bytes of it",
                  static_cast<unsigned long>(model_->scratch_bytes + persistent +
                                             sizeof(MicroAllocator) + 16));
      return kTfLiteError;
    }
    if (const int32_t failed_layer = model_->init(instance_, scratch, context_)) {
      MicroPrintf("The kernel of layer %ld is missing, or failed to prepare",
                  static_cast<long>(failed_layer));
      return kTfLiteError;
    }
    tensors_ = static_cast<TfLiteTensor*>(
        static_cast<void*>(static_cast<uint8_t*>(instance_) + model_->instance_bytes));
    for (size_t i = 0; i < count; ++i) {
      const Model::Tensor& tensor = model_->tensors[i];
      tensors_[i] = {
          {tensor.affine ? kTfLiteAffineQuantization : kTfLiteNoQuantization, tensor.affine},
          tensor.params,
          {model_->data(instance_, i)},
          tensor.dims,
          tensor.bytes,
          tensor.type,
          kTfLiteArenaRw,
          false};
    }
    return kTfLiteOk;
  }

  TfLiteStatus Invoke() {
    TF_LITE_ENSURE_STATUS(AllocateTensors());
    if (variables_ != nullptr && variables_->resets() != resets_seen_) {
      resets_seen_ = variables_->resets();
      Reset();
    }
    const uint32_t event = profiler_ ? profiler_->BeginEvent("Invoke") : 0;
    const int32_t failed_layer = model_->invoke(instance_);
    if (profiler_ != nullptr) profiler_->EndEvent(event);
    if (failed_layer == 0) return kTfLiteOk;
    MicroPrintf("Layer %ld failed", static_cast<long>(failed_layer));
    return kTfLiteError;
  }

  TfLiteStatus Reset() {
    if (tensors_ != nullptr) model_->reset(instance_);
    return kTfLiteOk;
  }
  TfLiteStatus ResetVariableTensors() { return Reset(); }

  size_t inputs_size() const { return model_ ? model_->input_count : 0; }
  size_t outputs_size() const { return model_ ? model_->output_count : 0; }

  // Null before AllocateTensors, or for a bad index.
  TfLiteTensor* input(size_t index) {
    return tensors_ && index < inputs_size() ? &tensors_[index] : nullptr;
  }
  TfLiteTensor* output(size_t index) {
    return tensors_ && index < outputs_size() ? &tensors_[inputs_size() + index] : nullptr;
  }
  TfLiteTensor* input_tensor(size_t index) { return input(index); }
  TfLiteTensor* output_tensor(size_t index) { return output(index); }

  template <typename T>
  T* typed_input_tensor(int index) {
    return DataIfTyped<T>(input(static_cast<size_t>(index)));
  }
  template <typename T>
  T* typed_output_tensor(int index) {
    return DataIfTyped<T>(output(static_cast<size_t>(index)));
  }

  size_t arena_used_bytes() const { return allocator_ ? allocator_->used_bytes() : 0; }
  const MicroAllocator& GetMicroAllocator() const { return *allocator_; }

  // For kernels written with Twite's kit. Once, before AllocateTensors.
  TfLiteStatus SetMicroExternalContext(void* context) {
    if (context == nullptr || context_ != nullptr || tensors_ != nullptr) return kTfLiteError;
    context_ = context;
    return kTfLiteOk;
  }

  TfLiteStatus SetAlternateProfiler(MicroProfilerInterface* profiler) {
    profiler_ = profiler;
    return kTfLiteOk;
  }

 private:
  bool is_compiled() const { return model_ != nullptr && model_->invoke != nullptr; }

  template <typename T>
  static T* DataIfTyped(TfLiteTensor* tensor) {
    return tensor && tensor->type == typeToTfLiteType<T>() ? GetTensorData<T>(tensor) : nullptr;
  }

  const Model* model_;
  MicroAllocator* allocator_;
  MicroResourceVariables* variables_;
  MicroProfilerInterface* profiler_;
  void* context_ = nullptr;
  void* instance_ = nullptr;
  TfLiteTensor* tensors_ = nullptr;
  uint32_t resets_seen_ = 0;
};

using RecordingMicroInterpreter = MicroInterpreter;

}  // namespace tflite

#endif
