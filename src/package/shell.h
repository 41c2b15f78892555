// The model that other tools see in a package.
#pragma once

#include "tflite/model.h"

namespace twite::package {

// It has the interface, metadata and label files of `source`. Each entry point is one custom
// operator, whose last input is `payload`.
tflite::Model MakeShell(const tflite::Model& source, const SharedBytes& payload);

}  // namespace twite::package
