#include "c_api/async/kernel.h"

#include <new>

TfLiteAsyncKernel* TfLiteAsyncKernelCreate(void* data) {
  return new (std::nothrow) TfLiteAsyncKernel{data};
}

void* TfLiteAsyncKernelGetKernelData(const TfLiteAsyncKernel* kernel) {
  return kernel != nullptr ? kernel->data : nullptr;
}

void TfLiteAsyncKernelDelete(TfLiteAsyncKernel* kernel) { delete kernel; }

#define TWITE_DEFINE_SETTER(Name, field)                                         \
  void TfLiteAsyncKernelSet##Name(TfLiteAsyncKernel* target,                     \
                                  decltype(TfLiteAsyncKernel::field) callback) { \
    if (target != nullptr) target->field = callback;                             \
  }

TWITE_DEFINE_SETTER(RegisterBuffer, register_buffer)
TWITE_DEFINE_SETTER(RegisterBufferSlice, register_buffer_slice)
TWITE_DEFINE_SETTER(UnregisterBuffer, unregister_buffer)
TWITE_DEFINE_SETTER(SupportedBufferTypes, supported_buffer_types)
TWITE_DEFINE_SETTER(SupportedSynchronizations, supported_synchronizations)
TWITE_DEFINE_SETTER(ReconcileRestrictions, reconcile_restrictions)
TWITE_DEFINE_SETTER(SetAttributes, set_attributes)
TWITE_DEFINE_SETTER(SetBufferAttributes, set_buffer_attributes)
TWITE_DEFINE_SETTER(GetBufferAttributes, get_buffer_attributes)
TWITE_DEFINE_SETTER(Prepare, prepare)
TWITE_DEFINE_SETTER(Eval, eval)
TWITE_DEFINE_SETTER(Wait, wait)
TWITE_DEFINE_SETTER(Finish, finish)
