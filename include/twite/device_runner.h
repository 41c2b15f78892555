// Runs a KernelRunner's case as firmware under QEMU. Link twite::device_runner, into tests only. It
// needs the tools that `twite sim` does.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "twite/kernel_runner.h"

namespace twite {

struct DeviceOptions {
  std::string target;  // As for `twite compile`: "cortex-m4".
  // For a kernel written with the kit: the files to build, one of which has TWITE_KERNELS.
  std::vector<std::string> kernel_sources;
  int invokes = 1;
};

struct DeviceResult {
  std::vector<std::vector<std::byte>> outputs;  // After the last invoke.
  int64_t instructions = 0;                     // Of the first; 0 for the target "portable".
  std::vector<std::string> steps;               // The name of each kernel that ran.
};

// Invokes the case on the host and on the device, then resets the device and invokes it again.
// Fails if a KernelRunner would, if the two disagree, or if the device writes outside its memory or
// changes an input. An external context and mock subgraphs cannot leave the host, and are refused.
Result<DeviceResult> RunOnDevice(const KernelCase& test, const DeviceOptions& options);

}  // namespace twite
