// Weights in the layouts of kernels/cortex_m/dsp_dot.h.
#pragma once

#include <cstdint>
#include <span>

#include "backends/cortex_m/channels.h"
#include "base/bytes.h"

namespace twite::cortex_m {

// A filter is runs of `run_bytes` weights, each of which is padded to whole steps.
SharedBytes PackForDot(std::span<const Channel> channels, int32_t runs, int32_t run_bytes,
                       bool with_scales);

SharedBytes PackForDepthwise(std::span<const Channel> channels, int32_t taps);

}  // namespace twite::cortex_m
