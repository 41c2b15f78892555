// What a TfLiteExecutionTask is, and the names that it shares with its runner.
#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tensorflow/lite/async/c/task.h"
#include "twite/async.h"

namespace twite::c_api {

// The inputs, or the outputs, of a signature.
struct AsyncPorts {
  std::vector<int> tensors;            // In the subgraph's order.
  std::vector<Signature::Port> named;  // Sorted by name.
};

struct AsyncInterface {
  AsyncPorts inputs;
  AsyncPorts outputs;

  // Fails for an unknown direction.
  const AsyncPorts& Side(TfLiteIoType io) const;
  // The tensor's index, or -1.
  int Find(TfLiteIoType io, const char* name) const;
};

}  // namespace twite::c_api

struct TfLiteExecutionTask {
  struct Binding {
    TfLiteBufferHandle buffer = kTfLiteNullBufferHandle;
    TfLiteSynchronization* sync = nullptr;
  };

  explicit TfLiteExecutionTask(const twite::c_api::AsyncInterface& names) : interface(&names) {}

  Binding Find(int tensor) const;

  const twite::c_api::AsyncInterface* interface;
  std::map<int, Binding> bindings;  // By tensor.
  std::atomic<TfLiteStatus> status = kTfLiteOk;
  std::atomic<bool> scheduled = false;  // From InvokeAsync until Wait.
  void* kernel_data = nullptr;

  // For Twite's own kernel: its task, and which setting of the attributes that was created for.
  std::optional<twite::Task> engine;
  int generation = 0;
};
