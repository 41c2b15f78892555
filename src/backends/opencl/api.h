// The OpenCL 1.2 API, from a loader that is opened on first use, so that Twite starts without one.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string_view>
#include <type_traits>

namespace twite::opencl {

// clang-format off
#define TWITE_OPENCL_FUNCTIONS(X) \
  X(BuildProgram) X(CreateBuffer) X(CreateCommandQueue) X(CreateContext) X(CreateKernel) \
  X(CreateProgramWithBinary) X(CreateProgramWithSource) X(CreateSubBuffer) X(CreateUserEvent) \
  X(EnqueueBarrierWithWaitList) X(EnqueueNDRangeKernel) X(EnqueueReadBuffer) \
  X(EnqueueWriteBuffer) X(Finish) X(Flush) X(GetDeviceIDs) X(GetDeviceInfo) X(GetPlatformIDs) \
  X(GetPlatformInfo) X(GetProgramBuildInfo) X(GetProgramInfo) X(ReleaseCommandQueue) \
  X(ReleaseContext) X(ReleaseEvent) X(ReleaseKernel) X(ReleaseMemObject) X(ReleaseProgram) \
  X(SetKernelArg) X(SetUserEventStatus) X(WaitForEvents)
// clang-format on

struct Api {
#define TWITE_DECLARE(name) decltype(&::cl##name) name;
  TWITE_OPENCL_FUNCTIONS(TWITE_DECLARE)
#undef TWITE_DECLARE
};

// The library that TWITE_OPENCL_LIBRARY names, or else the system's. Fails with kUnsupported.
const Api& Cl();

// Fails unless `code` is CL_SUCCESS. `doing` completes "OpenCL gave CL_OUT_OF_RESOURCES while ...".
void Check(cl_int code, std::string_view doing);

struct Release {
  void operator()(cl_command_queue queue) const { Cl().ReleaseCommandQueue(queue); }
  void operator()(cl_context context) const { Cl().ReleaseContext(context); }
  void operator()(cl_event event) const { Cl().ReleaseEvent(event); }
  void operator()(cl_kernel kernel) const { Cl().ReleaseKernel(kernel); }
  void operator()(cl_mem memory) const { Cl().ReleaseMemObject(memory); }
  void operator()(cl_program program) const { Cl().ReleaseProgram(program); }
};

template <typename Object>
using Owned = std::unique_ptr<std::remove_pointer_t<Object>, Release>;

// Calls one of the functions that return an object and put their status in a last argument.
template <typename Function, typename... Arguments>
auto Create(std::string_view doing, Function function, Arguments... arguments) {
  cl_int code = CL_SUCCESS;
  Owned<decltype(function(arguments..., &code))> object(function(arguments..., &code));
  Check(code, doing);
  return object;
}

}  // namespace twite::opencl
