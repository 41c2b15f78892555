#include "backends/delegate/callbacks.h"

#include <algorithm>
#include <cstring>

#include "twite/delegate.h"

namespace twite {

HostedKernel HostedKernel::FromRegistration(const void* registration, size_t size) {
  if (registration == nullptr) return {};
  const auto copy = std::make_shared<TfLiteRegistration>();
  std::memcpy(copy.get(), registration, std::min(size, sizeof(TfLiteRegistration)));
  const TfLiteOperator* op = copy->registration_external;
  const char* name = op != nullptr ? op->custom_name : copy->custom_name;
  const int32_t code = op != nullptr ? op->builtin_code : copy->builtin_code;
  // Authors of custom kernels usually leave the code at 0, which is ADD.
  return {.builtin_code = name != nullptr && code == 0 ? kCustom : code,
          .custom_name = name != nullptr ? name : "",
          .registration = copy};
}

HostedKernel HostedKernel::FromOperator(const TfLiteOperator* op) {
  if (op == nullptr) return {};
  TfLiteRegistration registration = {};
  registration.registration_external = const_cast<TfLiteOperator*>(op);
  return FromRegistration(&registration, sizeof(registration));
}

namespace delegate {
namespace {

const TfLiteOperator& OperatorOf(const TfLiteRegistration& kernel) {
  static constexpr TfLiteOperator kNone;
  return kernel.registration_external != nullptr ? *kernel.registration_external : kNone;
}

TfLiteStatus Lacks(TfLiteContext* context, const char* function) {
  context->ReportError(context, "it has no %s function", function);
  return kTfLiteError;
}

}  // namespace

void* InitKernel(const TfLiteRegistration& kernel, TfLiteContext* context, const void* buffer,
                 size_t length) {
  const TfLiteOperator& op = OperatorOf(kernel);
  const auto* bytes = static_cast<const char*>(buffer);
  if (op.init_with_data) return op.init_with_data(op.user_data, Opaque(context), bytes, length);
  if (op.init) return op.init(Opaque(context), bytes, length);
  return kernel.init ? kernel.init(context, bytes, length) : nullptr;
}

// As in LiteRT, `free` is not called for a kernel whose `init` gave null.
void FreeKernel(const TfLiteRegistration& kernel, TfLiteContext* context, void* data) {
  const TfLiteOperator& op = OperatorOf(kernel);
  if (data == nullptr) return;
  if (op.free_with_data) return op.free_with_data(op.user_data, Opaque(context), data);
  if (op.free) return op.free(Opaque(context), data);
  if (kernel.free) kernel.free(context, data);
}

TfLiteStatus PrepareKernel(const TfLiteRegistration& kernel, TfLiteContext* context,
                           TfLiteNode* node) {
  const TfLiteOperator& op = OperatorOf(kernel);
  if (op.prepare_with_data)
    return op.prepare_with_data(op.user_data, Opaque(context), Opaque(node));
  if (op.prepare) return op.prepare(Opaque(context), Opaque(node));
  return kernel.prepare ? kernel.prepare(context, node) : kTfLiteOk;
}

TfLiteStatus InvokeKernel(const TfLiteRegistration& kernel, TfLiteContext* context,
                          TfLiteNode* node) {
  const TfLiteOperator& op = OperatorOf(kernel);
  if (op.invoke_with_data) return op.invoke_with_data(op.user_data, Opaque(context), Opaque(node));
  if (op.invoke) return op.invoke(Opaque(context), Opaque(node));
  return kernel.invoke ? kernel.invoke(context, node) : Lacks(context, "invoke");
}

TfLiteAsyncKernel* AsyncKernelOf(const TfLiteRegistration& kernel, TfLiteContext* context,
                                 TfLiteNode* node) {
  const TfLiteOperator& op = OperatorOf(kernel);
  if (op.async_kernel_with_data) {
    return op.async_kernel_with_data(op.user_data, Opaque(context), Opaque(node));
  }
  if (op.async_kernel) return op.async_kernel(Opaque(context), Opaque(node));
  return kernel.async_kernel ? kernel.async_kernel(context, node) : nullptr;
}

const TfLiteOpaqueDelegateBuilder* OpaqueBuilder(const TfLiteDelegate& delegate) {
  const bool classic = delegate.Prepare != nullptr || delegate.CopyFromBufferHandle != nullptr ||
                       delegate.FreeBufferHandle != nullptr;
  return classic ? nullptr : delegate.opaque_delegate_builder;
}

int64_t FlagsOf(const TfLiteDelegate& delegate) {
  const TfLiteOpaqueDelegateBuilder* opaque = OpaqueBuilder(delegate);
  return opaque != nullptr ? opaque->flags : delegate.flags;
}

TfLiteStatus PrepareDelegate(TfLiteDelegate& delegate, TfLiteContext* context) {
  const TfLiteOpaqueDelegateBuilder* opaque = OpaqueBuilder(delegate);
  if (opaque && opaque->Prepare) return opaque->Prepare(Opaque(context), &delegate, opaque->data);
  return delegate.Prepare ? delegate.Prepare(context, &delegate) : Lacks(context, "Prepare");
}

TfLiteStatus CopyFromHandle(TfLiteContext* context, TfLiteTensor& tensor) {
  TfLiteDelegate* owner = tensor.delegate;
  const TfLiteOpaqueDelegateBuilder* opaque = OpaqueBuilder(*owner);
  if (opaque && opaque->CopyFromBufferHandle) {
    return opaque->CopyFromBufferHandle(Opaque(context), owner, opaque->data, tensor.buffer_handle,
                                        Opaque(&tensor));
  }
  if (!owner->CopyFromBufferHandle) return Lacks(context, "CopyFromBufferHandle");
  return owner->CopyFromBufferHandle(context, owner, tensor.buffer_handle, &tensor);
}

void FreeHandle(TfLiteContext* context, TfLiteTensor& tensor) {
  TfLiteDelegate* owner = tensor.delegate;
  if (owner == nullptr || tensor.buffer_handle == kTfLiteNullBufferHandle) return;
  const TfLiteOpaqueDelegateBuilder* opaque = OpaqueBuilder(*owner);
  if (opaque && opaque->FreeBufferHandle) {
    opaque->FreeBufferHandle(Opaque(context), owner, opaque->data, &tensor.buffer_handle);
  } else if (owner->FreeBufferHandle) {
    owner->FreeBufferHandle(context, owner, &tensor.buffer_handle);
  }
  tensor.buffer_handle = kTfLiteNullBufferHandle;
  tensor.data_is_stale = false;
}

}  // namespace delegate
}  // namespace twite
