#include "registerers.h"

#include "ops/registry.h"
#include "tensorflow/lite/mutable_op_resolver.h"

namespace twite::python {

void AddCustomOps(InstanceOptions& options, nb::handle registerer) {
  ::tflite::MutableOpResolver resolver;
  registerer(reinterpret_cast<uintptr_t>(&resolver));
  resolver.ForEach([&](const TfLiteRegistration& registration, const std::string& name,
                       int min_version, int max_version) {
    // An empty registration stands for Twite's own kernel.
    const tflite::Operator op = {static_cast<tflite::Builtin>(registration.builtin_code), name};
    const bool empty = !registration.invoke && !registration.registration_external;
    if (empty && ops::FindDefinition(op) != nullptr) return;
    HostedKernel kernel = HostedKernel::FromRegistration(&registration, sizeof(registration));
    kernel.builtin_code = registration.builtin_code;
    kernel.custom_name = name;
    kernel.min_version = min_version;
    kernel.max_version = max_version;
    options.host.kernels.push_back(std::move(kernel));
  });
}

}  // namespace twite::python
