// MediaPipe's image operators store their options as the C structs of LiteRT's own.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/context.h"
#include "tflite/options.h"

namespace twite::ops {

// The struct's first `count` 32-bit fields.
std::vector<int32_t> MediaPipeOptions(const Context& context, size_t count);

tflite::Padding MediaPipePadding(int32_t field);

}  // namespace twite::ops
