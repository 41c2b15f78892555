// The classes that a Function or an Interpreter is made from: a model, options and delegates.
#pragma once

#include "convert.h"

namespace twite::python {

void BindLoading(nb::module_& module);

}  // namespace twite::python
