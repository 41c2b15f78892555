// The scales in the header of an int8 block, as each kind of instruction set wants them. They are
// plain C++, so that any CPU can pack weights for any other. See simd::Int8Kernels::write_scales.
#pragma once

#include <cstdint>

#include "kernels/simd/dot/tiles.h"

namespace twite::simd {

inline constexpr int kMaxBlockLanes = kMaxTileVectors * 16;

// For each lane, a margin that falls by `step` at each threshold, modulo `modulus`.
struct Margins {
  static constexpr int kThresholds = 255;

  uint32_t margin[kMaxBlockLanes];
  uint32_t step[kMaxBlockLanes];
  uint32_t modulus[kMaxBlockLanes];
};

// Replaces each margin with the least that it becomes.
using LeastMargins = void (*)(Margins& margins);

// For x86, which rescales in floating point.
void WriteFloatScales(const portable::Multiplier* multipliers, int lanes, int32_t* header);
bool WriteFloatReluScales(const portable::Multiplier* multipliers, int lanes, int32_t* header,
                          LeastMargins find_least);

// For Arm.
void WriteIntegerScales(const portable::Multiplier* multipliers, int lanes, int32_t* header);
bool WriteIntegerReluScales(const portable::Multiplier* multipliers, int lanes, int32_t* header);

}  // namespace twite::simd
