// The one place that distrusts a .tflite file.
#pragma once

#include <string>

#include "base/bytes.h"
#include "tflite/model.h"

namespace twite::tflite {

// Verifies `file` and returns its graph. Constants point into `file` and keep it alive. External
// weights are looked for in `folder`; a model that has some is refused if `folder` is empty.
// Throws Error, naming the node or tensor at fault.
Model Read(const SharedBytes& file, const std::string& folder = {}, const Limits& limits = {});

}  // namespace twite::tflite
