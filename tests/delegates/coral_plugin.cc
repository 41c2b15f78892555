// Makes the calls that libedgetpu makes, and checks what it relies on, with no device. In place of
// the network, output element i of each row is i plus the bytes of the row and of the state, and a
// run adds 1 to each byte of the state.
#include <numeric>
#include <string_view>

#include "classic.h"
#include "tensorflow/lite/delegates/external/external_delegate_interface.h"

namespace test_delegates {
namespace {

struct Coral : TfLiteDelegate {
  TfLiteExternalContext device = {kTfLiteEdgeTpuContext};
};

struct Package {
  std::string_view options;  // The real one too points into the model.
  const TfLiteExternalContext* device = nullptr;
};

void* Init(TfLiteContext* context, const char* buffer, size_t /*length*/) {
  const TfLiteIntArray* nodes =
      reinterpret_cast<const TfLiteDelegateParams*>(buffer)->nodes_to_replace;
  TfLiteNode* node = nullptr;
  TfLiteRegistration* kind = nullptr;
  if (nodes->size != 1 ||
      context->GetNodeAndRegistration(context, nodes->data[0], &node, &kind) != kTfLiteOk) {
    return nullptr;
  }
  return new Package{{static_cast<const char*>(node->custom_initial_data),
                      static_cast<size_t>(node->custom_initial_data_size)}};
}

void Free(TfLiteContext* /*context*/, void* data) { delete static_cast<Package*>(data); }

TfLiteStatus Prepare(TfLiteContext* context, TfLiteNode* node) {
  auto* package = static_cast<Package*>(node->user_data);
  TF_LITE_ENSURE(context, package != nullptr);
  TF_LITE_ENSURE(context, package->options.find("DWN1") != std::string_view::npos);
  const TfLiteExternalContext* device = context->GetExternalContext(context, kTfLiteEdgeTpuContext);
  TF_LITE_ENSURE(context, device != nullptr);
  TF_LITE_ENSURE(context, package->device == nullptr || package->device == device);
  package->device = device;
  const std::vector<int> inputs = List(node->inputs);
  TF_LITE_ENSURE(context, std::adjacent_find(inputs.begin(), inputs.end(), std::greater_equal()) ==
                              inputs.end());
  for (const int index : List(node->outputs)) {
    std::vector<int> shape = List(context->tensors[index].dims);
    shape[0] = context->tensors[inputs[0]].dims->data[0];
    TF_LITE_ENSURE_STATUS(
        context->ResizeTensor(context, &context->tensors[index], NewArray(shape)));
  }
  return kTfLiteOk;
}

TfLiteStatus Invoke(TfLiteContext* context, TfLiteNode* node) {
  const int rows = context->tensors[node->inputs->data[0]].dims->data[0];
  std::vector<size_t> sums(rows);
  for (const int index : List(node->inputs)) {
    const TfLiteTensor& input = context->tensors[index];
    TF_LITE_ENSURE(context, input.buffer_handle == kTfLiteNullBufferHandle);  // Else a dma-buf.
    for (size_t i = 0; i < input.bytes; ++i) {
      uint8_t& code = input.data.uint8[i];
      sums[i * rows / input.bytes] += code;
      if (input.is_variable) {
        ++code;
      } else if (input.type == kTfLiteInt8) {
        code ^= 0x80;
      }
    }
  }
  for (const int index : List(node->outputs)) {
    const TfLiteTensor& output = context->tensors[index];
    const size_t width = output.bytes / rows;
    for (int row = 0; row < rows; ++row) {
      std::iota(output.data.uint8 + row * width, output.data.uint8 + (row + 1) * width,
                static_cast<uint8_t>(sums[row]));
    }
  }
  return kTfLiteOk;
}

TfLiteStatus Claim(TfLiteContext* context, TfLiteDelegate* delegate) {
  context->SetExternalContext(context, kTfLiteEdgeTpuContext,
                              &static_cast<Coral*>(delegate)->device);
  TfLiteIntArray* plan = nullptr;
  TF_LITE_ENSURE_STATUS(context->GetExecutionPlan(context, &plan));
  for (const int index : List(plan)) {
    TfLiteNode* node = nullptr;
    TfLiteRegistration* kind = nullptr;
    TF_LITE_ENSURE_STATUS(context->GetNodeAndRegistration(context, index, &node, &kind));
    if (kind->custom_name == nullptr || std::strcmp(kind->custom_name, "edgetpu-custom-op") != 0) {
      continue;
    }
    Replace(context, {Init, Free, Prepare, Invoke, nullptr, 0, "EdgeTpuDelegateForCustomOp", 1},
            {index}, delegate, kGarbage);
  }
  return kTfLiteOk;
}

}  // namespace
}  // namespace test_delegates

// There is one device, "usb". Asked for another, it gives no message.
TfLiteDelegate* tflite_plugin_create_delegate(const char* const* options_keys,
                                              const char* const* options_values, size_t num_options,
                                              void (* /*report_error*/)(const char*)) {
  for (size_t i = 0; i < num_options; ++i) {
    if (std::strcmp(options_keys[i], "device") == 0 && std::strcmp(options_values[i], "usb") != 0) {
      return nullptr;
    }
  }
  auto* coral = new test_delegates::Coral{
      {.Prepare = test_delegates::Claim, .flags = kTfLiteDelegateFlagsAllowDynamicTensors}};
  // The struct of its day ended before this field.
  std::memset(&coral->opaque_delegate_builder, test_delegates::kGarbage, sizeof(void*));
  return coral;
}

void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {
  delete static_cast<test_delegates::Coral*>(delegate);
}
