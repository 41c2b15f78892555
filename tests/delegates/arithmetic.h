// A classic delegate that takes float ADD and MUL of equal shapes, and can be told to misbehave.
#pragma once

#include <map>
#include <stdexcept>
#include <string>

#include "classic.h"
#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/c/builtin_op_data.h"

namespace test_delegates {

class Arithmetic : public TfLiteDelegate {
 public:
  Arithmetic()
      : TfLiteDelegate{
            .Prepare = Claim, .CopyFromBufferHandle = CopyOut, .FreeBufferHandle = Drop} {}

  bool takes_add = true;
  bool takes_mul = true;
  bool uses_handles = false;  // Outputs stay in `buffers`, by handle.
  std::string fails;          // The name of a callback.
  bool throws = false;        // In place of failing.

  std::map<std::string, int> calls;
  std::map<int, std::vector<float>> buffers;
  std::vector<std::vector<int>> previewed;

 private:
  struct Step {
    bool adds;
    int left, right, result;
  };
  struct Kernel {
    Arithmetic* owner;
    std::vector<Step> steps;
  };

  TfLiteStatus Enter(TfLiteContext* context, const std::string& callback) {
    ++calls[callback];
    if (fails != callback) return kTfLiteOk;
    if (throws) throw std::runtime_error("the device is on fire");
    context->ReportError(context, "told to fail in %s", callback.c_str());
    return kTfLiteError;
  }

  bool Takes(const TfLiteContext* context, const TfLiteNode& node, int32_t code) const {
    if (code == kTfLiteBuiltinAdd ? !takes_add : code != kTfLiteBuiltinMul || !takes_mul) {
      return false;
    }
    // Both structs of options start with the activation.
    const auto* activation = static_cast<const TfLiteFusedActivation*>(node.builtin_data);
    const TfLiteTensor& left = context->tensors[node.inputs->data[0]];
    const TfLiteTensor& right = context->tensors[node.inputs->data[1]];
    return *activation == kTfLiteActNone && left.type == kTfLiteFloat32 &&
           List(left.dims) == List(right.dims);
  }

  static TfLiteStatus Claim(TfLiteContext* context, TfLiteDelegate* delegate) {
    auto& self = *static_cast<Arithmetic*>(delegate);
    TfLiteIntArray* plan = nullptr;
    TF_LITE_ENSURE_STATUS(context->GetExecutionPlan(context, &plan));
    std::vector<int> taken;
    for (const int index : List(plan)) {
      TfLiteNode* node = nullptr;
      TfLiteRegistration* kind = nullptr;
      TF_LITE_ENSURE_STATUS(context->GetNodeAndRegistration(context, index, &node, &kind));
      if (self.Takes(context, *node, kind->builtin_code)) taken.push_back(index);
    }
    TfLiteDelegateParams* pieces = nullptr;
    int count = 0;
    TfLiteIntArray* array = NewArray(taken);
    context->PreviewDelegatePartitioning(context, array, &pieces, &count);
    std::free(array);
    for (int i = 0; i < count; ++i) self.previewed.push_back(List(pieces[i].nodes_to_replace));
    TF_LITE_ENSURE_STATUS(Replace(context,
                                  {Init, Free, PrepareKernel, Invoke, nullptr, 0, "Arithmetic", 1},
                                  taken, delegate));
    return self.Enter(context, "Prepare");
  }

  static void* Init(TfLiteContext* context, const char* buffer, size_t /*length*/) {
    const auto& params = *reinterpret_cast<const TfLiteDelegateParams*>(buffer);
    auto* self = static_cast<Arithmetic*>(params.delegate);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): this is what TfLiteKernelInitFailed gives.
    if (self->Enter(context, "init") != kTfLiteOk) return reinterpret_cast<void*>(-1);
    auto* kernel = new Kernel{self};
    for (const int index : List(params.nodes_to_replace)) {
      TfLiteNode* node = nullptr;
      TfLiteRegistration* kind = nullptr;
      context->GetNodeAndRegistration(context, index, &node, &kind);
      kernel->steps.push_back({kind->builtin_code == kTfLiteBuiltinAdd, node->inputs->data[0],
                               node->inputs->data[1], node->outputs->data[0]});
    }
    return kernel;
  }

  static void Free(TfLiteContext* /*context*/, void* data) {
    ++static_cast<Kernel*>(data)->owner->calls["free"];
    delete static_cast<Kernel*>(data);
  }

  // It resizes nothing, and so relies on the host's shapes.
  static TfLiteStatus PrepareKernel(TfLiteContext* context, TfLiteNode* node) {
    return static_cast<Kernel*>(node->user_data)->owner->Enter(context, "prepare");
  }

  static TfLiteStatus Invoke(TfLiteContext* context, TfLiteNode* node) {
    const auto& [self, steps] = *static_cast<Kernel*>(node->user_data);
    TF_LITE_ENSURE_STATUS(self->Enter(context, "invoke"));
    std::map<int, std::vector<float>> values;
    for (const int index : List(node->inputs)) {
      const TfLiteTensor& input = context->tensors[index];
      values[index] = input.data_is_stale
                          ? self->buffers[input.buffer_handle]
                          : std::vector(input.data.f, input.data.f + input.bytes / sizeof(float));
    }
    for (const auto& [adds, left, right, result] : steps) {
      TF_LITE_ENSURE(context,
                     context->tensors[result].bytes == values[left].size() * sizeof(float));
      for (size_t i = 0; i < values[left].size(); ++i) {
        const float a = values[left][i];
        const float b = values[right].at(i);
        values[result].push_back(adds ? a + b : a * b);
      }
    }
    for (const int index : List(node->outputs)) {
      TfLiteTensor& output = context->tensors[index];
      if (self->uses_handles) {
        if (output.buffer_handle == kTfLiteNullBufferHandle) output.buffer_handle = 100 + index;
        self->buffers[output.buffer_handle] = values[index];
        output.data_is_stale = true;
      } else {
        std::copy(values[index].begin(), values[index].end(), output.data.f);
      }
    }
    return kTfLiteOk;
  }

  static TfLiteStatus CopyOut(TfLiteContext* context, TfLiteDelegate* delegate, int handle,
                              TfLiteTensor* tensor) {
    auto& self = *static_cast<Arithmetic*>(delegate);
    TF_LITE_ENSURE_STATUS(self.Enter(context, "CopyFromBufferHandle"));
    std::copy(self.buffers[handle].begin(), self.buffers[handle].end(), tensor->data.f);
    return kTfLiteOk;
  }

  static void Drop(TfLiteContext* /*context*/, TfLiteDelegate* delegate, int* handle) {
    static_cast<Arithmetic*>(delegate)->buffers.erase(*handle);
    *handle = kTfLiteNullBufferHandle;
  }
};

}  // namespace test_delegates
