#include "backends/cpu/dense/compact_weights.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>

#include "graph/derived.h"

namespace twite::cpu {
namespace {

using simd::WeightFormat;

// Bits of floats.
constexpr int32_t kLeastNormalHalf = 0x38800000;
constexpr int32_t kBeyondHalves = 0x47800000;
// The sum of this and a subnormal half has that half as its last bits.
constexpr float kSubnormalCarrier = 0.5F;

int32_t MagnitudeBits(float value) { return std::bit_cast<int32_t>(value) & INT32_MAX; }

// These loops have no branches, so that the compiler vectorises them.

bool AreHalves(std::span<const float> weights) {
  int32_t lost = 0;
  for (const float weight : weights) {
    const int32_t bits = MagnitudeBits(weight);
    const int32_t kept = MagnitudeBits((std::abs(weight) + kSubnormalCarrier) - kSubnormalCarrier);
    lost |= (bits & 0x1fff) | -int32_t{bits >= kBeyondHalves} |
            (-int32_t{bits < kLeastNormalHalf} & (bits ^ kept));
  }
  return lost == 0;
}

float NearestWhole(float value) {
  constexpr float kRounder = 12582912.0F;
  return (value + kRounder) - kRounder;
}

bool AreMultiples(std::span<const float> weights, float scale) {
  const float inverse = 1 / scale;
  int32_t wrong = 0;
  for (const float weight : weights) {
    const float code = NearestWhole(weight * inverse);
    wrong |= int32_t{code * scale != weight} | int32_t{code < INT8_MIN} | int32_t{code > INT8_MAX};
  }
  return wrong == 0;
}

// The least weight is a small multiple of the scale, and was rounded once.
std::optional<float> FindScale(std::span<const float> weights) {
  uint32_t least = UINT32_MAX;  // Less one, so that zeros do not count.
  for (const float weight : weights) least = std::min<uint32_t>(least, MagnitudeBits(weight) - 1);
  if (least == UINT32_MAX) return 1;
  const auto sample = weights.first(std::min<size_t>(weights.size(), 8));
  for (int32_t code = 1; code <= -INT8_MIN; ++code) {
    const float guess = std::bit_cast<float>(least + 1) / static_cast<float>(code);
    if (!std::isnormal(guess)) break;
    for (const int32_t error : {0, -1, 1}) {
      const auto scale = std::bit_cast<float>(MagnitudeBits(guess) + error);
      if (AreMultiples(sample, scale) && AreMultiples(weights, scale)) return scale;
    }
  }
  return std::nullopt;
}

}  // namespace

WeightFormat SmallestRealFormat(const graph::LazyBytes& weights, int32_t depth) {
  const auto all_channels = [&](auto fits) {
    const std::span<const float> reals = weights.as<float>();
    for (size_t first = 0; first < reals.size(); first += depth) {
      if (!fits(reals.subspan(first, depth))) return false;
    }
    return true;
  };
  const graph::Notes format = graph::Analyze(
      graph::Recipe("real format", weights, depth),
      {.max = static_cast<int32_t>(WeightFormat::kScaledInt8)}, [&] {
        return graph::Notes{static_cast<int32_t>(all_channels(FindScale) ? WeightFormat::kScaledInt8
                                                 : all_channels(AreHalves)
                                                     ? WeightFormat::kFloat16
                                                     : WeightFormat::kFloat32)};
      });
  return static_cast<WeightFormat>(format[0]);
}

bool FitsNibbles(const graph::LazyBytes& weights) {
  return graph::Analyze(graph::Recipe("nibbles", weights), {}, [&] {
           constexpr size_t kPiece = 256;  // Wider weights mostly show in the first.
           const std::span<const int8_t> codes = weights.as<int8_t>();
           uint8_t all = 0;
           for (size_t first = 0; first < codes.size() && all < 16; first += kPiece) {
             for (const int8_t code :
                  codes.subspan(first, std::min(kPiece, codes.size() - first))) {
               all |= static_cast<uint8_t>(code + 8);
             }
           }
           return graph::Notes{all < 16 ? 1 : 0};
         })[0] != 0;
}

int32_t SumOf(std::span<const int8_t> weights) {
  return static_cast<int32_t>(std::accumulate(weights.begin(), weights.end(), uint32_t{0}));
}

void ToFloat16(std::span<const float> weights, uint16_t* halves) {
  for (const float weight : weights) {
    const int32_t bits = MagnitudeBits(weight);
    const int32_t normal = (bits - kLeastNormalHalf + (1 << 23)) >> 13;
    const int32_t subnormal = MagnitudeBits(std::abs(weight) + kSubnormalCarrier) & 0x3ff;
    const int32_t small = -int32_t{bits < kLeastNormalHalf};
    const int32_t sign = std::bit_cast<int32_t>(weight) >> 16 & 0x8000;
    *halves++ = static_cast<uint16_t>(sign | (subnormal & small) | (normal & ~small));
  }
}

float ToScaledInt8(std::span<const float> weights, int8_t* codes) {
  const std::optional<float> scale = FindScale(weights);
  graph::RequireOfNotes(scale.has_value());
  const float inverse = 1 / scale.value_or(1);
  for (const float weight : weights) *codes++ = static_cast<int8_t>(NearestWhole(weight * inverse));
  return scale.value_or(1);
}

}  // namespace twite::cpu
