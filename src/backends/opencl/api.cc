#include "backends/opencl/api.h"

#include <dlfcn.h>

#include "base/error.h"
#include "base/os.h"

namespace twite::opencl {
namespace {

// It is never closed: drivers leave threads and exit handlers behind.
void* OpenLibrary() {
  if (const char* path = TrustedVariable("TWITE_OPENCL_LIBRARY");
      path != nullptr && *path != '\0') {
    if (void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL)) return library;
    Unsupported("the library that TWITE_OPENCL_LIBRARY names cannot be loaded: {}", dlerror());
  }
  // Some boards ship their driver under the second name, with no loader.
  for (const char* name : {"libOpenCL.so.1", "libOpenCL.so"}) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  Unsupported(
      "no OpenCL library can be loaded ({}); install ocl-icd-libopencl1 and your GPU's driver, or "
      "set TWITE_OPENCL_LIBRARY",
      dlerror());
}

void* FindFunction(void* library, const char* name) {
  void* function = dlsym(library, name);
  if (function == nullptr) Unsupported("the OpenCL library lacks {}; it needs version 1.2", name);
  return function;
}

Api Load() {
  void* library = OpenLibrary();
  Api api = {};
#define TWITE_FIND(name) \
  api.name = reinterpret_cast<decltype(api.name)>(FindFunction(library, "cl" #name));
  TWITE_OPENCL_FUNCTIONS(TWITE_FIND)
#undef TWITE_FIND
  return api;
}

std::string NameOf(cl_int code) {
#define TWITE_CASE(name) \
  case name:             \
    return #name
  switch (code) {
    TWITE_CASE(CL_DEVICE_NOT_AVAILABLE);
    TWITE_CASE(CL_COMPILER_NOT_AVAILABLE);
    TWITE_CASE(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    TWITE_CASE(CL_OUT_OF_RESOURCES);
    TWITE_CASE(CL_OUT_OF_HOST_MEMORY);
    TWITE_CASE(CL_BUILD_PROGRAM_FAILURE);
    TWITE_CASE(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    TWITE_CASE(CL_INVALID_VALUE);
    TWITE_CASE(CL_INVALID_BUILD_OPTIONS);
    TWITE_CASE(CL_INVALID_COMMAND_QUEUE);
    TWITE_CASE(CL_INVALID_KERNEL_NAME);
    TWITE_CASE(CL_INVALID_WORK_GROUP_SIZE);
    TWITE_CASE(CL_INVALID_BUFFER_SIZE);
    default:
      return Format("error {}", code);
  }
#undef TWITE_CASE
}

}  // namespace

const Api& Cl() {
  static const Api kApi = Load();  // A failure is tried again by the next call.
  return kApi;
}

void Check(cl_int code, std::string_view doing) {
  if (code == CL_SUCCESS) return;
  const bool memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY ||
                      code == CL_INVALID_BUFFER_SIZE;
  Fail(memory ? StatusCode::kOutOfMemory : StatusCode::kRunFailed, "OpenCL gave {} while {}",
       NameOf(code), doing);
}

}  // namespace twite::opencl
