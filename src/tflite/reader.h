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

// LiteRT gives a sum the type of its operands, so some files never set the type of an inner one.
// This sets it. Read calls it for each operator.
void MendTypeOfSum(const Operator& op, Subgraph& graph);

}  // namespace twite::tflite
