#include "ops/window.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "base/math.h"

namespace twite::ops {

portable::Window SlideWindow(int32_t input, WindowOptions options, tflite::Padding padding) {
  const auto [taps, stride, dilation] = options;
  Require(taps > 0 && stride > 0 && dilation > 0,
          "the window has size {}, stride {} and dilation {}; each must be at least 1", taps,
          stride, dilation);
  const int64_t reach = int64_t{taps - 1} * dilation + 1;
  const int64_t starts = padding == tflite::Padding::kSame ? input : input - reach + 1;
  Require(starts > -stride, "a window of {} does not fit an unpadded extent of {}", reach, input);
  const int64_t output = DivideRoundingUp(std::max<int64_t>(starts, 0), stride);
  const int32_t span = CheckedExtent(std::max<int64_t>(output - 1, 0) * stride + reach);
  const int32_t pad = output > 0 ? std::max(span - input, 0) / 2 : 0;
  return {input, static_cast<int32_t>(output), taps, stride, dilation, pad};
}

}  // namespace twite::ops
