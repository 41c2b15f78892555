#include "backends/cpu/conv/strips.h"

#include <algorithm>
#include <cstring>

#include "base/math.h"

namespace twite::cpu {
namespace {

using portable::ConvShape;

// The windows, the rows on either side of them and the weights fit a second-level cache of 1 MB.
constexpr size_t kImageBytes = 224 << 10;
constexpr size_t kWindowsBytes = 384 << 10;
constexpr size_t kWeightBytes = 160 << 10;
// Each further layer widens the rows that two threads both compute.
constexpr size_t kMaxLayers = 12;
// Kernels read, and ignore, up to this many rows on either side of those that they need.
constexpr size_t kMarginRows = 4;

size_t OutputPitch(const ConvShape& shape, int element_size) {
  return static_cast<size_t>(shape.columns.output) * shape.output_channels * element_size;
}

RowRange RowsUnder(const portable::Window& rows, RowRange outputs) {
  return {std::clamp(rows.Source(outputs.first, 0), 0, rows.input),
          std::clamp(rows.Source(outputs.end - 1, rows.taps - 1) + 1, 0, rows.input)};
}

RowRange Hull(RowRange a, RowRange b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  return {std::min(a.first, b.first), std::max(a.end, b.end)};
}

bool CanShareWindows(std::span<const Stage> stages) {
  return stages.size() <= kMaxLayers && std::ranges::all_of(stages, [](const Stage& stage) {
           return stage.input == Stage::kOutside || stage.shape.rows.dilation == 1;
         });
}

// Of the last layer.
int32_t StripHeight(std::span<const Stage> stages, int element_size) {
  size_t image_bytes = 1;
  for (const Stage& stage : stages.first(stages.size() - 1)) {
    image_bytes += OutputPitch(stage.shape, element_size) * stage.shape.rows.output;
  }
  const int32_t rows = stages.back().shape.rows.output;
  return static_cast<int32_t>(std::min<size_t>(kWindowsBytes * rows / image_bytes, rows));
}

// Adds one share's strips, working back from the rows that the last layer is to make in each.
void AddShare(const std::vector<RowRange>& strips, StripPlan& plan) {
  std::vector<std::vector<RowRange>> wanted(plan.stages.size(),
                                            std::vector<RowRange>(strips.size()));
  wanted.back() = strips;
  for (size_t layer = plan.stages.size(); layer-- > 0;) {
    const Stage& stage = plan.stages[layer];
    // A window starts at the first row that this strip or a later one wants.
    std::vector<int32_t> windows(strips.size() + 1, stage.shape.rows.output);
    for (size_t strip = strips.size(); strip-- > 0;) {
      const RowRange rows = wanted[layer][strip];
      windows[strip] = std::min(windows[strip + 1], rows.empty() ? INT32_MAX : rows.first);
    }
    int32_t done = 0;
    for (size_t strip = 0; strip < strips.size(); ++strip) {
      const RowRange rows = wanted[layer][strip];
      const int32_t first = std::max(done, windows[strip]);
      const RowRange fresh = {first, rows.empty() ? first : std::max(rows.end, first)};
      plan.layers[layer].push_back({windows[strip], fresh});
      done = fresh.end;
      if (fresh.empty()) continue;
      const auto want = [&](int source, RowRange more) {
        if (source != Stage::kOutside) wanted[source][strip] = Hull(wanted[source][strip], more);
      };
      want(stage.input, RowsUnder(stage.shape.rows, fresh));
      want(stage.residual, fresh);
    }
  }
  plan.share_starts.push_back(static_cast<int32_t>(plan.layers[0].size()));
}

}  // namespace

std::vector<RowRange> StripPlan::FreshRows(size_t layer) const {
  std::vector<RowRange> ranges;
  for (const StripRows& strip : layers[layer]) ranges.push_back(strip.fresh);
  return ranges;
}

int32_t StripPlan::MostRows(size_t layer) const {
  int32_t most = 0;
  for (size_t share = 0; share + 1 < share_starts.size(); ++share) {
    int32_t rows = 0;
    for (int32_t strip = share_starts[share]; strip < share_starts[share + 1]; ++strip)
      rows += layers[layer][strip].fresh.size();
    most = std::max(most, rows);
  }
  return most;
}

bool OutgrowsCache(size_t image_bytes) { return image_bytes > kImageBytes; }

bool FitInStrips(std::span<const Stage> stages, int element_size) {
  size_t weight_bytes = 0;
  for (const auto& [shape, input, residual] : stages) {
    weight_bytes += static_cast<size_t>(shape.output_channels) * shape.filter_size() * element_size;
  }
  // A strip of one row would restart a sliding window for each output, so only two layers share
  // one.
  return CanShareWindows(stages) && weight_bytes <= kWeightBytes &&
         stages.back().shape.rows.output >= 8 &&
         (stages.size() == 2 || StripHeight(stages, element_size) >= 3);
}

bool FitInShares(std::span<const Stage> stages, int element_size, int threads) {
  const int32_t rows = stages.back().shape.rows.output;
  return CanShareWindows(stages) && rows >= threads &&
         StripHeight(stages, element_size) >= DivideRoundingUp(rows, threads);
}

StripPlan PlanStrips(std::vector<Stage> stages, int element_size, int threads) {
  const ConvShape last = stages.back().shape;
  const int64_t rows = last.rows.output;
  const int64_t shares = last.batch % threads == 0 ? 1 : std::min<int64_t>(threads, rows);
  const int32_t limit = std::max(StripHeight(stages, element_size), 2);
  StripPlan plan = {.stages = std::move(stages), .share_starts = {0}};
  plan.layers.resize(plan.stages.size());
  for (int64_t share = 0; share < shares; ++share) {
    const int64_t first = rows * share / shares;
    const int64_t count = rows * (share + 1) / shares - first;
    std::vector<RowRange> strips(DivideRoundingUp(count, limit));
    const auto boundary = [&](int64_t strip) {
      return static_cast<int32_t>(first + count * strip / std::ssize(strips));
    };
    for (int64_t strip = 0; strip < std::ssize(strips); ++strip) {
      strips[strip] = {boundary(strip), boundary(strip + 1)};
    }
    AddShare(strips, plan);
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
    scratch_bytes_ += RoundUp(rows * programs_[layer].output_pitch, kAlignment);
  }
  scratch_bytes_ += margin;
}

void StripProgram::RunShare(void* const* operands, int32_t image, int32_t share, int thread) const {
  void* const* const packed = operands + ConvProgram::kPacked;
  void* const* const outside = packed + programs_.size() + ConvProgram::kLayersAhead;
  uint8_t* const scratch =
      static_cast<uint8_t*>(operands[ConvProgram::kScratch]) + thread * scratch_bytes_;
  uint8_t* made[kMaxLayers] = {};  // Where row 0 of each layer's output would be.
  const int32_t first_strip = plan_.share_starts[share];
  for (int32_t strip = first_strip; strip < plan_.share_starts[share + 1]; ++strip) {
    for (size_t layer = 0; layer < programs_.size(); ++layer) {
      const ConvProgram& program = programs_[layer];
      const bool last = layer == windows_.size();
      ImageMemory memory = program.ImageAt(
          {static_cast<const uint8_t*>(outside[2 * layer]),
           last ? static_cast<uint8_t*>(operands[ConvProgram::kOutput]) : nullptr,
           static_cast<const uint8_t*>(outside[2 * layer + 1]), scratch, packed + layer},
          image);
      const Stage& stage = plan_.stages[layer];
      if (stage.input != Stage::kOutside) memory.input = made[stage.input];
      if (stage.residual != Stage::kOutside) memory.residual = made[stage.residual];
      if (!last) {
        const auto pitch = static_cast<ptrdiff_t>(program.output_pitch);
        const StripRows& rows = plan_.layers[layer][strip];
        uint8_t* const window = scratch + windows_[layer];
        if (rows.fresh.first > rows.window) {
          std::memmove(window, made[layer] + rows.window * pitch,
                       (rows.fresh.first - rows.window) * pitch);
        }
        memory.output = made[layer] = window - rows.window * pitch;
      }
      program.RunStrip(memory, strip);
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
