// The OpenCL devices of this machine, and a context on one.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "backends/opencl/api.h"
#include "backends/opencl/traits.h"
#include "twite/system.h"

namespace twite::opencl {

struct DeviceFacts {
  cl_platform_id platform = nullptr;
  cl_device_id id = nullptr;
  DeviceInfo info;
  std::string identity;  // Differs whenever built programs may.
  std::string build_options;
  Traits traits;
  size_t base_alignment = 0;  // Of a sub-buffer, in bytes.
  size_t cache_line = 0;
  uint64_t allocation_bytes = 0;  // The most for one buffer.
};

// Of every platform, in the loader's order. Fails with kUnsupported if there are none.
std::vector<DeviceFacts> FindDevices();

// Any thread may use it.
class Device {
 public:
  explicit Device(DeviceFacts facts);

  const DeviceFacts& facts() const { return facts_; }
  cl_context context() const { return context_.get(); }

  Owned<cl_command_queue> MakeQueue() const;
  Owned<cl_mem> Allocate(size_t bytes, cl_mem_flags flags = CL_MEM_READ_WRITE) const;
  // With both of these, the bytes are on the device for every queue on return.
  void Write(cl_mem memory, std::span<const std::byte> bytes) const;
  Owned<cl_mem> Upload(std::span<const std::byte> bytes) const;

 private:
  DeviceFacts facts_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> uploads_;
};

}  // namespace twite::opencl
