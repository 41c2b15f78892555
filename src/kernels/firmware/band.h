// Streams rows through a chain of layers. In each tick every layer computes a band of its output
// rows. A kernel knows nothing of this: it is called with a smaller window and moved pointers.
#pragma once

#include <stdint.h>
#include <string.h>

#include "kernels/firmware/call.h"
#include "kernels/portable/requantize.h"
#include "kernels/portable/window.h"

namespace twite {
namespace firmware {

constexpr int32_t kMaxLanes = 3;

// In tick t a layer computes the |step| output rows from first + t * step, of those that exist.
struct Band {
  // An operand whose memory starts, in tick t, with row first + t * step. Both are zero unless it
  // is a line buffer.
  struct Lane {
    int32_t row_bytes;  // Zero if the lane is unused.
    int16_t operand;
    int16_t first;
    int16_t step;
  };

  int16_t rows;
  int16_t first;
  int16_t step;
  Lane lanes[kMaxLanes];  // The output, then the inputs.

  // Narrows the whole layer's window and operands to one tick's. False if it has no rows.
  TWITE_OUT_OF_LINE bool Narrow(int32_t tick, portable::Window& window,
                                const void** operands) const {
    const int32_t start = first + tick * step;
    const int32_t begin = portable::Max<int32_t>(start, 0);
    const int32_t count = portable::Min<int32_t>(start + (step < 0 ? -step : step), rows) - begin;
    if (count <= 0) return false;
    const int32_t top = window.Source(begin, 0);
    const int32_t source = portable::Max<int32_t>(top, 0);
    window.input = portable::Min(top + window.Span(count), window.input) - source;
    window.output = count;
    window.pad = source - top;
    int32_t row = begin;
    for (const Lane& lane : lanes) {
      if (lane.row_bytes == 0) break;
      const int32_t skipped = (row - lane.first - tick * lane.step) * lane.row_bytes;
      operands[lane.operand] = static_cast<const uint8_t*>(operands[lane.operand]) + skipped;
      row = source;
    }
    return true;
  }
};

inline bool Narrow(portable::Window& rows, const Band& band, int32_t tick, const void** operands) {
  return band.Narrow(tick, rows, operands);
}

inline bool Narrow(int32_t& count, const Band& band, int32_t tick, const void** operands) {
  portable::Window rows = {band.rows, band.rows, 1, 1, 1, 0};
  if (!band.Narrow(tick, rows, operands)) return false;
  count = count / band.rows * rows.output;
  return true;
}

// The field that says how much a kernel computes: a window over rows, or a count of elements.
template <typename Kernel>
auto ExtentOf(Kernel& kernel) -> decltype((kernel.shape.rows)) {
  return kernel.shape.rows;
}
template <typename Kernel>
auto ExtentOf(Kernel& kernel) -> decltype((kernel.rows)) {
  return kernel.rows;
}
template <typename Kernel>
auto ExtentOf(Kernel& kernel) -> decltype((kernel.shape.count)) {
  return kernel.shape.count;
}
template <typename Kernel>
auto ExtentOf(Kernel& kernel) -> decltype((kernel.count)) {
  return kernel.count;
}
template <typename Kernel>
auto ExtentOf(Kernel& kernel) -> decltype((kernel.shape.loops[0].extent)) {
  return kernel.shape.loops[0].extent;
}

template <typename Kernel, size_t... kPositions>
TWITE_OUT_OF_LINE bool RunBand(const Kernel& layer, const Band& band, int32_t tick,
                               const void** operands) {
  Kernel kernel = layer;
  return !Narrow(ExtentOf(kernel), band, tick, operands) || Call(kernel, operands[kPositions]...);
}

// Spells out the positions 0 to kCount - 1, as <utility> would.
template <size_t kCount, size_t... kPositions>
struct Positions : Positions<kCount - 1, kCount - 1, kPositions...> {};

template <size_t... kPositions>
struct Positions<0, kPositions...> {
  template <typename Kernel>
  static TWITE_IN_LINE bool Run(const Kernel& layer, const Band& band, int32_t tick,
                                const void** operands) {
    return RunBand<Kernel, kPositions...>(layer, band, tick, operands);
  }
};

// As Call, for one tick's rows.
template <typename Kernel, typename... Operands>
TWITE_IN_LINE bool CallBand(const Kernel& layer, const Band& band, int32_t tick,
                            Operands... operands) {
  const void* addresses[] = {operands...};
  return Positions<sizeof...(Operands)>::Run(layer, band, tick, addresses);
}

// Moves the rows that the next tick still needs to the other end of a line buffer. The C library's
// memmove goes byte by byte in one direction, so this takes pieces that do not overlap.
inline TWITE_OUT_OF_LINE void Slide(uint8_t* to, const uint8_t* from, int32_t bytes) {
  const bool down = to < from;
  const int32_t distance = static_cast<int32_t>(down ? from - to : to - from);
  for (int32_t left = bytes; left > 0; left -= distance) {
    const int32_t piece = portable::Min(left, distance);
    const int32_t at = down ? bytes - left : left - piece;
    memcpy(to + at, from + at, static_cast<size_t>(piece));
  }
}

}  // namespace firmware
}  // namespace twite
