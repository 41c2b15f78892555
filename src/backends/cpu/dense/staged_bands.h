// The tables of a convolution whose input has to be converted before the tiles can read it.
//
// A task converts the input of one band of output rows into its scratch, with the padding, and then
// sweeps blocks of weights over it. So the converted input never leaves the cache.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/cpu/conv/blocks.h"
#include "graph/graph.h"
#include "kernels/portable/conv.h"

namespace twite::cpu {

// A conversion may write this far past its end, and the tiles may read as far.
inline constexpr int kConversionSlack = 64;

// In elements.
inline int32_t InputImageSize(const portable::ConvShape& shape) {
  return shape.rows.input * shape.columns.input * shape.input_channels;
}
inline int32_t OutputImageSize(const portable::ConvShape& shape) {
  return shape.rows.output * shape.columns.output * shape.output_channels;
}

// Whether the operands from `first` up to `end` are each constant or absent.
bool AreConstant(const graph::Graph& graph, const graph::Node& node, int first, int end);

class StagedBands {
 public:
  struct Layout {
    int32_t element_size = 1;  // Of the staged input, and of the weights.
    int32_t output_size = 0;
    int32_t planes = 1;  // Each pixel is this many neighbouring positions, one in each plane.
  };

  struct Task {
    int32_t first_row;
    int32_t rows;
    std::span<const Block> blocks;
  };

  // FitsTiles holds for `shape`.
  StagedBands(const portable::ConvShape& shape, Layout layout);

  int32_t run_bytes() const { return run_bytes_; }

  // `weights` are in the order of portable::Conv.
  WeightMatrix Matrix(const std::byte* weights) const;
  void Schedule(std::vector<Block> blocks, size_t weight_bytes, int threads);

  const portable::ConvShape& shape() const { return shape_; }
  const Layout& layout() const { return layout_; }
  // How many rows of weights a block has.
  int32_t words() const { return static_cast<int32_t>(taps_.size()) * taps_[0].count; }
  int32_t band_height() const { return band_height_; }
  size_t plane_bytes() const { return plane_bytes_; }

  int32_t task_count() const { return bands_ * slices_; }  // For each image.
  int32_t slices() const { return slices_; }               // Neighbouring tasks share a band.
  Task task(int32_t index) const;

  // Goes through the task's input in order, with fill(to, count) for padding and
  // convert(from, to, count) for the image. All are in elements.
  template <typename Fill, typename Convert>
  void Stage(const Task& task, const Fill& fill, const Convert& convert) const {
    const int32_t input_pitch = shape_.columns.input * shape_.input_channels;
    const int32_t top = shape_.rows.Source(task.first_row, 0);
    const int32_t rows = shape_.rows.Span(task.rows);
    const int32_t before = std::min(shape_.columns.pad * shape_.input_channels, pitch_);
    const int32_t width = std::min(input_pitch, pitch_ - before);
    const bool contiguous = width == pitch_ && width == input_pitch;
    int32_t done = 0;
    for (int32_t y = std::max(top, 0), end = std::min(top + rows, shape_.rows.input); y < end;) {
      const int32_t start = (y - top) * pitch_ + before;
      const int32_t together = contiguous ? end - y : 1;
      if (start > done) fill(done, start - done);
      convert(y * input_pitch, start, together * width);
      done = start + together * width;
      y += together;
    }
    if (rows * pitch_ > done) fill(done, rows * pitch_ - done);
  }

  // All of a job but its finish. `output` is the whole image's.
  simd::TileJob Job(const Task& task, const Block& block, const uint8_t* staged,
                    const uint8_t* packed, uint8_t* output) const;

 private:
  portable::ConvShape shape_;
  Layout layout_;
  int32_t pitch_;      // Of a staged row, in elements.
  int32_t run_bytes_;  // What one tap covers; the rest of its last word meets zero weights.
  std::vector<simd::Tap> taps_;

  std::vector<Block> blocks_;
  int32_t band_height_ = 0;
  int32_t bands_ = 0;
  int32_t slices_ = 1;  // Shares of the blocks, when there are too few bands for the threads.
  size_t plane_bytes_ = 0;
  std::vector<simd::Position> positions_;  // Of a whole band.
};

}  // namespace twite::cpu
