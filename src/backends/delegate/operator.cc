// The TfLiteOperator and TfLiteOpaqueDelegate functions of the C API.
#include "tensorflow/lite/c/operator.h"

#include <new>

#include "backends/delegate/callbacks.h"

namespace {

template <typename Field>
TfLiteStatus Set(TfLiteOperator* op, Field TfLiteOperator::*field, Field value) {
  if (op == nullptr) return kTfLiteError;
  op->*field = value;
  return kTfLiteOk;
}

}  // namespace

TfLiteOperator* TfLiteOperatorCreate(TfLiteBuiltinOperator builtin_code, const char* custom_name,
                                     int version, void* user_data) {
  return new (std::nothrow) TfLiteOperator{.custom_name = custom_name,
                                           .version = version,
                                           .builtin_code = builtin_code,
                                           .user_data = user_data};
}

void TfLiteOperatorDelete(TfLiteOperator* op) { delete op; }

TfLiteBuiltinOperator TfLiteOperatorGetBuiltInCode(const TfLiteOperator* op) {
  return static_cast<TfLiteBuiltinOperator>(op->builtin_code);
}

const char* TfLiteOperatorGetCustomName(const TfLiteOperator* op) {
  return op != nullptr ? op->custom_name : nullptr;
}

int TfLiteOperatorGetVersion(const TfLiteOperator* op) { return op != nullptr ? op->version : -1; }

void* TfLiteOperatorGetUserData(const TfLiteOperator* op) {
  return op != nullptr ? op->user_data : nullptr;
}

void TfLiteOperatorSetInit(TfLiteOperator* op, decltype(op->init) init) {
  Set(op, &TfLiteOperator::init, init);
}

TfLiteStatus TfLiteOperatorSetInitWithData(TfLiteOperator* op, decltype(op->init_with_data) init) {
  return Set(op, &TfLiteOperator::init_with_data, init);
}

void TfLiteOperatorSetFree(TfLiteOperator* op, decltype(op->free) free) {
  Set(op, &TfLiteOperator::free, free);
}

TfLiteStatus TfLiteOperatorSetFreeWithData(TfLiteOperator* op, decltype(op->free_with_data) free) {
  return Set(op, &TfLiteOperator::free_with_data, free);
}

void TfLiteOperatorSetPrepare(TfLiteOperator* op, decltype(op->prepare) prepare) {
  Set(op, &TfLiteOperator::prepare, prepare);
}

TfLiteStatus TfLiteOperatorSetPrepareWithData(TfLiteOperator* op,
                                              decltype(op->prepare_with_data) prepare) {
  return Set(op, &TfLiteOperator::prepare_with_data, prepare);
}

void TfLiteOperatorSetInvoke(TfLiteOperator* op, decltype(op->invoke) invoke) {
  Set(op, &TfLiteOperator::invoke, invoke);
}

TfLiteStatus TfLiteOperatorSetInvokeWithData(TfLiteOperator* op,
                                             decltype(op->invoke_with_data) invoke) {
  return Set(op, &TfLiteOperator::invoke_with_data, invoke);
}

void TfLiteOperatorSetAsyncKernel(TfLiteOperator* op, decltype(op->async_kernel) async_kernel) {
  Set(op, &TfLiteOperator::async_kernel, async_kernel);
}

TfLiteStatus TfLiteOperatorSetAsyncKernelWithData(
    TfLiteOperator* op, decltype(op->async_kernel_with_data) async_kernel) {
  return Set(op, &TfLiteOperator::async_kernel_with_data, async_kernel);
}

void TfLiteOperatorSetInplaceOperator(TfLiteOperator* op, uint64_t inplace_operator) {
  Set(op, &TfLiteOperator::inplace_operator, inplace_operator);
}

TfLiteOpaqueDelegate* TfLiteOpaqueDelegateCreate(const TfLiteOpaqueDelegateBuilder* builder) {
  if (builder == nullptr) return nullptr;
  auto* copy = new (std::nothrow) TfLiteOpaqueDelegateBuilder(*builder);
  if (copy == nullptr) return nullptr;
  auto* delegate = new (std::nothrow) TfLiteDelegate{.opaque_delegate_builder = copy};
  if (delegate == nullptr) delete copy;
  return delegate;
}

void TfLiteOpaqueDelegateDelete(TfLiteOpaqueDelegate* delegate) {
  if (delegate != nullptr) delete delegate->opaque_delegate_builder;
  delete delegate;
}

void* TfLiteOpaqueDelegateGetData(const TfLiteOpaqueDelegate* delegate) {
  if (delegate == nullptr) return nullptr;
  const TfLiteOpaqueDelegateBuilder* builder = twite::delegate::OpaqueBuilder(*delegate);
  return builder != nullptr ? builder->data : delegate->data_;
}
