// Reading a layer's weights and their quantisation.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/context.h"

namespace twite::ops {

// Input `position`, as the weights that multiply `input`. Per-channel scales must follow
// `channel_axis`.
Value Weights(const Context& context, int position, const Value& input, int rank, int channel_axis);

// Input `position`, which may be absent, as the bias of the weights at input 1.
Value Bias(const Context& context, int position);

// One for each output channel, finite and not negative.
std::vector<float> ChannelScales(const Value& weights, int32_t channels);

// The one that all channels share.
int32_t WeightZeroPoint(const Value& weights);

}  // namespace twite::ops
