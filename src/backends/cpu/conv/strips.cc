#include "backends/cpu/conv/strips.h"

#include <algorithm>
#include <cstring>

#include "base/math.h"

namespace twite::cpu {
namespace {

using portable::ConvShape;

// A window, its neighbours and the weights fit a second-level cache of 1 MB.
constexpr size_t kWindowBytes = 224 << 10;
constexpr size_t kWeightBytes = 160 << 10;
// Each further layer widens the rows that two threads both compute.
constexpr size_t kMaxLayers = 8;
// Kernels read, and ignore, up to this many rows on either side of those that they need.
constexpr size_t kMarginRows = 4;

size_t OutputPitch(const ConvShape& shape, int element_size) {
  return static_cast<size_t>(shape.columns.output) * shape.output_channels * element_size;
}

RowRange RowsUnder(const portable::Window& rows, RowRange outputs) {
  return {std::clamp(rows.Source(outputs.first, 0), 0, rows.input),
          std::clamp(rows.Source(outputs.end - 1, rows.taps - 1) + 1, 0, rows.input)};
}

// Of the last layer.
int32_t StripHeight(std::span<const ConvShape> layers, int element_size) {
  size_t widest = 1;
  size_t rows_per_row = 1;
  for (size_t i = layers.size() - 1; i > 0; --i) {
    rows_per_row = std::min<size_t>(rows_per_row * layers[i].rows.stride, layers[i].rows.input);
    widest = std::max(widest, rows_per_row * OutputPitch(layers[i - 1], element_size));
  }
  return static_cast<int32_t>(kWindowBytes / widest);
}

// Adds one strip, working back from the rows that the last layer is to make.
void AddStrip(std::span<const ConvShape> layers, RowRange wanted, bool starts_share,
              StripPlan& plan) {
  for (size_t i = layers.size(); i-- > 0;) {
    std::vector<StripRows>& strips = plan.layers[i];
    const int32_t done = starts_share ? 0 : strips.back().fresh.end;
    if (wanted.empty()) {
      strips.push_back({starts_share ? 0 : strips.back().window, {done, done}});
      continue;
    }
    const RowRange fresh = {std::max(wanted.first, done), std::max(wanted.end, done)};
    strips.push_back({wanted.first, fresh});
    wanted = fresh.empty() ? fresh : RowsUnder(layers[i].rows, fresh);
  }
}

}  // namespace

std::vector<RowRange> StripPlan::FreshRows(size_t layer) const {
  std::vector<RowRange> ranges;
  for (const StripRows& strip : layers[layer]) ranges.push_back(strip.fresh);
  return ranges;
}

bool ShouldJoin(std::span<const ConvShape> layers, const ConvShape& next, int element_size) {
  const ConvShape& last = layers.back();
  if (layers.size() >= kMaxLayers || next.rows.dilation != 1 || next.batch != last.batch ||
      next.rows.input != last.rows.output || next.input_channels != last.output_channels) {
    return false;
  }
  std::vector<ConvShape> all(layers.begin(), layers.end());
  all.push_back(next);
  size_t weight_bytes = 0;
  for (const ConvShape& shape : all) {
    weight_bytes += static_cast<size_t>(shape.output_channels) * shape.filter_size() * element_size;
  }
  // A strip of one row would restart a sliding window for each output, so only two layers share
  // one.
  const int32_t least_height = layers.size() == 1 ? 1 : 3;
  return OutputPitch(last, element_size) * last.rows.output > kWindowBytes &&
         weight_bytes <= kWeightBytes && next.rows.output >= 8 &&
         std::max(StripHeight(all, element_size), 1) >= least_height;
}

StripPlan PlanStrips(std::span<const ConvShape> layers, int element_size, int threads) {
  const int64_t rows = layers.back().rows.output;
  const int64_t shares = layers.back().batch % threads == 0 ? 1 : std::min<int64_t>(threads, rows);
  const int32_t limit = std::max(StripHeight(layers, element_size), 2);
  StripPlan plan = {std::vector<std::vector<StripRows>>(layers.size()), {0}};
  for (int64_t share = 0; share < shares; ++share) {
    const int64_t first = rows * share / shares;
    const int64_t count = rows * (share + 1) / shares - first;
    const int64_t strips = DivideRoundingUp(count, limit);
    const auto boundary = [&](int64_t strip) {
      return static_cast<int32_t>(first + count * strip / strips);
    };
    for (int64_t strip = 0; strip < strips; ++strip) {
      AddStrip(layers, {boundary(strip), boundary(strip + 1)}, strip == 0, plan);
    }
    plan.share_starts.push_back(static_cast<int32_t>(plan.layers[0].size()));
  }
  return plan;
}

StripProgram::StripProgram(std::vector<ConvProgram> programs, StripPlan plan)
    : programs_(std::move(programs)), plan_(std::move(plan)) {
  size_t margin = 0;
  for (const ConvProgram& program : programs_) {
    scratch_bytes_ = std::max(scratch_bytes_, program.scratch_bytes);
    margin = std::max(margin, RoundUp(kMarginRows * program.input_pitch, kAlignment));
  }
  // Windows are each other's margins.
  scratch_bytes_ = std::max(scratch_bytes_, margin);
  for (size_t layer = 0; layer + 1 < programs_.size(); ++layer) {
    size_t rows = 0;
    for (const StripRows& strip : plan_.layers[layer]) {
      rows = std::max<size_t>(rows, strip.fresh.end - strip.window);
    }
    windows_.push_back(scratch_bytes_);
    scratch_bytes_ += RoundUp(rows * programs_[layer + 1].input_pitch, kAlignment);
  }
  scratch_bytes_ += margin;
}

void StripProgram::RunShare(void* const* operands, int32_t image, int32_t share, int thread) const {
  const ImageMemory first = programs_.front().ImageAt(operands, image);
  const ImageMemory last = programs_.back().ImageAt(operands, image);
  uint8_t* const scratch =
      static_cast<uint8_t*>(operands[ConvProgram::kScratch]) + thread * scratch_bytes_;
  const int32_t first_strip = plan_.share_starts[share];
  for (int32_t strip = first_strip; strip < plan_.share_starts[share + 1]; ++strip) {
    ImageMemory memory = first;
    memory.scratch = scratch;
    for (size_t layer = 0; layer < programs_.size(); ++layer, ++memory.packed) {
      memory.output = last.output;
      memory.residual = last.residual;
      if (layer < windows_.size()) {
        const ptrdiff_t pitch = programs_[layer + 1].input_pitch;
        const StripRows& rows = plan_.layers[layer][strip];
        uint8_t* const window = scratch + windows_[layer];
        if (strip > first_strip && rows.fresh.first > rows.window) {
          const int32_t moved = rows.window - plan_.layers[layer][strip - 1].window;
          std::memmove(window, window + moved * pitch, (rows.fresh.first - rows.window) * pitch);
        }
        memory.output = window - rows.window * pitch;  // Where row 0 would be.
        memory.residual = nullptr;
      }
      programs_[layer].RunStrip(memory, strip);
      memory.input = memory.output;
    }
  }
}

void StripProgram::operator()(void* const* operands, ThreadPool* pool) const {
  const auto shares = static_cast<int32_t>(plan_.share_starts.size() - 1);
  ParallelFor(pool, programs_[0].images * shares, [&](int32_t task, int thread) {
    RunShare(operands, task / shares, task % shares, thread);
  });
}

}  // namespace twite::cpu
