// LiteRT's custom_op_registerers.
#pragma once

#include "convert.h"
#include "twite/instance.h"

namespace twite::python {

// Calls `registerer` with the address of a tflite::MutableOpResolver, and takes what it adds.
void AddCustomOps(InstanceOptions& options, nb::handle registerer);

}  // namespace twite::python
