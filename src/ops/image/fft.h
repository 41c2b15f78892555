// What the Fourier operators share.
#pragma once

#include <cstdint>

#include "graph/builder.h"

namespace twite::ops {

// The twiddles operand of the kernels in kernels/portable/fft.h. Fails unless `length` is a power
// of two, up to 2^24.
graph::Value FftTwiddles(graph::Builder& builder, int32_t length);

}  // namespace twite::ops
