// The C functions of an interpreter and of a signature runner.
#include <algorithm>

#include "base/limits.h"
#include "c_api/interpreter.h"
#include "tensorflow/lite/c/twite_extensions.h"
#include "tflite/printable.h"

namespace {

using twite::Fail;
using twite::Signature;
using twite::StatusCode;
using twite::c_api::Graph;
using twite::c_api::NotNull;

TfLiteInterpreter* Create(const TfLiteModel* model, const TfLiteInterpreterOptions* options,
                          bool only_selected) {
  const TfLiteInterpreterOptions defaults;
  if (options == nullptr) options = &defaults;
  return options->reporter.Make([&] {
    return new TfLiteInterpreter(NotNull(model, "the model")->model, *options, only_selected);
  });
}

template <typename T>
const T& At(const std::vector<T>& list, std::string_view role, int position) {
  if (position < 0 || position >= std::ssize(list)) {
    Fail(StatusCode::kInvalidArgument, "there is no {} {}; the model has {}", role, position,
         list.size());
  }
  return list[position];
}

TfLiteTensor* TensorAt(const TfLiteInterpreter* interpreter, const std::vector<int>& list,
                       std::string_view role, int position) {
  return interpreter->reporter().Make(
      [&] { return &interpreter->main().Tensor(At(list, role, position)); });
}

int IndexAt(const std::vector<int>& list, int position) {
  return position >= 0 && position < std::ssize(list) ? list[position] : -1;
}

std::span<const int> Dims(const int* dims, int32_t count) {
  if (count < 0 || count > twite::kMaxRank) {
    Fail(StatusCode::kInvalidArgument, "a shape has 0 to {} dimensions, not {}", twite::kMaxRank,
         count);
  }
  return {count == 0 ? dims : NotNull(dims, "the shape"), static_cast<size_t>(count)};
}

int Find(const std::vector<Signature::Port>& ports, std::string_view role, const char* name) {
  const auto found =
      std::ranges::find(ports, std::string_view(NotNull(name, "the name")), &Signature::Port::name);
  if (found != ports.end()) return found->tensor;
  Fail(StatusCode::kInvalidArgument, "there is no {} \"{}\"; the signature has {}", role, name,
       twite::tflite::QuotedNames(ports, &Signature::Port::name));
}

TfLiteStatus SetCustomAllocation(Graph& graph, int tensor, const TfLiteCustomAllocation* allocation,
                                 int64_t flags) {
  return graph.reporter().Try([&] {
    const auto address = reinterpret_cast<uintptr_t>(
        NotNull(NotNull(allocation, "the allocation")->data, "its data"));
    if ((flags & kTfLiteCustomAllocationFlagsSkipAlignCheck) == 0 &&
        address % twite::kAlignment != 0) {
      Fail(StatusCode::kInvalidArgument,
           "a custom allocation must be aligned to {} bytes, unless "
           "kTfLiteCustomAllocationFlagsSkipAlignCheck is given",
           twite::kAlignment);
    }
    graph.SetCustomAllocation(tensor, *allocation);
  });
}

}  // namespace

TfLiteInterpreter* TfLiteInterpreterCreate(const TfLiteModel* model,
                                           const TfLiteInterpreterOptions* optional_options) {
  return Create(model, optional_options, /*only_selected=*/false);
}

TfLiteInterpreter* TfLiteInterpreterCreateWithSelectedOps(const TfLiteModel* model,
                                                          const TfLiteInterpreterOptions* options) {
  return Create(model, options, /*only_selected=*/true);
}

void TfLiteInterpreterDelete(TfLiteInterpreter* interpreter) { delete interpreter; }

TfLiteStatus TfLiteInterpreterAllocateTensors(TfLiteInterpreter* interpreter) {
  return interpreter->Allocate(interpreter->main());
}

TfLiteStatus TfLiteInterpreterInvoke(TfLiteInterpreter* interpreter) {
  return interpreter->Invoke(interpreter->main());
}

TfLiteStatus TfLiteInterpreterCancel(const TfLiteInterpreter* interpreter) {
  return interpreter->Cancel();
}

// Inputs, outputs and variables.

int32_t TfLiteInterpreterGetInputTensorCount(const TfLiteInterpreter* interpreter) {
  return static_cast<int32_t>(interpreter->main().file().inputs.size());
}

int32_t TfLiteInterpreterGetOutputTensorCount(const TfLiteInterpreter* interpreter) {
  return static_cast<int32_t>(interpreter->main().file().outputs.size());
}

int32_t TfLiteInterpreterGetVariableTensorCount(const TfLiteInterpreter* interpreter) {
  return static_cast<int32_t>(interpreter->main().variables().size());
}

const int* TfLiteInterpreterInputTensorIndices(const TfLiteInterpreter* interpreter) {
  return interpreter->main().file().inputs.data();
}

const int* TfLiteInterpreterOutputTensorIndices(const TfLiteInterpreter* interpreter) {
  return interpreter->main().file().outputs.data();
}

int32_t TfLiteInterpreterGetInputTensorIndex(const TfLiteInterpreter* interpreter,
                                             int32_t input_index) {
  return IndexAt(interpreter->main().file().inputs, input_index);
}

int32_t TfLiteInterpreterGetOutputTensorIndex(const TfLiteInterpreter* interpreter,
                                              int32_t output_index) {
  return IndexAt(interpreter->main().file().outputs, output_index);
}

TfLiteTensor* TfLiteInterpreterGetInputTensor(const TfLiteInterpreter* interpreter,
                                              int32_t input_index) {
  return TensorAt(interpreter, interpreter->main().file().inputs, "input", input_index);
}

const TfLiteTensor* TfLiteInterpreterGetOutputTensor(const TfLiteInterpreter* interpreter,
                                                     int32_t output_index) {
  return TensorAt(interpreter, interpreter->main().file().outputs, "output", output_index);
}

TfLiteTensor* TfLiteInterpreterGetVariableTensor(const TfLiteInterpreter* interpreter,
                                                 int32_t variable_index) {
  return TensorAt(interpreter, interpreter->main().variables(), "variable", variable_index);
}

// Walking upward until this gives null is how C counts tensors, so that is not reported.
TfLiteTensor* TfLiteInterpreterGetTensor(const TfLiteInterpreter* interpreter, int index) {
  if (index < 0 || index >= std::ssize(interpreter->main().tensors())) return nullptr;
  return interpreter->reporter().Make([&] { return &interpreter->main().Tensor(index); });
}

TfLiteStatus TfLiteInterpreterResizeInputTensor(TfLiteInterpreter* interpreter, int32_t input_index,
                                                const int* input_dims, int32_t input_dims_size) {
  Graph& graph = interpreter->main();
  return graph.reporter().Try([&] {
    graph.Resize(At(graph.file().inputs, "input", input_index), Dims(input_dims, input_dims_size),
                 /*strict=*/false);
  });
}

TfLiteStatus TfLiteInterpreterResetVariableTensors(TfLiteInterpreter* interpreter) {
  return interpreter->reporter().Try([&] { interpreter->main().ResetState(); });
}

TfLiteStatus TfLiteInterpreterSetCustomAllocationForTensor(TfLiteInterpreter* interpreter,
                                                           int tensor_index,
                                                           const TfLiteCustomAllocation* allocation,
                                                           int64_t flags) {
  return SetCustomAllocation(interpreter->main(), tensor_index, allocation, flags);
}

// Delegates.

TfLiteStatus TfLiteInterpreterModifyGraphWithDelegate(const TfLiteInterpreter* interpreter,
                                                      TfLiteDelegate* delegate) {
  return const_cast<TfLiteInterpreter*>(interpreter)->Apply(delegate);
}

TfLiteStatus TfLiteInterpreterSetBufferHandle(TfLiteInterpreter* interpreter, TfLiteTensor* tensor,
                                              TfLiteBufferHandle buffer_handle,
                                              TfLiteOpaqueDelegate* delegate) {
  Graph& graph = interpreter->main();
  return graph.reporter().Try(
      [&] { graph.SetBufferHandle(graph.IndexOf(tensor), buffer_handle, delegate); });
}

TfLiteStatus TfLiteInterpreterGetBufferHandle(TfLiteInterpreter* interpreter, int tensor_index,
                                              TfLiteBufferHandle* buffer_handle,
                                              TfLiteOpaqueDelegate** delegate) {
  return interpreter->reporter().Try([&] {
    std::tie(*buffer_handle, *delegate) =
        twite::ValueOrThrow(interpreter->main().instance().host().GetBufferHandle(tensor_index));
  });
}

void TfLiteSetAllowBufferHandleOutput(const TfLiteInterpreter* interpreter, bool allow) {
  interpreter->reporter().Try(
      [&] { interpreter->main().instance().host().AllowBufferHandleOutput(allow); });
}

TfLiteStatus TfLiteInterpreterEnsureTensorDataIsReadable(TfLiteInterpreter* interpreter,
                                                         int tensor_index) {
  return interpreter->reporter().Try([&] { interpreter->main().EnsureReadable(tensor_index); });
}

// Signatures.

int32_t TfLiteInterpreterGetSignatureCount(const TfLiteInterpreter* interpreter) {
  return static_cast<int32_t>(interpreter->model().signatures().size());
}

const char* TfLiteInterpreterGetSignatureKey(const TfLiteInterpreter* interpreter,
                                             int32_t signature_index) {
  return interpreter->reporter().Make([&] {
    return At(interpreter->model().signatures(), "signature", signature_index).key.c_str();
  });
}

TfLiteSignatureRunner* TfLiteInterpreterGetSignatureRunner(const TfLiteInterpreter* interpreter,
                                                           const char* signature_key) {
  auto& owner = const_cast<TfLiteInterpreter&>(*interpreter);
  return owner.reporter().Make([&] {
    const Signature& signature = owner.FindSignature(signature_key);
    return new TfLiteSignatureRunner{owner, signature, owner.GraphOf(signature)};
  });
}

void TfLiteSignatureRunnerDelete(TfLiteSignatureRunner* runner) { delete runner; }

size_t TfLiteSignatureRunnerGetInputCount(const TfLiteSignatureRunner* runner) {
  return runner->signature.inputs.size();
}

size_t TfLiteSignatureRunnerGetOutputCount(const TfLiteSignatureRunner* runner) {
  return runner->signature.outputs.size();
}

const char* TfLiteSignatureRunnerGetInputName(const TfLiteSignatureRunner* runner,
                                              int32_t input_index) {
  return runner->graph.reporter().Make(
      [&] { return At(runner->signature.inputs, "input", input_index).name.c_str(); });
}

const char* TfLiteSignatureRunnerGetOutputName(const TfLiteSignatureRunner* runner,
                                               int32_t output_index) {
  return runner->graph.reporter().Make(
      [&] { return At(runner->signature.outputs, "output", output_index).name.c_str(); });
}

TfLiteTensor* TfLiteSignatureRunnerGetInputTensor(TfLiteSignatureRunner* runner,
                                                  const char* input_name) {
  return runner->graph.reporter().Make(
      [&] { return &runner->graph.Tensor(Find(runner->signature.inputs, "input", input_name)); });
}

const TfLiteTensor* TfLiteSignatureRunnerGetOutputTensor(const TfLiteSignatureRunner* runner,
                                                         const char* output_name) {
  return runner->graph.reporter().Make([&] {
    return &runner->graph.Tensor(Find(runner->signature.outputs, "output", output_name));
  });
}

TfLiteStatus TfLiteSignatureRunnerResizeInputTensor(TfLiteSignatureRunner* runner,
                                                    const char* input_name, const int* input_dims,
                                                    int32_t input_dims_size) {
  return runner->graph.reporter().Try([&] {
    runner->graph.Resize(Find(runner->signature.inputs, "input", input_name),
                         Dims(input_dims, input_dims_size), /*strict=*/true);
  });
}

TfLiteStatus TfLiteSignatureRunnerAllocateTensors(TfLiteSignatureRunner* runner) {
  return runner->interpreter.Allocate(runner->graph);
}

TfLiteStatus TfLiteSignatureRunnerInvoke(TfLiteSignatureRunner* runner) {
  return runner->interpreter.Invoke(runner->graph);
}

TfLiteStatus TfLiteSignatureRunnerCancel(TfLiteSignatureRunner* runner) {
  return runner->interpreter.Cancel();
}

// What the C++ headers need besides.

int TfLiteTwiteInterpreterGetTensorCount(const TfLiteInterpreter* interpreter) {
  return static_cast<int>(interpreter->main().tensors().size());
}

int TfLiteTwiteInterpreterGetNodeCount(const TfLiteInterpreter* interpreter) {
  return static_cast<int>(interpreter->main().file().operators.size());
}

TfLiteStatus TfLiteTwiteInterpreterGetNode(TfLiteInterpreter* interpreter, int index,
                                           TfLiteNode* node, TfLiteRegistration* registration) {
  return interpreter->reporter().Try(
      [&] { std::tie(*node, *registration) = interpreter->Node(index); });
}

TfLiteStatus TfLiteTwiteInterpreterSetNumThreads(TfLiteInterpreter* interpreter, int num_threads) {
  return interpreter->reporter().Try([&] { interpreter->SetThreads(num_threads); });
}

TfLiteStatus TfLiteTwiteInterpreterKeepAllTensors(TfLiteInterpreter* interpreter) {
  return interpreter->reporter().Try([&] { interpreter->main().KeepAll(); });
}

TfLiteStatus TfLiteTwiteInterpreterSetExternalContext(TfLiteInterpreter* interpreter,
                                                      TfLiteExternalContextType type,
                                                      TfLiteExternalContext* context) {
  return interpreter->reporter().Report(
      interpreter->main().instance().host().SetExternalContext(type, context));
}

int TfLiteTwiteSignatureRunnerGetTensorIndex(const TfLiteSignatureRunner* runner,
                                             const TfLiteTensor* tensor) {
  const twite::Result<int> index = twite::Catch([&] { return runner->graph.IndexOf(tensor); });
  return index.ok() ? *index : -1;
}

int TfLiteTwiteSignatureRunnerGetSubgraphIndex(const TfLiteSignatureRunner* runner) {
  return runner->signature.subgraph;
}

TfLiteStatus TfLiteTwiteSignatureRunnerResizeTensor(TfLiteSignatureRunner* runner, int tensor_index,
                                                    const int* dims, int32_t dims_size,
                                                    bool strict) {
  return runner->graph.reporter().Try(
      [&] { runner->graph.Resize(tensor_index, Dims(dims, dims_size), strict); });
}

TfLiteStatus TfLiteTwiteSignatureRunnerSetCustomAllocation(TfLiteSignatureRunner* runner,
                                                           int tensor_index,
                                                           const TfLiteCustomAllocation* allocation,
                                                           int64_t flags) {
  return SetCustomAllocation(runner->graph, tensor_index, allocation, flags);
}
