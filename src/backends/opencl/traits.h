// What the kernels' writers need to know of a device.
#pragma once

#include <cstddef>
#include <cstdint>

namespace twite::opencl {

struct Traits {
  int32_t group_size = 64;    // Work-items in each group; a power of two.
  int32_t busy_items = 1024;  // With fewer work-items than this, part of the device is idle.
  size_t argument_bytes = 1024;
  size_t buffer_bytes = size_t{1} << 30;  // The largest buffer. It keeps every index within an int.
  bool exact_division = true;
};

}  // namespace twite::opencl
