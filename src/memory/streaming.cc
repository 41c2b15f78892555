#include "memory/streaming.h"

#include <algorithm>
#include <climits>

#include "base/math.h"

namespace twite::memory {
namespace {

// Keeps every row number that the device computes within 16 bits.
constexpr int64_t kMaxRows = 4096;
// newlib's memcpy on Cortex-M4, for word-aligned rows.
constexpr double kMoveInstructionsPerByte = 0.56;
constexpr double kMoveCallInstructions = 45;
// What a tick costs each layer, with or without rows to compute.
constexpr double kTickInstructions = 110;

std::span<const Layer> LayersOf(const Workload& workload, const Chain& chain) {
  return std::span(workload.layers).subspan(chain.first, chain.last - chain.first + 1);
}

// Each band must touch the image, not padding alone.
bool CanBeCut(const portable::Window& rows) {
  return rows.taps > 0 && rows.output > 0 && rows.input <= kMaxRows && rows.output <= kMaxRows &&
         rows.stride <= kMaxRows && rows.Span(1) <= kMaxRows && rows.pad < rows.Span(1) &&
         rows.Source(rows.output - 1, 0) < rows.input;
}

// The window over the image turned upside down.
portable::Window Mirrored(portable::Window rows) {
  rows.pad = rows.Span(rows.output) - rows.input - rows.pad;
  return rows;
}

// Going down the image, in tick 0 a layer computes the `rate` rows before `end`, and its readers
// need the rows from `lowest`.
struct Pace {
  int64_t rate = 0;
  int64_t end = INT_MIN;
  int64_t lowest = INT_MAX;
};

// Works back from the last layer.
std::optional<std::vector<Pace>> FindPaces(std::span<const Layer> layers, int32_t band,
                                           bool upward) {
  std::vector<Pace> paces(layers.size());
  paces.back() = {band, band, 0};
  for (size_t reader = layers.size(); reader-- > 0;) {
    const Layer& layer = layers[reader];
    const Pace pace = paces[reader];
    if (!CanBeCut(layer.rows) || pace.rate == 0) return std::nullopt;
    if (pace.rate > kMaxRows || std::abs(pace.end) > kMaxRows) return std::nullopt;
    const portable::Window rows = upward ? Mirrored(layer.rows) : layer.rows;
    for (size_t writer = 0; writer < layers.size(); ++writer) {
      if (!layers[writer].output) return std::nullopt;
      const Image& written = *layers[writer].output;
      if (std::ranges::count(layer.others, written.buffer) > 0) return std::nullopt;
      for (const Image& input : layer.inputs) {
        if (input.buffer != written.buffer) continue;
        Pace& source = paces[writer];
        if (writer >= reader || !input.whole || !written.whole ||
            input.row_bytes != written.row_bytes ||
            (source.rate != 0 && source.rate != pace.rate * rows.stride)) {
          return std::nullopt;
        }
        source.rate = pace.rate * rows.stride;
        source.end = std::max(source.end, (pace.end - 1) * rows.stride - rows.pad + rows.Span(1));
        source.lowest = std::min(source.lowest, (pace.end - pace.rate) * rows.stride - rows.pad);
      }
    }
  }
  return paces;
}

int64_t FloorDivide(int64_t value, int64_t divisor) {
  return value >= 0 ? value / divisor : -DivideRoundingUp(-value, divisor);
}

// The rows of a band, counted in the direction of travel.
std::pair<int64_t, int64_t> Progress(const Cursor& band, int32_t rows, int64_t tick) {
  const int64_t start = band.first + tick * band.step;
  const int64_t begin = band.step > 0 ? start : rows - start + band.step;
  return {std::clamp<int64_t>(begin, 0, rows),
          std::clamp<int64_t>(begin + std::abs(band.step), 0, rows)};
}

}  // namespace

std::optional<Schedule> ScheduleRows(const Workload& workload, const Chain& chain, bool upward) {
  const std::span<const Layer> layers = LayersOf(workload, chain);
  const std::optional<std::vector<Pace>> paces = FindPaces(layers, chain.band, upward);
  if (!paces) return std::nullopt;

  int64_t first_tick = 0;
  int64_t last_tick = 0;
  for (size_t i = 0; i < layers.size(); ++i) {
    const Pace& pace = (*paces)[i];
    first_tick = std::min(first_tick, FloorDivide(-pace.end, pace.rate) + 1);
    last_tick = std::max(last_tick, -FloorDivide(pace.end - layers[i].rows.output, pace.rate));
  }

  Schedule schedule = {.ticks = static_cast<int32_t>(last_tick - first_tick + 1)};
  for (size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    const Pace& pace = (*paces)[i];
    const int64_t height = layer.rows.output;
    const int64_t end = pace.end + first_tick * pace.rate;
    if (std::abs(end) > kMaxRows) return std::nullopt;
    const auto last_rows = [&](int64_t count) {
      return Cursor{static_cast<int32_t>(upward ? height - end : end - count),
                    static_cast<int32_t>(upward ? -pace.rate : pace.rate)};
    };
    schedule.bands.push_back(last_rows(pace.rate));
    const int64_t calls = FloorDivide(height - 1 - end, pace.rate) - FloorDivide(-end, pace.rate);
    schedule.instructions +=
        static_cast<double>(calls) *
            (layer.call_instructions +
             (pace.rate % layer.tile_rows != 0 ? layer.leftover_instructions : 0)) +
        schedule.ticks * kTickInstructions;

    const BufferLifetime& lifetime = workload.buffers[layer.output->buffer];
    const int64_t held = std::max(pace.rate, pace.end - pace.lowest);
    if (i + 1 == layers.size() || held >= height || lifetime.bytes == 0 ||
        lifetime.first_step != chain.first + i || lifetime.last_step > chain.last) {
      continue;
    }
    const size_t row_bytes = layer.output->row_bytes;
    const size_t kept_bytes = (held - pace.rate) * row_bytes;
    schedule.lines.push_back({layer.output->buffer, last_rows(held), held * row_bytes, kept_bytes});
    if (kept_bytes == 0) continue;
    schedule.instructions +=
        schedule.ticks *
        (kMoveCallInstructions + kMoveInstructionsPerByte * static_cast<double>(kept_bytes));
  }
  return schedule;
}

std::optional<size_t> Headroom(const Workload& workload, const Chain& chain,
                               const Schedule& schedule, int input) {
  const std::span<const Layer> layers = LayersOf(workload, chain);
  const Layer& writer = layers.back();
  int64_t headroom = 0;
  for (size_t i = 0; i < layers.size(); ++i) {
    const Layer& reader = layers[i];
    if (std::ranges::count(reader.others, input) > 0) return std::nullopt;
    const Cursor& band = schedule.bands[i];
    const portable::Window rows = band.step < 0 ? Mirrored(reader.rows) : reader.rows;
    for (const Image& image : reader.inputs) {
      if (image.buffer != input) continue;
      if (!image.whole) return std::nullopt;
      for (int32_t tick = 0; tick < schedule.ticks; ++tick) {
        // When the last layer writes, the others have had this tick's turn.
        const int64_t next = Progress(band, rows.output, tick + (&reader != &writer)).first;
        if (next == rows.output) break;
        const int64_t needed = std::max<int64_t>(next * rows.stride - rows.pad, 0);
        const int64_t written = Progress(schedule.bands.back(), writer.rows.output, tick).second;
        headroom = std::max(headroom, written * static_cast<int64_t>(writer.output->row_bytes) -
                                          needed * static_cast<int64_t>(image.row_bytes));
      }
    }
  }
  return static_cast<size_t>(headroom);
}

}  // namespace twite::memory
