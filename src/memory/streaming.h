// Schedules rows through a chain of layers, so that a tensor inside the chain needs only a line
// buffer, and the chain's output may overlap the input rows that it has finished with.
//
// The chain runs in ticks. In each, every layer computes a fixed number of rows: just enough for
// the layers that read them. Nothing is computed twice. Rows go down the image or up it, whichever
// suits the places that the input and the output get.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "kernels/portable/window.h"
#include "memory/arena.h"

namespace twite::memory {

// An operand that is read or written row by row.
struct Image {
  int operand = 0;
  int buffer = 0;
  size_t row_bytes = 0;
  bool whole = false;  // Whether it is all of its buffer.
};

// One kernel call, as the planner sees it.
struct Layer {
  portable::Window rows = {};  // With no taps it cannot be cut into bands.
  std::vector<Image> inputs;
  std::optional<Image> output;
  std::vector<int> others;  // The buffers of its other operands.
  bool in_place = false;    // Whether the output may have an input's address.
  bool ordered = false;     // Whether its bands must go down the image.
  double instructions = 0;
  double call_instructions = 0;
  int32_t tile_rows = 1;  // A band that is not a multiple of this adds `leftover_instructions`.
  double leftover_instructions = 0;
};

// Buffers that the planner does not place have a lifetime of no bytes.
struct Workload {
  std::vector<Layer> layers;
  std::vector<BufferLifetime> buffers;
};

// Rows that advance with time: in tick t, those from first + t * step.
struct Cursor {
  int32_t first = 0;
  int32_t step = 0;
};

// Holds a few rows of a tensor. After each tick, the last `kept_bytes` move to its other end.
struct LineBuffer {
  int buffer = 0;
  Cursor start;
  size_t bytes = 0;
  size_t kept_bytes = 0;
};

struct Schedule {
  int32_t ticks = 0;
  std::vector<Cursor> bands;  // For each layer of the chain; each has |step| rows.
  std::vector<LineBuffer> lines;
  double instructions = 0;  // What the further calls and the moves add.
};

// The layers from `first` to `last`.
struct Chain {
  size_t first = 0;
  size_t last = 0;
  int32_t band = 0;  // The rows that the last layer computes in a tick; 0 if it is called whole.

  bool operator==(const Chain&) const = default;
};

// Nothing if the layers cannot run in step.
std::optional<Schedule> ScheduleRows(const Workload& workload, const Chain& chain, bool upward);

// How far the chain's last output must stay ahead of `input`, which nothing else needs afterwards.
// Going down that is between their starts, and going up between their ends. Nothing if `input` is
// not read row by row.
std::optional<size_t> Headroom(const Workload& workload, const Chain& chain,
                               const Schedule& schedule, int input);

}  // namespace twite::memory
