// A base class for writing a TfLiteAsyncKernel in C++. Each method is the callback of the same name
// in async/c/async_kernel.h.
#pragma once

#include <cstddef>
#include <vector>

#include "tensorflow/lite/async/c/async_kernel.h"

namespace tflite {
namespace delegates {

class BackendAsyncKernelInterface {
 public:
  BackendAsyncKernelInterface() : kernel_(TfLiteAsyncKernelCreate(this)) {
    using Self = BackendAsyncKernelInterface;
    TfLiteAsyncKernelSetRegisterBuffer(
        kernel_, [](auto* kernel, auto... rest) { return Of(kernel).RegisterBuffer(rest...); });
    TfLiteAsyncKernelSetRegisterBufferSlice(kernel_, [](auto* kernel, auto... rest) {
      return Of(kernel).RegisterBufferSlice(rest...);
    });
    TfLiteAsyncKernelSetUnregisterBuffer(
        kernel_, [](auto* kernel, auto... rest) { return Of(kernel).UnregisterBuffer(rest...); });
    TfLiteAsyncKernelSetSupportedBufferTypes(kernel_, List<&Self::SupportedBufferTypes>);
    TfLiteAsyncKernelSetSupportedSynchronizations(kernel_, List<&Self::SupportedSynchronizations>);
    TfLiteAsyncKernelSetReconcileRestrictions(kernel_, [](auto* kernel, auto... rest) {
      return Of(kernel).ReconcileRestrictions(rest...);
    });
    TfLiteAsyncKernelSetSetAttributes(
        kernel_, [](auto* kernel, auto... rest) { return Of(kernel).SetAttributes(rest...); });
    TfLiteAsyncKernelSetSetBufferAttributes(kernel_, [](auto* kernel, auto... rest) {
      return Of(kernel).SetBufferAttributes(rest...);
    });
    TfLiteAsyncKernelSetGetBufferAttributes(kernel_, [](auto* kernel, auto... rest) {
      return Of(kernel).GetBufferAttributes(rest...);
    });
    TfLiteAsyncKernelSetPrepare(
        kernel_, [](auto* kernel, auto... rest) { return Of(kernel).Prepare(rest...); });
    TfLiteAsyncKernelSetEval(kernel_,
                             [](auto* kernel, auto... rest) { return Of(kernel).Eval(rest...); });
    TfLiteAsyncKernelSetWait(kernel_,
                             [](auto* kernel, auto... rest) { return Of(kernel).Wait(rest...); });
    TfLiteAsyncKernelSetFinish(
        kernel_, [](auto* kernel, auto... rest) { return Of(kernel).Finish(rest...); });
  }
  BackendAsyncKernelInterface(const BackendAsyncKernelInterface&) = delete;
  BackendAsyncKernelInterface& operator=(const BackendAsyncKernelInterface&) = delete;
  virtual ~BackendAsyncKernelInterface() { TfLiteAsyncKernelDelete(kernel_); }

  // It lasts as long as this object.
  virtual TfLiteAsyncKernel* kernel() { return kernel_; }

  virtual TfLiteStatus RegisterBuffer(TfLiteOpaqueContext* context, TfLiteIoType io,
                                      const TfLiteBackendBuffer* buffer,
                                      const TfLiteAttributeMap* attributes,
                                      TfLiteBufferHandle handle) = 0;
  virtual TfLiteStatus RegisterBufferSlice(TfLiteOpaqueContext* context, TfLiteBufferHandle pool,
                                           const TfLiteAttributeMap* attributes,
                                           TfLiteBufferHandle handle) = 0;
  virtual TfLiteStatus UnregisterBuffer(TfLiteOpaqueContext* context,
                                        TfLiteBufferHandle handle) = 0;
  virtual const std::vector<const char*>& SupportedBufferTypes(TfLiteIoType io) const = 0;
  virtual const std::vector<const char*>& SupportedSynchronizations(TfLiteIoType io) const = 0;
  virtual bool ReconcileRestrictions(const TfLiteOpaqueContext* context,
                                     const TfLiteOpaqueNode* node, int tensor,
                                     const TfLiteAttributeMap* wanted, TfLiteAttributeMap* merged,
                                     TfLiteAttributeMap* conflict) const = 0;
  virtual TfLiteStatus SetAttributes(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node,
                                     int tensor, const TfLiteAttributeMap* attributes) = 0;
  virtual TfLiteStatus SetBufferAttributes(const TfLiteBackendBuffer* buffer,
                                           const TfLiteAttributeMap* attributes) = 0;
  virtual TfLiteStatus GetBufferAttributes(const TfLiteBackendBuffer* buffer,
                                           TfLiteAttributeMap* attributes) = 0;
  virtual TfLiteStatus Prepare(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) = 0;
  virtual TfLiteStatus Eval(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node,
                            TfLiteExecutionTask* task) = 0;
  virtual TfLiteStatus Wait(TfLiteOpaqueContext* context, TfLiteExecutionTask* task) = 0;
  virtual TfLiteStatus Finish(TfLiteOpaqueContext* context, TfLiteExecutionTask* task) = 0;

 protected:
  TfLiteAsyncKernel* kernel_;

 private:
  static BackendAsyncKernelInterface& Of(const TfLiteAsyncKernel* kernel) {
    return *static_cast<BackendAsyncKernelInterface*>(TfLiteAsyncKernelGetKernelData(kernel));
  }

  template <const std::vector<const char*>& (BackendAsyncKernelInterface::*kList)(TfLiteIoType)
                const>
  static void List(const TfLiteAsyncKernel* kernel, TfLiteIoType io, const char* const** types,
                   size_t* count) {
    const std::vector<const char*>& list = (Of(kernel).*kList)(io);
    *types = list.data();
    *count = list.size();
  }
};

}  // namespace delegates
}  // namespace tflite
