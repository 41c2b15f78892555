// From a file's scales, zero points and fused activations to kernel parameters.
#pragma once

#include <cstdint>
#include <string_view>

#include "kernels/portable/requantize.h"
#include "tflite/options.h"
#include "twite/tensor.h"

namespace twite::ops {

// Fails unless `type` has one positive, finite scale, and a zero point that its element can hold.
// `role` names the tensor in the message: "input".
void RequireQuantized(const TensorType& type, std::string_view role);

// The nearest multiplier to `real`, which must be finite and not negative. One below 2^-32 is zero,
// and one of 2^31 or more is the largest, which saturates as it would.
portable::Multiplier ToMultiplier(double real);

// The codes that a fused activation lets through, for an output of any integer type up to 32 bits.
portable::OutputRange IntegerRange(tflite::Activation activation, const TensorType& output);

portable::FloatRange RealRange(tflite::Activation activation);

}  // namespace twite::ops
