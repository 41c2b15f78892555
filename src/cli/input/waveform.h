// From a sound file to an input tensor.
#pragma once

#include <string>
#include <string_view>

#include "io/array.h"

namespace twite::cli {

struct WaveformInput {
  io::Array array;
  std::string note;  // For the user, if the sound was cut or padded to fit.
};

// Samples run from -1 to 1, or over the whole range of an int16 input that is not quantised.
// `sample_rate` is the model's, or 0 if nothing gives it; then only a file of exactly the input's
// length is taken, since a wrong rate would give a wrong answer without any sign.
WaveformInput ReadWaveformInput(std::string_view file, const TensorInfo& input, int sample_rate);

}  // namespace twite::cli
