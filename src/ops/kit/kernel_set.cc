#include "ops/kit/kernel_set.h"

#include <dlfcn.h>

#include "base/error.h"
#include "twite/kernel.h"

namespace twite::ops {

KernelSet::KernelSet(const ModelOptions& options) {
  for (const std::string& path : options.kernel_libraries) Load(path);
  for (const KernelRegistration& registration : options.kernels) Add(registration);
}

void KernelSet::Load(const std::string& path) {
  // Without a slash, the loader would search the system's folders and not the current one.
  const std::string file = path.find('/') == std::string::npos ? "./" + path : path;
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) Fail(StatusCode::kIoError, "cannot load kernels: {}", dlerror());
  libraries_.emplace_back(library, dlclose);

  const auto list_kernels =
      reinterpret_cast<decltype(&twite_kernels)>(dlsym(library, "twite_kernels"));
  const kit::KernelList* list = list_kernels != nullptr ? list_kernels() : nullptr;
  if (list == nullptr) {
    Fail(StatusCode::kInvalidArgument, "{} has no kernels; list them with TWITE_KERNELS", path);
  }
  if (list->abi_version != kit::kAbiVersion) {
    Unsupported("{} was built for version {} of twite/kernel.h; build it again with version {}",
                path, list->abi_version, kit::kAbiVersion);
  }
  for (int32_t i = 0; i < list->count; ++i) Add({&list->kernels[i]});
}

void KernelSet::Add(KernelRegistration registration) {
  const kit::Kernel* kernel = registration.kernel;
  if (kernel == nullptr || kernel->name == nullptr) {
    Fail(StatusCode::kInvalidArgument, "a kernel has no name");
  }
  if (kernel->invoke == nullptr) {
    Fail(StatusCode::kInvalidArgument, "the kernel for {} has no invoke function", kernel->name);
  }
  registrations_.push_back(registration);
}

}  // namespace twite::ops
