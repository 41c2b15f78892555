#include "kernels/scales.h"

#include <algorithm>
#include <bit>

namespace twite::simd {
namespace {

int32_t FloatBits(double value) { return std::bit_cast<int32_t>(static_cast<float>(value)); }

// What one unit of the mantissa is worth.
double Unit(portable::Multiplier multiplier) {
  return static_cast<double>(int64_t{1} << (multiplier.shift + 31)) * 0x1p-62;
}

}  // namespace

void WriteFloatScales(const portable::Multiplier* multipliers, int lanes, int32_t* header) {
  for (int lane = 0; lane < lanes; ++lane) {
    const auto [mantissa, shift] = multipliers[lane];
    const double unit = Unit(multipliers[lane]);
    header[lane + lanes] = FloatBits((mantissa & ~127) * unit);
    header[lane + 2 * lanes] = FloatBits((mantissa & 127) * unit);
    header[lane + 3 * lanes] = FloatBits(shift < 0 ? unit * 0x1p30 : 0);
  }
}

// Under a ReLU the nudge has one sign, and nearly all of `nudge + 1/2` can move into the bias as a
// whole number of multipliers. The rest takes the nudge's place, cut to a float's 24 bits. That
// changes a result only if some sum passes a threshold by less than what was cut. Each threshold's
// margin follows from the last one's, so all 255 are checked; about one channel in 300,000 fails.
bool WriteFloatReluScales(const portable::Multiplier* multipliers, int lanes, int32_t* header,
                          LeastMargins find_least) {
  int32_t moved[kMaxBlockLanes] = {};
  int32_t kept[kMaxBlockLanes] = {};
  uint32_t cut[kMaxBlockLanes] = {};
  Margins margins = {};
  for (int lane = 0; lane < lanes; ++lane) {
    const auto [mantissa, shift] = multipliers[lane];
    if (shift >= 0) continue;
    const int64_t one = int64_t{1} << (31 - shift);
    const int64_t constant = one / 2 + (1 << 30);
    const auto rest = static_cast<int32_t>(constant % mantissa);
    moved[lane] = static_cast<int32_t>(constant / mantissa) + (rest > mantissa / 2 ? 1 : 0);
    kept[lane] = (rest > mantissa / 2 ? rest - mantissa : rest);
    cut[lane] = kept[lane] & 63;
    kept[lane] &= ~63;
    margins.modulus[lane] = mantissa;
    margins.margin[lane] = rest;
    margins.step[lane] = static_cast<uint32_t>(one % mantissa);
  }

  find_least(margins);
  for (int lane = 0; lane < lanes; ++lane) {
    if (margins.margin[lane] < cut[lane]) return false;
  }

  WriteFloatScales(multipliers, lanes, header);
  for (int lane = 0; lane < lanes; ++lane) {
    header[lane] = static_cast<int32_t>(int64_t{header[lane]} + moved[lane]);
    const bool rounds_twice = multipliers[lane].shift < 0;
    header[lane + 3 * lanes] = FloatBits(rounds_twice ? kept[lane] * Unit(multipliers[lane]) : 0.5);
  }
  return true;
}

void WriteIntegerScales(const portable::Multiplier* multipliers, int lanes, int32_t* header) {
  for (int lane = 0; lane < lanes; ++lane) {
    const auto [mantissa, shift] = multipliers[lane];
    header[lane + lanes] = mantissa;
    header[lane + 2 * lanes] = std::max(shift, 0);
    header[lane + 3 * lanes] = std::min(shift, 0);
  }
}

// These have no shift to the left. A multiplier of one can do without: it becomes the largest
// mantissa, which changes no sum that does not saturate.
bool WriteIntegerReluScales(const portable::Multiplier* multipliers, int lanes, int32_t* header) {
  for (int lane = 0; lane < lanes; ++lane) {
    const auto [mantissa, shift] = multipliers[lane];
    if (shift > 0 && (shift != 1 || mantissa != 1 << 30)) return false;
  }
  WriteIntegerScales(multipliers, lanes, header);
  for (int lane = 0; lane < lanes; ++lane) {
    if (multipliers[lane].shift > 0) header[lane + lanes] = INT32_MAX;
  }
  return true;
}

}  // namespace twite::simd
