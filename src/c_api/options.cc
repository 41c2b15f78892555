#include "c_api/options.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "runtime/compiled_model.h"

namespace twite::c_api {
namespace {

using Resolver = decltype(TfLiteInterpreterOptions::resolver);

template <typename Registration>
HostedKernel Host(const Registration* registration) {
  return HostedKernel::FromRegistration(registration, sizeof(Registration));
}

HostedKernel Host(const TfLiteOperator* op) { return HostedKernel::FromOperator(op); }

HostedKernel For(HostedKernel kernel, int32_t code, const char* name, int32_t min, int32_t max) {
  kernel.builtin_code = code;
  kernel.custom_name = name;
  kernel.min_version = min;
  kernel.max_version = max;
  return kernel;
}

template <typename Found, typename Code>
Resolver MakeResolver(const Found* (*builtin)(void*, Code, int),
                      const Found* (*custom)(void*, const char*, int), void* user_data) {
  return [=](const tflite::Operator& op) -> std::optional<HostedKernel> {
    const Found* found = nullptr;
    if (op.code != tflite::Builtin::CUSTOM) {
      if (builtin != nullptr) found = builtin(user_data, static_cast<Code>(op.code), op.version);
    } else if (custom != nullptr) {
      found = custom(user_data, op.custom_name.c_str(), op.version);
    }
    if (found == nullptr) return std::nullopt;
    return Host(found);
  };
}

bool Runs(const HostedKernel& kernel, const tflite::Operator& op) {
  return kernel.builtin_code == static_cast<int32_t>(op.code) && op.version >= kernel.min_version &&
         op.version <= kernel.max_version;
}

// What the Register_ functions of builtin_op_kernels.h give: it stands for Twite's own kernel.
bool IsBlank(const HostedKernel& kernel) {
  const TfLiteRegistration& calls = *kernel.registration;
  return !calls.init && !calls.prepare && !calls.invoke && !calls.registration_external;
}

}  // namespace

std::vector<HostedKernel> ResolveKernels(const TfLiteInterpreterOptions& options,
                                         const Model& model, bool only) {
  std::vector<HostedKernel> kernels = options.kernels;
  std::set<std::tuple<tflite::Builtin, std::string_view, int32_t>> seen;
  for (const tflite::Subgraph& subgraph : CompiledOf(model)->file().subgraphs) {
    for (const tflite::Operator& op : subgraph.operators) {
      if (!seen.emplace(op.code, op.custom_name, op.version).second) continue;
      if (const auto found = options.resolver ? options.resolver(op) : std::nullopt) {
        kernels.push_back(For(*found, static_cast<int32_t>(op.code), op.custom_name.c_str(),
                              op.version, op.version));
      }
      if (!only || op.code == tflite::Builtin::CUSTOM) continue;
      if (std::ranges::none_of(kernels, [&](const HostedKernel& each) { return Runs(each, op); })) {
        Unsupported("the model needs version {} of {}, which is not among the selected operators",
                    op.version, op.name());
      }
    }
  }
  std::erase_if(kernels, IsBlank);
  return kernels;
}

}  // namespace twite::c_api

using twite::c_api::For;
using twite::c_api::Host;
using twite::c_api::MakeResolver;
using twite::c_api::NotNull;
using twite::c_api::Reporter;

TfLiteInterpreterOptions* TfLiteInterpreterOptionsCreate() {
  return new (std::nothrow) TfLiteInterpreterOptions;
}

TfLiteInterpreterOptions* TfLiteInterpreterOptionsCopy(const TfLiteInterpreterOptions* from) {
  return Reporter().Make([&] { return new TfLiteInterpreterOptions(*NotNull(from, "`from`")); });
}

void TfLiteInterpreterOptionsDelete(TfLiteInterpreterOptions* options) { delete options; }

void TfLiteInterpreterOptionsSetNumThreads(TfLiteInterpreterOptions* options, int32_t num_threads) {
  options->num_threads = num_threads;
}

void TfLiteInterpreterOptionsAddDelegate(TfLiteInterpreterOptions* options,
                                         TfLiteOpaqueDelegate* delegate) {
  options->reporter.Try([&] { options->delegates.push_back(delegate); });
}

void TfLiteInterpreterOptionsSetErrorReporter(TfLiteInterpreterOptions* options,
                                              void (*reporter)(void*, const char*, va_list),
                                              void* user_data) {
  options->reporter = {reporter, user_data};
}

TfLiteStatus TfLiteInterpreterOptionsEnableCancellation(TfLiteInterpreterOptions* options,
                                                        bool enable) {
  options->cancellable = enable;
  return kTfLiteOk;
}

void TfLiteInterpreterOptionsSetEnableDelegateFallback(TfLiteInterpreterOptions* options,
                                                       bool enable) {
  options->falls_back = enable;
}

void TfLiteInterpreterOptionsSetUseNNAPI(TfLiteInterpreterOptions* /*options*/, bool /*enable*/) {}

void TfLiteInterpreterOptionsSetTelemetryProfiler(TfLiteInterpreterOptions* options,
                                                  TfLiteTelemetryProfilerStruct* profiler) {
  options->telemetry = profiler;
}

void TfLiteInterpreterOptionsAddOperator(TfLiteInterpreterOptions* options, TfLiteOperator* op) {
  options->reporter.Try([&] { options->kernels.push_back(Host(NotNull(op, "the operator"))); });
}

void TfLiteInterpreterOptionsAddBuiltinOp(TfLiteInterpreterOptions* options,
                                          TfLiteBuiltinOperator op,
                                          const TfLiteRegistration* registration,
                                          int32_t min_version, int32_t max_version) {
  options->reporter.Try([&] {
    options->kernels.push_back(
        For(Host(NotNull(registration, "the registration")), op, "", min_version, max_version));
  });
}

void TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptions* options, const char* name,
                                         const TfLiteRegistration* registration,
                                         int32_t min_version, int32_t max_version) {
  options->reporter.Try([&] {
    options->kernels.push_back(For(Host(NotNull(registration, "the registration")),
                                   kTfLiteBuiltinCustom, NotNull(name, "the operator's name"),
                                   min_version, max_version));
  });
}

void TfLiteInterpreterOptionsSetOpResolverExternalWithFallback(
    TfLiteInterpreterOptions* options,
    const TfLiteOperator* (*find_builtin_op_external)(void*, int, int),
    const TfLiteOperator* (*find_custom_op_external)(void*, const char*, int),
    const TfLiteRegistration* (*find_builtin_op)(void*, TfLiteBuiltinOperator, int),
    const TfLiteRegistration* (*find_custom_op)(void*, const char*, int), void* user_data) {
  options->reporter.Try([&] {
    options->resolver =
        [first = MakeResolver(find_builtin_op_external, find_custom_op_external, user_data),
         second = MakeResolver(find_builtin_op, find_custom_op, user_data)](
            const twite::tflite::Operator& op) {
          const auto found = first(op);
          return found ? found : second(op);
        };
  });
}

void TfLiteInterpreterOptionsSetOpResolverExternal(
    TfLiteInterpreterOptions* options, const TfLiteOperator* (*find_builtin_op)(void*, int, int),
    const TfLiteOperator* (*find_custom_op)(void*, const char*, int), void* user_data) {
  options->reporter.Try(
      [&] { options->resolver = MakeResolver(find_builtin_op, find_custom_op, user_data); });
}

// One for each size that a registration has had.
#define TWITE_SET_RESOLVER(suffix, Registration)                                                  \
  void TfLiteInterpreterOptionsSetOpResolver##suffix(                                             \
      TfLiteInterpreterOptions* options,                                                          \
      const Registration* (*builtin)(void*, TfLiteBuiltinOperator, int),                          \
      const Registration* (*custom)(void*, const char*, int), void* user_data) {                  \
    options->reporter.Try([&] { options->resolver = MakeResolver(builtin, custom, user_data); }); \
  }
TWITE_SET_RESOLVER(, TfLiteRegistration)
TWITE_SET_RESOLVER(V1, TfLiteRegistration_V1)
TWITE_SET_RESOLVER(V2, TfLiteRegistration_V2)
TWITE_SET_RESOLVER(V3, TfLiteRegistration_V3)
