// The layout of a string tensor: an int32 count, count + 1 int32 offsets from the start, and then
// the strings' bytes.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "twite/status.h"

namespace twite::tflite {

// Views into `bytes`, which may have any alignment. Fails with `code` if the layout is broken.
std::vector<std::string_view> DecodeStrings(std::span<const std::byte> bytes,
                                            StatusCode code = StatusCode::kInvalidModel);

// Fails with kInvalidArgument if the result would pass 2 GB.
SharedBytes EncodeStrings(std::span<const std::string_view> strings);

}  // namespace twite::tflite
