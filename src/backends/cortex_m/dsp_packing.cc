#include "backends/cortex_m/dsp_packing.h"

#include <array>
#include <vector>

namespace twite::cortex_m {
namespace {

// The mantissas, then a word with all of the shifts.
void AppendScales(std::span<const Channel> channels, std::vector<uint32_t>& words) {
  uint32_t shifts = 0;
  for (size_t i = 0; i < channels.size(); ++i) {
    words.push_back(2 * static_cast<uint32_t>(channels[i].multiplier.mantissa));
    shifts |= static_cast<uint32_t>(-channels[i].multiplier.shift - 1)
              << (32 / channels.size() * i);
  }
  words.push_back(shifts);
}

SharedBytes Frozen(const std::vector<uint32_t>& words) {
  return SharedBytes::Copy(std::as_bytes(std::span(words)));
}

}  // namespace

SharedBytes PackForDot(std::span<const Channel> channels, int32_t runs, int32_t run_bytes,
                       bool with_scales) {
  std::vector<uint32_t> words;
  for (size_t first = 0; first < channels.size(); first += 2) {
    const std::array pair = {channels[first],
                             first + 1 < channels.size() ? channels[first + 1] : Channel()};
    for (const Channel& channel : pair) words.push_back(channel.bias);
    for (size_t run = 0; run < static_cast<size_t>(runs); ++run) {
      for (int32_t step = 0; step < run_bytes; step += 4) {
        for (const Channel& channel : pair) {
          uint32_t& word = words.emplace_back(0);
          for (int32_t i = 0; i < 4 && step + i < run_bytes; ++i) {
            word |= uint32_t{static_cast<uint8_t>(channel.weight(run * run_bytes + step + i))}
                    << (8 * i);
          }
        }
      }
    }
    if (with_scales) AppendScales(pair, words);
  }
  return Frozen(words);
}

SharedBytes PackForDepthwise(std::span<const Channel> channels, int32_t taps) {
  std::vector<uint32_t> words;
  for (size_t first = 0; first < channels.size(); first += 4) {
    const std::span<const Channel> four = channels.subspan(first, 4);
    for (const Channel& channel : four) words.push_back(channel.bias);
    for (int32_t tap = 0; tap < taps; tap += 2) {
      for (const Channel& channel : four) {
        const auto half = [&](int32_t index) {
          return uint32_t{static_cast<uint16_t>(int16_t{channel.weight(index)})};
        };
        words.push_back(half(tap) | half(tap + 1) << 16);
      }
    }
    AppendScales(four, words);
  }
  return Frozen(words);
}

}  // namespace twite::cortex_m
