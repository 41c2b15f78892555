// From a convolution's shape and weights to the tables of a ConvProgram.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "backends/cpu/conv/blocks.h"
#include "backends/cpu/conv/geometry.h"
#include "backends/cpu/conv/program.h"
#include "kernels/simd/isa.h"

namespace twite::cpu {

struct ConvProblem {
  Widening widening;
  int32_t element_size = 0;
  graph::LazyBytes weights;  // In the order of portable::Conv.
  int8_t weight_zero_point = 0;
  const simd::TileFunctions* tiles = nullptr;
  int header_rows = 0;
  int ways = 1;            // See simd::SplitTiles.
  bool can_resume = true;  // Whether float tiles may start from the sums of earlier chunks.
  bool widens = false;     // See simd::Int8Kernels.

  uint8_t input_flip = 0;        // What makes the input's bytes the kind that the tiles take.
  uint8_t input_fill = 0;        // The input's zero, after that.
  bool input_has_slack = false;  // Whether a vector may be read past the input's end.
  // An image's pixels, or a dense layer's rows. A choice that changes the last bits goes by this,
  // so that an image gives the same ones in any batch.
  int32_t pixels = 0;
  int threads = 1;
  std::vector<RowRange> strips;  // The output rows to make; all of them if it is empty.
};

struct ScheduledConv {
  ConvProgram program;   // Without its finish.
  PackedWeights packed;  // Not filled yet.
  // What `matrix` depends on, beside the layout, the shape and the weights with their zero point.
  graph::Recipe recipe;
  std::function<WeightMatrix()> matrix;  // It refers to the problem.
  int32_t weight_rows = 0;               // How many rows follow a block's header.
  int64_t unpacked_weight_sum =
      0;                          // What the kernel itself adds to the sum of a channel's weights.
  std::vector<int32_t> channels;  // Of each lane, if they are not in order.
  SharedBytes bytes;              // Set by Pack.

  int32_t ChannelOf(int32_t lane, int32_t count) const {
    return channels.empty() ? lane % count : channels[lane];
  }
};

// For any convolution, dense or lanewise, whose taps are words of the image as it lies.
ScheduledConv ScheduleDirect(const ConvProblem& problem);

// For an int8 depthwise convolution, on planes of four interleaved rows.
ScheduledConv ScheduleInterleaved(const ConvProblem& problem);

// For most 3x3 depthwise convolutions. The caller picks the program's `slider`.
bool CanSlide(const ConvProblem& problem);
ScheduledConv ScheduleSliding(const ConvProblem& problem);

// For most other float depthwise convolutions: see kernels/simd/depthwise.h. Likewise.
bool CanDescend(const ConvProblem& problem);
ScheduledConv ScheduleDescending(const ConvProblem& problem);

struct PackedProgram {
  ConvProgram program;  // Without its finish.
  SharedBytes bytes;
};

// For float 1x1 convolutions, where the weights and the CPU make them quicker than the direct way.
std::optional<PackedProgram> TrySparse(const ConvProblem& problem, const graph::LazyBytes& bias,
                                       simd::Isa isa);
std::optional<PackedProgram> TryPaired(ConvProblem problem, const graph::LazyBytes& bias,
                                       simd::Isa isa);

// Packs the weights and then calls `write_headers`, unless a package or a context has the result.
// What the headers depend on must be in `conv.recipe` by now. See graph/derived.h for `notes`.
void Pack(const ConvProblem& problem, ScheduledConv& conv,
          const std::function<void()>& write_headers, graph::Notes* notes = nullptr);

// The parts that they share.

// A program with the sizes of its images, and nothing to do yet.
ConvProgram EmptyProgram(const ConvProblem& problem);

// The time that a layer takes on one thread, in multiply instructions.
int64_t WorkOf(const portable::ConvShape& shape, int element_size, int lanes);

// How many of `threads` the layer is large enough for.
int UsefulThreads(const portable::ConvShape& shape, int element_size, int lanes, int threads);

// The height, a multiple of `step`, of about equal bands of at most `limit` rows. If it can, it
// makes a number of them that the threads can share evenly.
int32_t BandHeight(int32_t rows, int32_t limit, int32_t step, int threads);

// The same for a dense layer, whose threads may share its blocks of channels instead.
struct DenseBands {
  int32_t limit;
  int32_t step;      // Only preferred.
  size_t row_bytes;  // Of input and output.
  size_t weight_bytes;
  size_t blocks;
};
int32_t BandHeight(const portable::ConvShape& shape, const DenseBands& bands, int threads);

// Cuts each strip into about equal bands of at most `height` rows, and sets `strip_starts`.
std::vector<RowRange> CutIntoBands(const ConvProblem& problem, int32_t height, int32_t step,
                                   ConvProgram& program);

}  // namespace twite::cpu
