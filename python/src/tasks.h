// The native half of futures: an AsyncRunner, whose threads never need the GIL.
#pragma once

#include "convert.h"

namespace twite::python {

void BindTasks(nb::module_& module);

}  // namespace twite::python
