#include <new>

#include "c_api/options.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

namespace {

struct StandIn : TfLiteDelegate {
  int num_threads;
};

TfLiteStatus ClaimNothing(TfLiteContext* /*context*/, TfLiteDelegate* /*delegate*/) {
  return kTfLiteOk;
}

}  // namespace

std::optional<int> twite::c_api::XnnpackThreads(const TfLiteDelegate* delegate) {
  if (delegate->Prepare != ClaimNothing) return std::nullopt;
  return static_cast<const StandIn*>(delegate)->num_threads;
}

TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault() {
  return {.flags = TFLITE_XNNPACK_DELEGATE_FLAG_QS8 | TFLITE_XNNPACK_DELEGATE_FLAG_QU8,
          .weight_cache_file_descriptor = -1};
}

TfLiteDelegate* TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions* options) {
  return new (std::nothrow)
      StandIn{{.Prepare = ClaimNothing, .flags = kTfLiteDelegateFlagsAllowDynamicTensors},
              options == nullptr ? 0 : options->num_threads};
}

void TfLiteXNNPackDelegateDelete(TfLiteDelegate* delegate) {
  delete static_cast<StandIn*>(delegate);
}
