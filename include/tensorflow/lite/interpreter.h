// The parts of LiteRT's tflite::Interpreter that applications use, as inline code over the C API,
// whose rules hold here too. It cannot build a graph node by node. Link with -ltensorflowlite_c.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "tensorflow/lite/c/twite_extensions.h"
#include "tensorflow/lite/core/api/error_reporter.h"
#include "tensorflow/lite/signature_runner.h"
#include "tensorflow/lite/type_to_tflitetype.h"

namespace tflite {

// Made by an InterpreterBuilder.
class Interpreter {
 public:
  using Ptr = std::unique_ptr<Interpreter>;
  using TfLiteDelegatePtr = std::unique_ptr<TfLiteDelegate, void (*)(TfLiteDelegate*)>;
  using NodeAndRegistration = std::pair<TfLiteNode, TfLiteRegistration>;
  using TensorsByName = std::map<std::string, uint32_t>;

  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;

  // Tensors. An `index` is the file's; a `position` is among the inputs or the outputs. Before any
  // run, an input's or an output's `data.raw` may be pointed at memory of your own.

  const std::vector<int>& inputs() const { return inputs_; }
  const std::vector<int>& outputs() const { return outputs_; }
  const std::vector<int>& variables() const { return variables_; }
  const char* GetInputName(int position) const { return input_tensor(position)->name; }
  const char* GetOutputName(int position) const { return output_tensor(position)->name; }

  size_t tensors_size() const { return TfLiteTwiteInterpreterGetTensorCount(get()); }
  TfLiteTensor* tensor(int index) { return TfLiteInterpreterGetTensor(get(), index); }
  const TfLiteTensor* tensor(int index) const { return TfLiteInterpreterGetTensor(get(), index); }
  TfLiteTensor* input_tensor(size_t position) { return tensor(At(inputs_, position)); }
  const TfLiteTensor* input_tensor(size_t position) const { return tensor(At(inputs_, position)); }
  TfLiteTensor* output_tensor(size_t position) { return tensor(At(outputs_, position)); }
  const TfLiteTensor* output_tensor(size_t position) const {
    return tensor(At(outputs_, position));
  }

  // Null unless the tensor holds T.
  template <typename T>
  T* typed_tensor(int index) {
    return Data<T>(index);
  }
  template <typename T>
  const T* typed_tensor(int index) const {
    return Data<T>(index);
  }
  template <typename T>
  T* typed_input_tensor(int position) {
    return Data<T>(At(inputs_, position));
  }
  template <typename T>
  const T* typed_input_tensor(int position) const {
    return Data<T>(At(inputs_, position));
  }
  template <typename T>
  T* typed_output_tensor(int position) {
    return Data<T>(At(outputs_, position));
  }
  template <typename T>
  const T* typed_output_tensor(int position) const {
    return Data<T>(At(outputs_, position));
  }

  // Running.

  TfLiteStatus ResizeInputTensor(int index, const std::vector<int>& dims) {
    return main_->Resize(index, dims, false);
  }
  TfLiteStatus ResizeInputTensorStrict(int index, const std::vector<int>& dims) {
    return main_->Resize(index, dims, true);
  }
  TfLiteStatus SetCustomAllocationForTensor(int index, const TfLiteCustomAllocation& allocation,
                                            int64_t flags = kTfLiteCustomAllocationFlagsNone) {
    return TfLiteInterpreterSetCustomAllocationForTensor(get(), index, &allocation, flags);
  }
  TfLiteStatus AllocateTensors() { return TfLiteInterpreterAllocateTensors(get()); }
  TfLiteStatus Invoke() {
    if (is_cancelled_ != nullptr && is_cancelled_(cancellation_data_)) return kTfLiteError;
    return TfLiteInterpreterInvoke(get());
  }
  TfLiteStatus ResetVariableTensors() { return TfLiteInterpreterResetVariableTensors(get()); }
  TfLiteStatus SetNumThreads(int num_threads) {
    return TfLiteTwiteInterpreterSetNumThreads(get(), num_threads);
  }

  // Cancellation is always enabled.
  TfLiteStatus EnableCancellation() { return kTfLiteOk; }
  TfLiteStatus Cancel() { return TfLiteInterpreterCancel(get()); }
  // Asked before each run, not during one.
  void SetCancellationFunction(void* data, bool (*is_cancelled)(void*)) {
    cancellation_data_ = data;
    is_cancelled_ = is_cancelled;
  }

  // Twite takes up neither offer: floats stay float32, and its memory stays allocated.
  void SetAllowFp16PrecisionForFp32(bool allow) { allows_fp16_ = allow; }
  bool GetAllowFp16PrecisionForFp32() const { return allows_fp16_; }
  TfLiteStatus ReleaseNonPersistentMemory() { return kTfLiteOk; }

  // Signatures.

  std::vector<const std::string*> signature_keys() const {
    std::vector<const std::string*> keys;
    for (const std::string& key : keys_) keys.push_back(&key);
    return keys;
  }
  // A null key stands for the main subgraph.
  SignatureRunner* GetSignatureRunner(const char* key) { return Runner(key); }
  int GetSubgraphIndexFromSignature(const char* key) const {
    return Runner(key) ? TfLiteTwiteSignatureRunnerGetSubgraphIndex(Runner(key)->runner_) : -1;
  }
  const TensorsByName& signature_inputs(const char* key) const {
    return Runner(key) ? Runner(key)->inputs_ : no_tensors_;
  }
  const TensorsByName& signature_outputs(const char* key) const {
    return Runner(key) ? Runner(key)->outputs_ : no_tensors_;
  }
  TfLiteTensor* input_tensor_by_signature(const char* name, const char* key) {
    return Runner(key) ? Runner(key)->input_tensor(name) : nullptr;
  }
  const TfLiteTensor* output_tensor_by_signature(const char* name, const char* key) const {
    return Runner(key) ? Runner(key)->output_tensor(name) : nullptr;
  }

  // Nodes, as the file has them, whatever has been fused or delegated.

  size_t nodes_size() const { return plan_.size(); }
  const std::vector<int>& execution_plan() const { return plan_; }
  const NodeAndRegistration* node_and_registration(int index) const {
    if (nodes_.count(index) == 0) {
      NodeAndRegistration node;
      if (TfLiteTwiteInterpreterGetNode(get(), index, &node.first, &node.second) != kTfLiteOk)
        return nullptr;
      nodes_[index] = node;
    }
    return &nodes_[index];
  }

  // Delegates.

  TfLiteStatus ModifyGraphWithDelegate(TfLiteDelegate* delegate) {
    return TfLiteInterpreterModifyGraphWithDelegate(get(), delegate);
  }
  TfLiteStatus ModifyGraphWithDelegate(TfLiteOpaqueDelegateStruct* delegate) {
    return ModifyGraphWithDelegate(reinterpret_cast<TfLiteDelegate*>(delegate));
  }
  // Keeps the delegate for as long as it is needed.
  template <typename Delegate, typename Deleter>
  TfLiteStatus ModifyGraphWithDelegate(std::unique_ptr<Delegate, Deleter> delegate) {
    Delegate* borrowed = delegate.get();
    owned_delegates_.emplace_back(std::move(delegate));
    return ModifyGraphWithDelegate(borrowed);
  }

  TfLiteStatus SetBufferHandle(TfLiteTensor* tensor, TfLiteBufferHandle handle,
                               TfLiteDelegate* delegate) {
    return TfLiteInterpreterSetBufferHandle(get(), tensor, handle,
                                            reinterpret_cast<TfLiteOpaqueDelegate*>(delegate));
  }
  TfLiteStatus SetBufferHandle(int index, TfLiteBufferHandle handle, TfLiteDelegate* delegate) {
    return SetBufferHandle(tensor(index), handle, delegate);
  }
  TfLiteStatus GetBufferHandle(int index, TfLiteBufferHandle* handle, TfLiteDelegate** delegate) {
    return TfLiteInterpreterGetBufferHandle(get(), index, handle,
                                            reinterpret_cast<TfLiteOpaqueDelegate**>(delegate));
  }
  void SetAllowBufferHandleOutput(bool allow) { TfLiteSetAllowBufferHandleOutput(get(), allow); }
  TfLiteStatus EnsureTensorDataIsReadable(int index) {
    return TfLiteInterpreterEnsureTensorDataIsReadable(get(), index);
  }
  void SetExternalContext(TfLiteExternalContextType type, TfLiteExternalContext* context) {
    TfLiteTwiteInterpreterSetExternalContext(get(), type, context);
  }

  ErrorReporter* error_reporter() const { return reporter_; }
  // For the C API, such as its asynchronous runner.
  TfLiteInterpreter* c_interpreter() const { return get(); }

 private:
  friend class InterpreterBuilder;

  Interpreter(TfLiteInterpreter* handle, ErrorReporter* reporter)
      : handle_(handle, TfLiteInterpreterDelete),
        reporter_(reporter),
        plan_(TfLiteTwiteInterpreterGetNodeCount(handle)) {
    std::iota(plan_.begin(), plan_.end(), 0);
    const int* inputs = TfLiteInterpreterInputTensorIndices(handle);
    inputs_.assign(inputs, inputs + TfLiteInterpreterGetInputTensorCount(handle));
    const int* outputs = TfLiteInterpreterOutputTensorIndices(handle);
    outputs_.assign(outputs, outputs + TfLiteInterpreterGetOutputTensorCount(handle));
    for (int i = 0; const TfLiteTensor* each = tensor(i); ++i) {
      if (each->is_variable) variables_.push_back(i);
    }
    for (int i = 0; i < TfLiteInterpreterGetSignatureCount(handle); ++i)
      keys_.emplace_back(TfLiteInterpreterGetSignatureKey(handle, i));
    main_.reset(new SignatureRunner(TfLiteInterpreterGetSignatureRunner(handle, nullptr), ""));
  }

  TfLiteInterpreter* get() const { return handle_.get(); }

  static int At(const std::vector<int>& list, size_t position) {
    return position < list.size() ? list[position] : -1;
  }

  template <typename T>
  T* Data(int index) const {
    const TfLiteTensor* found = tensor(index);
    if (found == nullptr || found->type != typeToTfLiteType<std::decay_t<T>>()) return nullptr;
    return static_cast<T*>(TfLiteTensorData(found));
  }

  SignatureRunner* Runner(const char* key) const {
    if (key == nullptr) return main_.get();
    std::unique_ptr<SignatureRunner>& runner = runners_[key];
    if (runner != nullptr) return runner.get();
    TfLiteSignatureRunner* handle = TfLiteInterpreterGetSignatureRunner(get(), key);
    if (handle != nullptr) runner.reset(new SignatureRunner(handle, key));
    return runner.get();
  }

  // In this order, runners go before the interpreter and delegates after it.
  std::vector<std::shared_ptr<void>> owned_delegates_;
  std::unique_ptr<TfLiteInterpreter, void (*)(TfLiteInterpreter*)> handle_;
  std::unique_ptr<SignatureRunner> main_;
  mutable std::map<std::string, std::unique_ptr<SignatureRunner>> runners_;

  ErrorReporter* reporter_;
  std::vector<int> plan_;
  std::vector<int> inputs_;
  std::vector<int> outputs_;
  std::vector<int> variables_;
  std::vector<std::string> keys_;
  TensorsByName no_tensors_;
  mutable std::map<int, NodeAndRegistration> nodes_;
  void* cancellation_data_ = nullptr;
  bool (*is_cancelled_)(void*) = nullptr;
  bool allows_fp16_ = false;
};

}  // namespace tflite
