// What all the asynchronous runners of one signature share: the kernel that they pass their calls
// to, which is a delegate's or else Twite's own, and the tasks that are not yet finished.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "c_api/async/engine_kernel.h"
#include "c_api/async/kernel.h"
#include "c_api/interpreter.h"

namespace twite::c_api {

// Its functions throw Error. A status that they return is the kernel's, which reports for itself.
class AsyncSignature {
 public:
  // Created on first use, and kept by the interpreter.
  static AsyncSignature& Of(TfLiteInterpreter& interpreter, const char* key);

  AsyncSignature(TfLiteInterpreter& interpreter, const Signature& signature);
  ~AsyncSignature();

  const Reporter& reporter() const { return interpreter_.reporter(); }
  const AsyncInterface& interface() const { return interface_; }
  Graph& graph() const { return graph_; }

  // Both check that there is such a tensor, and give its index.
  int Tensor(TfLiteIoType io, const char* name) const;
  int Tensor(int index) const;

  TfLiteBufferHandle NewHandle() { return next_handle_++; }

  // Calls one of the kernel's callbacks with the kernel, then `arguments`.
  template <typename Callback, typename... Arguments>
  auto Call(Callback TfLiteAsyncKernel::*callback, Arguments... arguments) const {
    if (kernel_->*callback == nullptr) {
      Unsupported("the delegate's asynchronous kernel has no callback for this call");
    }
    return (kernel_->*callback)(kernel_, arguments...);
  }
  // The callbacks' next arguments.
  TfLiteOpaqueContext* context() const { return context_; }
  TfLiteOpaqueNode* node() const { return node_; }

  TfLiteStatus Prepare();
  TfLiteExecutionTask* CreateTask();
  TfLiteStatus Invoke(TfLiteExecutionTask* task);
  TfLiteStatus Wait(TfLiteExecutionTask* task);
  TfLiteStatus Finish(TfLiteExecutionTask* task);

 private:
  void ChooseKernel();
  AsyncRunner CreateEngineRunner() const;
  void RequireOwn(const TfLiteExecutionTask* task);

  TfLiteInterpreter& interpreter_;
  const Signature& signature_;
  Graph& graph_;
  AsyncInterface interface_;
  std::optional<EngineKernel> engine_;
  TfLiteAsyncKernel* kernel_ = nullptr;
  TfLiteOpaqueContext* context_ = nullptr;
  TfLiteOpaqueNode* node_ = nullptr;
  std::atomic<TfLiteBufferHandle> next_handle_ = 0;

  std::mutex mutex_;
  std::unordered_map<const TfLiteExecutionTask*, std::unique_ptr<TfLiteExecutionTask>> tasks_;
};

}  // namespace twite::c_api
