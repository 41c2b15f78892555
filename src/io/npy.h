// NumPy's .npy format.
#pragma once

#include <string>
#include <string_view>

#include "io/array.h"

namespace twite::io {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// Takes either byte order, C or Fortran order, and both kinds of fixed-width string. Never
// unpickles. Fails with kIoError.
Array DecodeNpy(std::string_view file);

// Quantised arrays are written as their codes. bfloat16, which NumPy lacks, becomes float32, and
// strings become fixed-width bytes.
std::string EncodeNpy(const Array& array);

}  // namespace twite::io
