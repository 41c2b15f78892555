// An AsyncRunner in the form of a TfLiteAsyncKernel, so that the C runner drives Twite's own engine
// as it drives a delegate.
#pragma once

#include <functional>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "c_api/async/task.h"
#include "tensorflow/lite/async/backend_async_kernel_interface.h"
#include "twite/async.h"

namespace twite::c_api {

// Gives a failure to the interpreter's error reporter. Any thread may call it.
using AsyncReporter = std::function<TfLiteStatus(const Status&)>;

class EngineKernel final : public ::tflite::delegates::BackendAsyncKernelInterface {
 public:
  // Tasks take the input shapes that `instance` has when they are submitted.
  EngineKernel(AsyncRunner runner, Instance& instance, const AsyncInterface& interface,
               AsyncReporter report);

  const AsyncRunner& runner() const { return runner_; }

  TfLiteStatus RegisterBuffer(TfLiteOpaqueContext*, TfLiteIoType, const TfLiteBackendBuffer* buffer,
                              const TfLiteAttributeMap* map, TfLiteBufferHandle handle) override;
  TfLiteStatus RegisterBufferSlice(TfLiteOpaqueContext*, TfLiteBufferHandle pool,
                                   const TfLiteAttributeMap* map,
                                   TfLiteBufferHandle handle) override;
  TfLiteStatus UnregisterBuffer(TfLiteOpaqueContext*, TfLiteBufferHandle handle) override;
  const std::vector<const char*>& SupportedBufferTypes(TfLiteIoType) const override {
    return buffer_types_;
  }
  const std::vector<const char*>& SupportedSynchronizations(TfLiteIoType) const override {
    return fence_types_;
  }
  bool ReconcileRestrictions(const TfLiteOpaqueContext*, const TfLiteOpaqueNode*, int tensor,
                             const TfLiteAttributeMap* wanted, TfLiteAttributeMap* merged,
                             TfLiteAttributeMap* conflict) const override;
  TfLiteStatus SetAttributes(TfLiteOpaqueContext*, TfLiteOpaqueNode*, int tensor,
                             const TfLiteAttributeMap* map) override;
  // The C runner has no functions that lead to these two.
  TfLiteStatus SetBufferAttributes(const TfLiteBackendBuffer*, const TfLiteAttributeMap*) override {
    return kTfLiteError;
  }
  TfLiteStatus GetBufferAttributes(const TfLiteBackendBuffer*, TfLiteAttributeMap*) override {
    return kTfLiteError;
  }
  TfLiteStatus Prepare(TfLiteOpaqueContext*, TfLiteOpaqueNode*) override;
  TfLiteStatus Eval(TfLiteOpaqueContext*, TfLiteOpaqueNode*, TfLiteExecutionTask* task) override;
  TfLiteStatus Wait(TfLiteOpaqueContext*, TfLiteExecutionTask* task) override;
  TfLiteStatus Finish(TfLiteOpaqueContext*, TfLiteExecutionTask* task) override;

 private:
  struct Place {
    Direction direction;
    int position;
  };

  Place PlaceOf(int tensor) const;
  void FollowShapes() const;
  BufferHandle Translate(TfLiteBufferHandle handle) const;
  void Remember(TfLiteBufferHandle handle, BufferHandle buffer);
  TfLiteSynchronization* FenceOf(const TfLiteExecutionTask& task, int tensor) const;
  std::vector<Fence> TakeInputFences(const TfLiteExecutionTask& task) const;
  void GiveOutputFences(const TfLiteExecutionTask& task, Fence& done) const;
  void Submit(TfLiteExecutionTask& task, std::vector<Fence> input_fences, const Fence& done);

  mutable AsyncRunner runner_;  // Reconciling may compile.
  Instance& instance_;
  const AsyncInterface& interface_;
  const AsyncReporter report_;
  std::vector<const char*> buffer_types_;
  std::vector<const char*> fence_types_;
  std::unordered_map<int, bool> unfenced_;  // By tensor: whether it was set to have no fence.
  std::atomic<int> generation_ = 0;         // Of the attributes.

  mutable std::mutex mutex_;
  std::unordered_map<TfLiteBufferHandle, BufferHandle> buffers_;
};

}  // namespace twite::c_api
