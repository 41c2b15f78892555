// From an array that the user saved to an input tensor.
#pragma once

#include "io/array.h"

namespace twite::cli {

// An array of the input's own type is taken as it is. Floats are real values, and are quantised.
// Other types are converted only where no value changes.
//
// Its shape may differ from the input's by axes of extent 1, in the batch, or along free axes; in
// the last two cases the result keeps the array's extents.
io::Array FitArray(io::Array array, const TensorInfo& input);

// Real zeros, or empty strings.
io::Array Zeros(const TensorType& input);

// Seeded noise for floats and quantised tensors. Other integers may be indices, so they are zero.
io::Array Noise(const TensorType& input);

}  // namespace twite::cli
