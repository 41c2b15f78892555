// Whether a model's operators have definitions.
#pragma once

#include "tflite/model.h"

namespace twite::ops {

// Fails with one message that lists every operator which has no definition for its type.
void RequireSupported(const tflite::Model& model);

}  // namespace twite::ops
