#include "backends/cpu/dense/staged_bands.h"

#include <cstring>

#include "backends/cpu/conv/schedule.h"
#include "base/math.h"

namespace twite::cpu {
namespace {

using simd::kWordBytes;

// A band's input and output stay in the first-level cache, unless the weights are so large that
// each pass over them should do more work.
constexpr size_t kSmallBandBytes = 24 << 10;
constexpr size_t kLargeBandBytes = 384 << 10;
// A multiple of every tile's height.
constexpr int32_t kPositionStep = 24;

}  // namespace

bool AreConstant(const graph::Graph& graph, const graph::Node& node, int first, int end) {
  return std::all_of(&node.operands[first], &node.operands[end], [&](const graph::Value& value) {
    return !value.present() || graph.IsConstant(value);
  });
}

StagedBands::StagedBands(const portable::ConvShape& shape, Layout layout)
    : shape_(shape),
      layout_(layout),
      pitch_(shape.columns.Span(shape.columns.output) * shape.input_channels) {
  // Where a row of the filter meets neighbouring elements, it is one tap.
  const int32_t joined = shape.groups == 1 && shape.columns.dilation == 1 ? shape.columns.taps : 1;
  run_bytes_ = joined * shape.depth() * layout.element_size;
  const int32_t count = DivideRoundingUp(run_bytes_, kWordBytes);
  for (int32_t y = 0; y < shape.rows.taps; ++y) {
    for (int32_t x = 0; x < shape.columns.taps; x += joined) {
      const int32_t first =
          y * shape.rows.dilation * pitch_ + x * shape.columns.dilation * shape.input_channels;
      taps_.push_back(
          {first * layout.element_size, static_cast<int32_t>(taps_.size()) * count, count});
    }
  }
}

WeightMatrix StagedBands::Matrix(const std::byte* weights) const {
  if (run_bytes_ % kWordBytes == 0) return {weights, shape_.output_channels, words()};
  auto matrix = WeightMatrix::Filled(shape_.output_channels, words(), std::byte{0});
  for (size_t run = 0; run < shape_.output_channels * taps_.size(); ++run) {
    std::memcpy(matrix.mutable_row(0) + run * RoundUp(run_bytes_, kWordBytes),
                weights + run * run_bytes_, run_bytes_);
  }
  return matrix;
}

void StagedBands::Schedule(std::vector<Block> blocks, size_t weight_bytes, int threads) {
  blocks_ = std::move(blocks);
  for (Block& block : blocks_) {
    const int32_t group = block.first_channel / (shape_.output_channels / shape_.groups);
    block.input_offset = group * shape_.depth() * layout_.element_size;
  }

  const portable::Window& rows = shape_.rows;
  const portable::Window& columns = shape_.columns;
  const size_t pitch_bytes = static_cast<size_t>(pitch_) * layout_.element_size;
  const int32_t pixel_bytes = shape_.output_channels * layout_.output_size;
  const size_t row_bytes = rows.stride * pitch_bytes * layout_.planes +
                           static_cast<size_t>(columns.output) * pixel_bytes;
  const size_t budget = std::clamp(2 * weight_bytes, kSmallBandBytes, kLargeBandBytes);
  // Rows that bands share are converted twice, so a band is several windows tall.
  const int32_t limit =
      std::max(static_cast<int32_t>(budget / row_bytes), 4 * (rows.Span(1) - 1) / rows.stride);
  const int32_t step = columns.output == 1 ? kPositionStep : 1;
  band_height_ =
      std::min(BandHeight(shape_, {limit, step, row_bytes, weight_bytes, blocks_.size()}, threads),
               rows.output);
  bands_ = DivideRoundingUp(rows.output, band_height_);
  if (bands_ % threads != 0 && bands_ < 4 * threads) {
    slices_ = std::min(threads, static_cast<int>(blocks_.size()));
  }

  plane_bytes_ = RoundUp(rows.Span(band_height_) * pitch_bytes + kConversionSlack, kAlignment);
  for (int32_t y = 0; y < band_height_; ++y) {
    for (int32_t x = 0; x < columns.output; ++x) {
      const int32_t first = y * rows.stride * pitch_ + x * columns.stride * shape_.input_channels;
      for (int32_t plane = 0; plane < layout_.planes; ++plane) {
        positions_.push_back(
            {first * layout_.element_size + plane * static_cast<int32_t>(plane_bytes_),
             (y * columns.output + x) * pixel_bytes});
      }
    }
  }
}

StagedBands::Task StagedBands::task(int32_t index) const {
  const int32_t first_row = index / slices_ * band_height_;
  const auto block = [&](int32_t slice) {
    return blocks_.data() + blocks_.size() * slice / slices_;
  };
  return {first_row,
          std::min(band_height_, shape_.rows.output - first_row),
          {block(index % slices_), block(index % slices_ + 1)}};
}

simd::TileJob StagedBands::Job(const Task& task, const Block& block, const uint8_t* staged,
                               const uint8_t* packed, uint8_t* output) const {
  const int32_t first_pixel = task.first_row * shape_.columns.output;
  return {.input = staged + block.input_offset,
          .output = output + (first_pixel * shape_.output_channels + block.first_channel) *
                                 layout_.output_size,
          .block = packed + block.offset,
          .positions = positions_.data(),
          .taps = taps_.data(),
          .position_count = task.rows * shape_.columns.output * layout_.planes,
          .tap_count = static_cast<int32_t>(taps_.size()),
          .channels = block.channels};
}

}  // namespace twite::cpu
