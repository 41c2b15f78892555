// The OpenCL back end, for the GPUs of edge boards and desktops.
#pragma once

#include "backends/registry.h"

namespace twite::opencl {

// Nothing of OpenCL is loaded until its devices are asked for.
backends::Provider MakeProvider();

}  // namespace twite::opencl
