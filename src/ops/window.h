// The geometry of convolutions and pools.
#pragma once

#include <cstdint>

#include "kernels/portable/window.h"
#include "tflite/options.h"

namespace twite::ops {

struct WindowOptions {
  int32_t taps = 1;
  int32_t stride = 1;
  int32_t dilation = 1;
};

// Checks the options, and works out the output extent and padding along one axis.
portable::Window SlideWindow(int32_t input, WindowOptions options, tflite::Padding padding);

}  // namespace twite::ops
