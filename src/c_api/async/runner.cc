#include "c_api/async/signature.h"
#include "tensorflow/lite/async/c/async_signature_runner.h"

using twite::c_api::AsyncSignature;
using twite::c_api::NotNull;
using Kernel = TfLiteAsyncKernel;
using Runner = TfLiteAsyncSignatureRunner;

struct TfLiteAsyncSignatureRunner {
  AsyncSignature& signature;
};

namespace {

// Gives what `body` does, or else `failure`, having reported why.
template <typename T, typename Body>
T With(const Runner* runner, T failure, const Body& body) {
  if (runner != nullptr)
    runner->signature.reporter().Try([&] { failure = body(runner->signature); });
  return failure;
}

template <typename Body>
TfLiteStatus With(const Runner* runner, const Body& body) {
  return With(runner, kTfLiteError, body);
}

TfLiteStatus ListTypes(const Runner* runner, decltype(Kernel::supported_buffer_types) Kernel::*list,
                       TfLiteIoType io, const char* const** types, size_t* count) {
  return With(runner, [&](AsyncSignature& signature) {
    signature.interface().Side(io);
    signature.Call(list, io, NotNull(types, "the place for the types"),
                   NotNull(count, "the place for the count"));
    return kTfLiteOk;
  });
}

// Reports a name that is unknown, and gives -1.
int TensorNamed(const Runner* runner, TfLiteIoType io, const char* name) {
  return With(runner, -1, [&](AsyncSignature& signature) { return signature.Tensor(io, name); });
}

size_t CountOf(const Runner* runner, TfLiteIoType io) {
  return runner != nullptr ? runner->signature.interface().Side(io).named.size() : 0;
}

const char* NameOf(const Runner* runner, TfLiteIoType io, int32_t position) {
  if (position < 0 || static_cast<size_t>(position) >= CountOf(runner, io)) return nullptr;
  return runner->signature.interface().Side(io).named[position].name.c_str();
}

const TfLiteOpaqueTensor* TensorOf(const Runner* runner, TfLiteIoType io, const char* name) {
  const int tensor = TensorNamed(runner, io, name);
  return tensor >= 0 ? TfLiteAsyncSignatureRunnerGetTensor(runner, tensor) : nullptr;
}

}  // namespace

Runner* TfLiteInterpreterGetAsyncSignatureRunner(const TfLiteInterpreter* interpreter,
                                                 const char* key) {
  if (interpreter == nullptr) return nullptr;
  return interpreter->reporter().Make([&] {
    return new Runner{AsyncSignature::Of(const_cast<TfLiteInterpreter&>(*interpreter), key)};
  });
}

void TfLiteAsyncSignatureRunnerDelete(Runner* runner) { delete runner; }

TfLiteStatus TfLiteAsyncSignatureRunnerRegisterBuffer(Runner* runner, TfLiteIoType io,
                                                      const TfLiteBackendBuffer* buffer,
                                                      const TfLiteAttributeMap* attributes,
                                                      TfLiteBufferHandle* handle) {
  return With(runner, [&](AsyncSignature& signature) {
    NotNull(buffer, "the buffer");
    NotNull(attributes, "the attribute map");
    *NotNull(handle, "the place for the handle") = signature.NewHandle();
    return signature.Call(&Kernel::register_buffer, signature.context(), io, buffer, attributes,
                          *handle);
  });
}

TfLiteStatus TfLiteAsyncSignatureRunnerRegisterBufferSlice(Runner* runner, TfLiteBufferHandle pool,
                                                           const TfLiteAttributeMap* attributes,
                                                           TfLiteBufferHandle* handle) {
  return With(runner, [&](AsyncSignature& signature) {
    NotNull(attributes, "the attribute map");
    *NotNull(handle, "the place for the handle") = signature.NewHandle();
    return signature.Call(&Kernel::register_buffer_slice, signature.context(), pool, attributes,
                          *handle);
  });
}

TfLiteStatus TfLiteAsyncSignatureRunnerUnregisterBuffer(Runner* runner, TfLiteBufferHandle handle) {
  return With(runner, [&](AsyncSignature& signature) {
    return signature.Call(&Kernel::unregister_buffer, signature.context(), handle);
  });
}

TfLiteStatus TfLiteAsyncSignatureRunnerGetSupportedBufferTypes(const Runner* runner,
                                                               TfLiteIoType io,
                                                               const char* const** types,
                                                               size_t* count) {
  return ListTypes(runner, &Kernel::supported_buffer_types, io, types, count);
}

TfLiteStatus TfLiteAsyncSignatureRunnerGetSupportedSynchronizationTypes(const Runner* runner,
                                                                        TfLiteIoType io,
                                                                        const char* const** types,
                                                                        size_t* count) {
  return ListTypes(runner, &Kernel::supported_synchronizations, io, types, count);
}

bool TfLiteAsyncSignatureRunnerReconcileRestrictions(const Runner* runner, TfLiteIoType io,
                                                     const char* name,
                                                     const TfLiteAttributeMap* wanted,
                                                     TfLiteAttributeMap* merged,
                                                     TfLiteAttributeMap* conflict) {
  const int tensor = TensorNamed(runner, io, name);
  return tensor >= 0 && TfLiteAsyncSignatureRunnerReconcileRestrictionsByIndex(
                            runner, tensor, wanted, merged, conflict);
}

bool TfLiteAsyncSignatureRunnerReconcileRestrictionsByIndex(const Runner* runner, int tensor,
                                                            const TfLiteAttributeMap* wanted,
                                                            TfLiteAttributeMap* merged,
                                                            TfLiteAttributeMap* conflict) {
  return With(runner, false, [&](AsyncSignature& signature) {
    return signature.Call(&Kernel::reconcile_restrictions, signature.context(), signature.node(),
                          signature.Tensor(tensor), NotNull(wanted, "the attribute map"),
                          NotNull(merged, "the map for the result"), conflict);
  });
}

TfLiteStatus TfLiteAsyncSignatureRunnerSetAttributes(Runner* runner, TfLiteIoType io,
                                                     const char* name,
                                                     const TfLiteAttributeMap* attributes) {
  const int tensor = TensorNamed(runner, io, name);
  return tensor >= 0 ? TfLiteAsyncSignatureRunnerSetAttributesByIndex(runner, tensor, attributes)
                     : kTfLiteError;
}

TfLiteStatus TfLiteAsyncSignatureRunnerSetAttributesByIndex(Runner* runner, int tensor,
                                                            const TfLiteAttributeMap* attributes) {
  return With(runner, [&](AsyncSignature& signature) {
    return signature.Call(&Kernel::set_attributes, signature.context(), signature.node(),
                          signature.Tensor(tensor), NotNull(attributes, "the attribute map"));
  });
}

TfLiteStatus TfLiteAsyncSignatureRunnerPrepareBackends(Runner* runner) {
  return With(runner, [](AsyncSignature& signature) { return signature.Prepare(); });
}

TfLiteExecutionTask* TfLiteAsyncSignatureRunnerCreateTask(Runner* runner) {
  return With<TfLiteExecutionTask*>(
      runner, nullptr, [](AsyncSignature& signature) { return signature.CreateTask(); });
}

TfLiteStatus TfLiteAsyncSignatureRunnerInvokeAsync(Runner* runner, TfLiteExecutionTask* task) {
  return With(runner, [&](AsyncSignature& signature) { return signature.Invoke(task); });
}

TfLiteStatus TfLiteAsyncSignatureRunnerWait(Runner* runner, TfLiteExecutionTask* task) {
  return With(runner, [&](AsyncSignature& signature) { return signature.Wait(task); });
}

TfLiteStatus TfLiteAsyncSignatureRunnerFinish(Runner* runner, TfLiteExecutionTask* task) {
  return With(runner, [&](AsyncSignature& signature) { return signature.Finish(task); });
}

size_t TfLiteAsyncSignatureRunnerGetInputCount(const Runner* runner) {
  return CountOf(runner, kTfLiteIoTypeInput);
}

size_t TfLiteAsyncSignatureRunnerGetOutputCount(const Runner* runner) {
  return CountOf(runner, kTfLiteIoTypeOutput);
}

const char* TfLiteAsyncSignatureRunnerGetInputName(const Runner* runner, int32_t position) {
  return NameOf(runner, kTfLiteIoTypeInput, position);
}

const char* TfLiteAsyncSignatureRunnerGetOutputName(const Runner* runner, int32_t position) {
  return NameOf(runner, kTfLiteIoTypeOutput, position);
}

const TfLiteOpaqueTensor* TfLiteAsyncSignatureRunnerGetInputTensor(Runner* runner,
                                                                   const char* name) {
  return TensorOf(runner, kTfLiteIoTypeInput, name);
}

const TfLiteOpaqueTensor* TfLiteAsyncSignatureRunnerGetOutputTensor(const Runner* runner,
                                                                    const char* name) {
  return TensorOf(runner, kTfLiteIoTypeOutput, name);
}

const TfLiteOpaqueTensor* TfLiteAsyncSignatureRunnerGetTensor(const Runner* runner, int tensor) {
  return With<const TfLiteOpaqueTensor*>(runner, nullptr, [&](AsyncSignature& signature) {
    return reinterpret_cast<const TfLiteOpaqueTensor*>(&signature.graph().Tensor(tensor));
  });
}

const int* TfLiteAsyncSignatureRunnerInputTensorIndices(const Runner* runner) {
  return runner != nullptr ? runner->signature.interface().inputs.tensors.data() : nullptr;
}

const int* TfLiteAsyncSignatureRunnerOutputTensorIndices(const Runner* runner) {
  return runner != nullptr ? runner->signature.interface().outputs.tensors.data() : nullptr;
}
