// What the C API's handles for a model and for options hold.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "c_api/reporter.h"
#include "tensorflow/lite/c/c_api_experimental.h"
#include "tflite/model.h"
#include "twite/delegate.h"
#include "twite/model.h"

struct TfLiteModel {
  twite::Model model;
};

struct TfLiteInterpreterOptions {
  int num_threads = 1;
  twite::c_api::Reporter reporter;
  std::vector<TfLiteDelegate*> delegates;
  std::vector<twite::HostedKernel> kernels;
  // Asked about each kind of operator in the model. It comes before `kernels`.
  std::function<std::optional<twite::HostedKernel>(const twite::tflite::Operator&)> resolver;
  TfLiteTelemetryProfilerStruct* telemetry = nullptr;
  bool cancellable = false;
  bool falls_back = false;
};

namespace twite::c_api {

// The kernels that `options` supply for `model`. With `only`, every built-in operator needs one.
std::vector<HostedKernel> ResolveKernels(const TfLiteInterpreterOptions& options,
                                         const Model& model, bool only);

// If `delegate` is the stand-in for XNNPACK, its thread count, which may be 0.
std::optional<int> XnnpackThreads(const TfLiteDelegate* delegate);

}  // namespace twite::c_api
