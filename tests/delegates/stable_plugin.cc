// A stable delegate that takes each float NEG. It imports the opaque functions from its host.
#include <cstdlib>

#include "tensorflow/lite/acceleration/configuration/c/stable_delegate.h"
#include "tensorflow/lite/c/c_api_opaque.h"

namespace {

TfLiteStatus Invoke(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  if (TfLiteOpaqueNodeNumberOfOutputs(node) == 0) return kTfLiteOk;  // Nothing reads the result.
  const TfLiteOpaqueTensor* input = TfLiteOpaqueNodeGetInput(context, node, 0);
  const auto* from = static_cast<const float*>(TfLiteOpaqueTensorData(input));
  auto* to =
      static_cast<float*>(TfLiteOpaqueTensorData(TfLiteOpaqueNodeGetOutput(context, node, 0)));
  for (size_t i = 0; i < TfLiteOpaqueTensorByteSize(input) / sizeof(float); ++i) to[i] = -from[i];
  return kTfLiteOk;
}

TfLiteStatus Claim(TfLiteOpaqueContext* context, TfLiteOpaqueDelegate* delegate, void* /*data*/) {
  const int count = static_cast<int>(TfLiteOpaqueContextGetNumNodes(context));
  for (int index = 0; index < count; ++index) {
    TfLiteOpaqueNode* node = nullptr;
    TfLiteOperator* kind = nullptr;
    TF_LITE_ENSURE_STATUS(TfLiteOpaqueContextGetNodeAndRegistration(context, index, &node, &kind));
    if (TfLiteOperatorGetBuiltInCode(kind) != kTfLiteBuiltinNeg ||
        TfLiteOpaqueTensorType(TfLiteOpaqueNodeGetInput(context, node, 0)) != kTfLiteFloat32) {
      continue;
    }
    TfLiteOperator* kernel = TfLiteOperatorCreate(kTfLiteBuiltinDelegate, "Negate", 1, nullptr);
    TfLiteOperatorSetInvoke(kernel, Invoke);
    TfLiteIntArray* nodes = TfLiteIntArrayCreate(1);
    nodes->data[0] = index;
    const TfLiteStatus status =
        TfLiteOpaqueContextReplaceNodeSubsetsWithDelegateKernels(context, kernel, nodes, delegate);
    TfLiteIntArrayFree(nodes);
    TF_LITE_ENSURE_STATUS(status);
  }
  return kTfLiteOk;
}

TfLiteOpaqueDelegate* Create(const void* settings) {
  if (settings == nullptr || std::getenv("TFLITE_STABLE_DELEGATE_LIBRARY_PATH") == nullptr) {
    return nullptr;
  }
  const TfLiteOpaqueDelegateBuilder builder = {.Prepare = Claim};
  return TfLiteOpaqueDelegateCreate(&builder);
}

void Destroy(TfLiteOpaqueDelegate* delegate) { TfLiteOpaqueDelegateDelete(delegate); }

constexpr TfLiteOpaqueDelegatePlugin kPlugin = {Create, Destroy};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" TFL_CAPI_EXPORT const TfLiteStableDelegate TFL_TheStableDelegate = {
    ABI_VERSION, "negate", "1.0", &kPlugin};
