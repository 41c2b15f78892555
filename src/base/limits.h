// The limits that let the rest of the engine index with plain 32-bit integers.
#pragma once

#include <cstdint>

#include "twite/status.h"
#include "twite/tensor.h"

namespace twite {

inline constexpr int kMaxRank = 8;
inline constexpr int64_t kMaxTensorElements = INT32_MAX;
inline constexpr int kMaxThreads = 256;

// Fails with `code` if the shape has a negative extent or is past a limit. An extent of 0 does not
// excuse the others, so the product of any of a checked shape's extents fits int32_t.
void CheckShape(const Shape& shape, StatusCode code = StatusCode::kInvalidModel);

// An extent worked out in 64 bits from untrusted options; Invalid if it is negative or too large.
int32_t CheckedExtent(int64_t extent);

}  // namespace twite
