// Precompiled packages.
#pragma once

#include "convert.h"

namespace twite::python {

void BindPackages(nb::module_& module);

}  // namespace twite::python
