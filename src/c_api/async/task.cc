#include "c_api/async/task.h"

#include <algorithm>

#include "base/error.h"

namespace twite::c_api {

const AsyncPorts& AsyncInterface::Side(TfLiteIoType io) const {
  if (io != kTfLiteIoTypeInput && io != kTfLiteIoTypeOutput) {
    Fail(StatusCode::kInvalidArgument,
         "the direction must be kTfLiteIoTypeInput or kTfLiteIoTypeOutput");
  }
  return io == kTfLiteIoTypeInput ? inputs : outputs;
}

int AsyncInterface::Find(TfLiteIoType io, const char* name) const {
  if (name == nullptr || (io != kTfLiteIoTypeInput && io != kTfLiteIoTypeOutput)) return -1;
  const std::vector<Signature::Port>& named = Side(io).named;
  const auto found = std::ranges::find(named, std::string_view(name), &Signature::Port::name);
  return found != named.end() ? found->tensor : -1;
}

namespace {

int TensorOf(const TfLiteExecutionTask* task, TfLiteIoType io, const char* name) {
  return task != nullptr ? task->interface->Find(io, name) : -1;
}

template <typename T>
TfLiteStatus Bind(TfLiteExecutionTask* task, int tensor, T TfLiteExecutionTask::Binding::*field,
                  T value) {
  if (task == nullptr || tensor < 0) return kTfLiteError;
  return Catch([&] { task->bindings[tensor].*field = value; }).ok() ? kTfLiteOk : kTfLiteError;
}

}  // namespace
}  // namespace twite::c_api

using twite::c_api::Bind;
using twite::c_api::TensorOf;

TfLiteExecutionTask::Binding TfLiteExecutionTask::Find(int tensor) const {
  const auto found = bindings.find(tensor);
  return found != bindings.end() ? found->second : Binding();
}

TfLiteStatus TfLiteExecutionTaskSetBuffer(TfLiteExecutionTask* task, TfLiteIoType io,
                                          const char* name, TfLiteBufferHandle handle) {
  return TfLiteExecutionTaskSetBufferByIndex(task, TensorOf(task, io, name), handle);
}

TfLiteStatus TfLiteExecutionTaskSetBufferByIndex(TfLiteExecutionTask* task, int tensor,
                                                 TfLiteBufferHandle handle) {
  return Bind(task, tensor, &TfLiteExecutionTask::Binding::buffer, handle);
}

TfLiteBufferHandle TfLiteExecutionTaskGetBufferByName(const TfLiteExecutionTask* task,
                                                      TfLiteIoType io, const char* name) {
  return TfLiteExecutionTaskGetBufferByIndex(task, TensorOf(task, io, name));
}

TfLiteBufferHandle TfLiteExecutionTaskGetBufferByIndex(const TfLiteExecutionTask* task,
                                                       int tensor) {
  return task != nullptr ? task->Find(tensor).buffer : kTfLiteNullBufferHandle;
}

TfLiteStatus TfLiteExecutionTaskSetSync(TfLiteExecutionTask* task, TfLiteIoType io,
                                        const char* name, TfLiteSynchronization* sync) {
  return TfLiteExecutionTaskSetSyncByIndex(task, TensorOf(task, io, name), sync);
}

TfLiteStatus TfLiteExecutionTaskSetSyncByIndex(TfLiteExecutionTask* task, int tensor,
                                               TfLiteSynchronization* sync) {
  return Bind(task, tensor, &TfLiteExecutionTask::Binding::sync, sync);
}

TfLiteSynchronization* TfLiteExecutionTaskGetSyncByName(const TfLiteExecutionTask* task,
                                                        TfLiteIoType io, const char* name) {
  return TfLiteExecutionTaskGetSyncByIndex(task, TensorOf(task, io, name));
}

TfLiteSynchronization* TfLiteExecutionTaskGetSyncByIndex(const TfLiteExecutionTask* task,
                                                         int tensor) {
  return task != nullptr ? task->Find(tensor).sync : nullptr;
}

// A task meets only one kernel.
void* TfLiteExecutionTaskGetDelegateExecutionData(const TfLiteExecutionTask* task,
                                                  TfLiteAsyncKernel* /*kernel*/) {
  return task != nullptr ? task->kernel_data : nullptr;
}

void TfLiteExecutionTaskSetDelegateExecutionData(TfLiteExecutionTask* task,
                                                 TfLiteAsyncKernel* /*kernel*/, void* data) {
  if (task != nullptr) task->kernel_data = data;
}

TfLiteStatus TfLiteExecutionTaskGetStatus(const TfLiteExecutionTask* task) {
  return task != nullptr ? task->status.load() : kTfLiteError;
}

void TfLiteExecutionTaskSetStatus(TfLiteExecutionTask* task, TfLiteStatus status) {
  if (task != nullptr) task->status = status;
}

int TfLiteTwiteExecutionTaskGetOutputShape(const TfLiteExecutionTask* task, const char* name,
                                           const int32_t** dims) {
  const int tensor = TensorOf(task, kTfLiteIoTypeOutput, name);
  if (tensor < 0 || dims == nullptr || !task->engine || task->scheduled ||
      task->status != kTfLiteOk) {
    return -1;
  }
  const std::vector<int>& outputs = task->interface->outputs.tensors;
  const auto position = std::ranges::find(outputs, tensor) - outputs.begin();
  if (position == std::ssize(outputs)) return -1;
  const twite::TensorInfo& info = *task->engine->output(static_cast<int>(position)).info;
  *dims = info.shape.data();
  return info.rank();
}
