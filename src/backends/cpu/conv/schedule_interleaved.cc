// An int8 depthwise convolution has nothing to sum across channels, so it sums down columns: the
// image is staged as planes in which a word holds one channel of four rows, and a tap is one column
// of the filter. A 3x3 filter then takes three dot products. At stride 1, two output rows share
// each plane, with the weights (w0, w1, w2, 0) and (0, w0, w1, w2). Where values are widened, a
// word holds two rows.
#include <algorithm>
#include <cstring>
#include <map>

#include "backends/cpu/conv/schedule.h"
#include "base/math.h"

namespace twite::cpu {
namespace {

using portable::ConvShape;
using portable::Window;

// Wider images are staged this many channels at a time, to stay in the first-level cache.
constexpr int32_t kSlabChannels = 64;
constexpr int32_t kBandBytes = 24 << 10;

class InterleavedScheduler {
 public:
  explicit InterleavedScheduler(const ConvProblem& problem)
      : problem_(problem),
        shape_(problem.widening.shape),
        rows_(shape_.rows),
        plane_rows_(problem.widens ? 2 : simd::kWordBytes),
        phases_(rows_.stride == 1 && rows_.dilation == 1 && rows_.taps % plane_rows_ != 0 &&
                        rows_.output > 1
                    ? 2
                    : 1),
        depth_(DivideRoundingUp(rows_.taps + phases_ - 1, plane_rows_)),
        shared_(rows_.dilation == 1 && plane_rows_ % (phases_ * rows_.stride) == 0),
        pixel_bytes_(std::min(shape_.input_channels, kSlabChannels) * simd::kWordBytes),
        width_(problem.widening.original.columns.Span(problem.widening.original.columns.output)),
        plane_bytes_(width_ * pixel_bytes_),
        parts_(CountParts()) {}

  ScheduledConv Schedule() {
    const int32_t words = WordOf(phases_, 0, 0, 0);
    PackedWeights packed(shape_.output_channels, words,
                         {*problem_.tiles, problem_.header_rows, true, 1, true});
    ConvProgram program = EmptyProgram(problem_);
    AddSlices(program, packed.blocks());
    AddBands(program);
    graph::Recipe recipe = packed.Recipe("interleaved");
    recipe.Add(phases_, parts_, problem_.widening.factor);
    return {std::move(program), std::move(packed), std::move(recipe),
            [self = *this] { return self.LayOutWeights(); }, words};
  }

 private:
  int32_t Weight(int8_t code) const { return code - problem_.weight_zero_point; }

  // Less its zero point a weight may not fit in a byte, and is then the sum of several.
  int32_t CountParts() const {
    if (problem_.weight_zero_point == 0 || problem_.widens) return 1;
    const graph::Recipe recipe("parts", problem_.weights, problem_.weight_zero_point);
    return graph::Analyze(recipe, {.min = 1, .max = 3}, [&] {
      int32_t lowest = -1;
      int32_t highest = 1;
      for (const int8_t code : problem_.weights.as<int8_t>()) {
        lowest = std::min(lowest, Weight(code));
        highest = std::max(highest, Weight(code));
      }
      return graph::Notes{std::max(DivideRoundingUp(-lowest, 128), DivideRoundingUp(highest, 127))};
    })[0];
  }

  int32_t WordOf(int32_t phase, int32_t plane, int32_t column_tap, int32_t part) const {
    return ((phase * depth_ + plane) * shape_.columns.taps + column_tap) * parts_ + part;
  }

  void Write(int32_t weight, std::byte* to) const {
    if (problem_.widens) {
      const auto wide = static_cast<int16_t>(weight);
      std::memcpy(to, &wide, sizeof(wide));
      return;
    }
    for (ptrdiff_t part = 0; part < parts_; ++part) {
      const int32_t taken = std::clamp(weight, INT8_MIN, INT8_MAX);
      to[part * simd::kWordBytes] = static_cast<std::byte>(taken);
      weight -= taken;
    }
  }

  WeightMatrix LayOutWeights() const {
    auto matrix = WeightMatrix::Filled(shape_.output_channels, WordOf(phases_, 0, 0, 0), {});
    const size_t row_bytes = matrix.row_bytes();
    const std::span<const int8_t> codes = problem_.weights.as<int8_t>();
    for (int32_t y = 0; y < rows_.taps; ++y) {
      for (int32_t x = 0; x < shape_.columns.taps; ++x) {
        for (int32_t phase = 0; phase < phases_; ++phase) {
          const int32_t slot = y + phase;
          std::byte* to = matrix.mutable_row(0) +
                          slot % plane_rows_ * simd::kWordBytes / plane_rows_ +
                          ptrdiff_t{WordOf(phase, slot / plane_rows_, x, 0)} * simd::kWordBytes;
          for (int32_t pixel = 0; pixel < problem_.widening.factor; ++pixel) {
            for (size_t channel = 0; channel < static_cast<size_t>(shape_.input_channels);
                 ++channel, to += row_bytes) {
              Write(Weight(codes[(channel * rows_.taps + y) * shape_.columns.taps + x]), to);
            }
          }
        }
      }
    }
    return matrix;
  }

  void AddSlices(ConvProgram& program, std::vector<Block>& blocks) const {
    const int32_t channels = shape_.input_channels;
    const int32_t before = std::min(shape_.columns.pad, width_);
    const int32_t pixels = std::min(shape_.columns.input, width_ - before);
    simd::InterleaveRowsJob& job = program.interleave;
    job.widens = problem_.widens;
    job.row_step = rows_.dilation;
    job.rows_needed = std::min(rows_.taps + phases_ - 1, plane_rows_);
    job.before = before * pixel_bytes_;
    job.after = (width_ - before - pixels) * pixel_bytes_;
    program.staging = Staging::kInterleave;

    if (channels <= kSlabChannels) {
      job.runs = 1;
      job.input_run_pitch = program.input_pitch;
      job.output_run_pitch = pixels * pixel_bytes_;
      for (Block& block : blocks) block.input_offset = block.first_channel * simd::kWordBytes;
      program.slices.push_back({0, static_cast<int32_t>(blocks.size()), 0, pixels * channels});
    } else {
      job.runs = pixels;
      job.input_run_pitch = channels;
      job.output_run_pitch = pixel_bytes_;
      for (int32_t index = 0; index < std::ssize(blocks); ++index) {
        const int32_t first = blocks[index].first_channel;
        blocks[index].input_offset = first % kSlabChannels * simd::kWordBytes;
        if (first % kSlabChannels == 0) {
          program.slices.push_back(
              {index, index, first, std::min(channels - first, kSlabChannels)});
        }
        ++program.slices.back().end_block;
      }
    }
    program.blocks = blocks;
  }

  // Which plane holds the `level`-th word of rows under a group of `phases_` output rows.
  int32_t PlaneOf(int32_t group, int32_t level) const {
    return shared_ ? group + level * plane_rows_ / (phases_ * rows_.stride)
                   : group * depth_ + level;
  }

  int32_t PlanesFor(int32_t rows) const { return PlaneOf((rows - 1) / phases_, depth_ - 1) + 1; }

  BandPattern MakePattern(int32_t rows) const {
    BandPattern pattern = {std::vector<TileSweep>(std::min(phases_, rows)), PlanesFor(rows)};
    for (int32_t phase = 0; phase < std::ssize(pattern.sweeps); ++phase) {
      for (int32_t level = 0; level * plane_rows_ < rows_.taps + phase; ++level) {
        for (int32_t x = 0; x < shape_.columns.taps; ++x) {
          const int32_t offset =
              PlaneOf(0, level) * plane_bytes_ + x * shape_.columns.dilation * pixel_bytes_;
          for (int32_t part = 0; part < parts_; ++part) {
            pattern.sweeps[phase].taps.push_back({offset, WordOf(phase, level, x, part)});
          }
        }
      }
    }
    int32_t output = 0;
    for (int32_t y = 0; y < rows; ++y) {
      for (int32_t x = 0; x < shape_.columns.output; ++x, output += shape_.output_channels) {
        pattern.sweeps[y % phases_].positions.push_back(
            {PlaneOf(y / phases_, 0) * plane_bytes_ + x * shape_.columns.stride * pixel_bytes_,
             output});
      }
    }
    return pattern;
  }

  void AddBands(ConvProgram& program) const {
    const int32_t groups =
        std::max(kBandBytes / plane_bytes_ / (shared_ ? 1 : depth_), 2 * depth_ - 1);
    const bool share_rows =
        std::ssize(program.slices) * shape_.batch < 4 * int64_t{problem_.threads};
    const int32_t height = std::min(
        BandHeight(rows_.output, groups * phases_, phases_, share_rows ? problem_.threads : 1),
        rows_.output);
    std::map<int32_t, int32_t> patterns;
    for (const auto [first, end] : CutIntoBands(problem_, height, phases_, program)) {
      const auto [pattern, is_new] = patterns.try_emplace(end - first, patterns.size());
      if (is_new) program.patterns.push_back(MakePattern(end - first));
      program.bands.push_back({rows_.Source(first, 0), pattern->second,
                               static_cast<ptrdiff_t>(first * program.output_pitch), end - first});
    }
    for (int32_t plane = 0; plane < PlanesFor(height); ++plane) {
      const int32_t group = shared_ ? plane : plane / depth_;
      const int32_t level = shared_ ? 0 : plane % depth_;
      program.plane_rows.push_back(group * phases_ * rows_.stride +
                                   level * plane_rows_ * rows_.dilation);
    }
    program.staged_bytes =
        RoundUp(program.plane_rows.size() * plane_bytes_ + simd::kStagingSlack, kAlignment);
    program.scratch_bytes = program.staged_bytes;
  }

  const ConvProblem& problem_;
  const ConvShape& shape_;
  const Window& rows_;
  int32_t plane_rows_;
  int32_t phases_;  // Output rows that share their planes.
  int32_t depth_;   // Planes under them.
  bool shared_;     // Whether one group's lower planes are later groups' upper ones.
  int32_t pixel_bytes_;
  int32_t width_;
  int32_t plane_bytes_;
  int32_t parts_;
};

}  // namespace

ScheduledConv ScheduleInterleaved(const ConvProblem& problem) {
  return InterleavedScheduler(problem).Schedule();
}

}  // namespace twite::cpu
