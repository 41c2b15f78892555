// libtwite_delegate.so: Twite as a classic external delegate. It reaches its host only through the
// structs that it is handed, so it loads where no TfLite symbol is exported, as in Python.
#include <charconv>
#include <cstdio>
#include <memory>

#include "abi/arrays.h"
#include "backends/registry.h"
#include "base/error.h"
#include "plugin/claims.h"
#include "plugin/partition.h"
#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/delegates/external/external_delegate_interface.h"
#include "tflite/printable.h"

namespace twite::plugin {
namespace {

struct Plugin : TfLiteDelegate {
  InstanceOptions options = {.num_threads = 0};
  bool verbose = false;
  Loader loader;
  LoopFinder loops;
};

template <typename Body>
TfLiteStatus Guard(TfLiteContext* context, const Body& body) {
  const Status status = Catch(body);
  if (status.ok()) return kTfLiteOk;
  context->ReportError(context, "twite: %s", status.message().c_str());
  return kTfLiteError;
}

// An old host has no way for `init` to fail, so null stands for that until `prepare`.
void* InitKernel(TfLiteContext* context, const char* buffer, size_t /*length*/) {
  const auto& params = *reinterpret_cast<const TfLiteDelegateParams*>(buffer);
  Partition* partition = nullptr;
  Guard(context, [&] {
    const std::vector<int> nodes = WithTheirWeights(*context, abi::Values(params.nodes_to_replace));
    auto& plugin = *static_cast<Plugin*>(params.delegate);
    partition = new Partition(Import(*context, nodes, abi::Values(params.output_tensors)),
                              plugin.options, plugin.loader);
  });
  return partition;
}

template <void (Partition::*kStep)(TfLiteContext&)>
TfLiteStatus CallKernel(TfLiteContext* context, TfLiteNode* node) {
  if (node->user_data == nullptr) return kTfLiteError;
  return Guard(context, [&] { (static_cast<Partition*>(node->user_data)->*kStep)(*context); });
}

constexpr TfLiteRegistration kKernel = {
    .init = InitKernel,
    .free = [](TfLiteContext*, void* partition) { delete static_cast<Partition*>(partition); },
    .prepare = CallKernel<&Partition::Prepare>,
    .invoke = CallKernel<&Partition::Invoke>,
    .builtin_code = kTfLiteBuiltinDelegate,
    .custom_name = "TwiteDelegate",
    .version = 1,
};

void Print(TfLiteContext& context, const Claims& claims) {
  std::fprintf(stderr, "twite: took %zu of %zu nodes\n", claims.taken.size(),
               claims.taken.size() + claims.declined.size());
  for (const auto& [node, reason] : claims.declined) {
    std::fprintf(stderr, "twite: left %s: %s\n", DescribeHostNode(context, node).c_str(),
                 reason.c_str());
  }
}

TfLiteStatus PrepareDelegate(TfLiteContext* context, TfLiteDelegate* delegate) {
  abi::IntArray nodes;
  TF_LITE_ENSURE_STATUS(Guard(context, [&] {
    Plugin& plugin = *static_cast<Plugin*>(delegate);
    const Claims claims = Claim(*context, plugin.loops.IsInLoop(*context));
    if (plugin.verbose) Print(*context, claims);
    nodes = abi::MakeIntArray(claims.taken);
  }));
  if (nodes->size == 0) return kTfLiteOk;
  return context->ReplaceNodeSubsetsWithDelegateKernels(context, kKernel, nodes.get(), delegate);
}

void SetOption(Plugin& plugin, std::string_view key, std::string_view value) {
  const auto refuse = [&](std::string_view wanted) {
    Fail(StatusCode::kInvalidArgument, "{} is \"{}\"; it must be {}", key, tflite::Printable(value),
         wanted);
  };
  if (key == "num_threads") {
    const auto [end, error] =
        std::from_chars(value.begin(), value.end(), plugin.options.num_threads);
    if (error != std::errc() || end != value.end() || plugin.options.num_threads < 1)
      refuse("a whole number, at least 1");
  } else if (key == "backend") {
    plugin.options.backend = value;
  } else if (key == "verbose") {
    // Python passes str(True).
    plugin.verbose = value == "1" || value == "true" || value == "True";
    if (!plugin.verbose && value != "0" && value != "false" && value != "False")
      refuse("true or false");
  } else {
    Fail(StatusCode::kInvalidArgument,
         "there is no option \"{}\"; there are num_threads, backend and verbose",
         tflite::Printable(key));
  }
}

TfLiteDelegate* Create(const char* const* keys, const char* const* values, uint32_t count) {
  auto plugin = std::make_unique<Plugin>();
  plugin->Prepare = PrepareDelegate;
  plugin->flags = kTfLiteDelegateFlagsAllowDynamicTensors;
  for (uint32_t i = 0; i < count; ++i) SetOption(*plugin, keys[i], values[i]);
  backends::Open(plugin->options.backend);  // A missing device is an error now, not at allocation.
  return plugin.release();
}

}  // namespace
}  // namespace twite::plugin

TfLiteDelegate* tflite_plugin_create_delegate(const char* const* options_keys,
                                              const char* const* options_values, size_t num_options,
                                              void (*report_error)(const char*)) {
  // Python passes the count as an int, which leaves the upper half of the register undefined.
  const auto made = twite::Catch([&] {
    return twite::plugin::Create(options_keys, options_values, static_cast<uint32_t>(num_options));
  });
  if (made.ok()) return *made;
  if (report_error != nullptr) report_error(made.status().message().c_str());
  return nullptr;
}

void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {
  delete static_cast<twite::plugin::Plugin*>(delegate);
}
