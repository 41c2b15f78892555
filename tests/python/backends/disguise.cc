// An OpenCL library that passes every call to the system's, but makes any driver show what the
// tests need. It is built with one of these macros:
//   BROKEN_COMPILER  no source builds, though binaries still load;
//   OWN_MEMORY       the device says that it does not share the host's memory.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#define REAL(name) reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name))

#ifdef BROKEN_COMPILER
cl_program clCreateProgramWithSource(cl_context context, cl_uint /*count*/, const char** /*texts*/,
                                     const size_t* /*lengths*/, cl_int* code) {
  const char* text = "#error out of order\n";
  return REAL(clCreateProgramWithSource)(context, 1, &text, nullptr, code);
}
#endif

#ifdef OWN_MEMORY
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info key, size_t size, void* value,
                       size_t* needed) {
  const cl_int code = REAL(clGetDeviceInfo)(device, key, size, value, needed);
  if (key == CL_DEVICE_HOST_UNIFIED_MEMORY) *static_cast<cl_bool*>(value) = CL_FALSE;
  return code;
}
#endif
