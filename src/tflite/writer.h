// The way back from a file graph to a .tflite file.
#pragma once

#include "base/bytes.h"
#include "tflite/model.h"

namespace twite::tflite {

// The same model always gives the same bytes. All data goes inline, aligned to 16 bytes, and
// tensors that point to the same bytes share one buffer. What Model does not hold is lost:
// calibration ranges, debug locations and the element types of variants.
//
// It writes what it is given, unchecked. Throws Error for UnknownOptions, or past 2 GB.
SharedBytes Write(const Model& model);

}  // namespace twite::tflite
