// Checks of the limits that users set, and of the fixed ones that let the rest of the engine index
// with plain 32-bit integers.
#pragma once

#include <cstdint>
#include <string_view>

#include "twite/limits.h"
#include "twite/status.h"
#include "twite/tensor.h"

namespace twite {

inline constexpr int kMaxRank = 8;
inline constexpr int64_t kMaxTensorElements = INT32_MAX;
inline constexpr int kMaxThreads = 256;
inline constexpr int kMaxNesting = 128;  // Compiling recurses, and a thread's stack may be small.

// Each field of Limits, under the name that users set it by.
struct NamedLimit {
  const char* name;
  uint64_t Limits::*field;
};
inline constexpr NamedLimit kNamedLimits[] = {{"file_bytes", &Limits::file_bytes},
                                              {"memory_bytes", &Limits::memory_bytes},
                                              {"folding_bytes", &Limits::folding_bytes},
                                              {"tensors", &Limits::tensors},
                                              {"operators", &Limits::operators},
                                              {"nesting", &Limits::nesting},
                                              {"rank", &Limits::rank}};
static_assert(std::size(kNamedLimits) * sizeof(uint64_t) == sizeof(Limits));

// Fails with kInvalidArgument if a limit is set beyond what the engine can do.
void CheckLimits(const Limits& limits);

// Unsupported if `found` is more than `limit`, the field `name` of Limits. `what` is its unit.
void CheckLimit(std::string_view what, uint64_t found, std::string_view name, uint64_t limit);

// Fails with `code` if the shape has a negative extent or is past a limit. An extent of 0 does not
// excuse the others, so the product of any of a checked shape's extents fits int32_t.
void CheckShape(const Shape& shape, StatusCode code = StatusCode::kInvalidModel);

// An extent worked out in 64 bits from untrusted options; Invalid if it is negative or too large.
int32_t CheckedExtent(int64_t extent);

}  // namespace twite
