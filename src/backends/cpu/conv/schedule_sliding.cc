#include <algorithm>
#include <cstring>
#include <numeric>

#include "backends/cpu/conv/schedule.h"
#include "base/math.h"
#include "kernels/simd/depthwise.h"

namespace twite::cpu {
namespace {

using simd::kSlidingTaps;
using simd::kWordBytes;

// Each row of a band is a stream for the hardware's prefetcher, and a line or two in each cache
// set.
constexpr int32_t kBandRows = 28;

// Wider pixels are done this much at a time, so that the weights stay in the first-level cache.
constexpr int32_t kSlabBytes = 128;

int32_t VectorBytes(const ConvProblem& problem) { return problem.tiles->lanes * kWordBytes; }

// Only where slabs are whole cache lines.
bool UsesSlabs(int32_t pixel_bytes) {
  return pixel_bytes > 2 * kSlabBytes && pixel_bytes % kAlignment == 0;
}

// How many blocks it takes for the channels to come round, when a whole row is one run; or 0 if
// each pixel is to be a run of its own.
int32_t BlocksAlongRow(const ConvProblem& problem) {
  const portable::ConvShape& shape = problem.widening.original;
  const int32_t vector_bytes = VectorBytes(problem);
  const int32_t pixel_bytes = shape.input_channels * problem.element_size;
  const int32_t blocks =
      std::min(pixel_bytes / std::gcd(pixel_bytes, vector_bytes),
               DivideRoundingUp(pixel_bytes * shape.columns.output, vector_bytes));
  const bool few = blocks <= 4 * DivideRoundingUp(pixel_bytes, vector_bytes) + 4;
  return shape.columns.stride == 1 && few && !UsesSlabs(pixel_bytes) ? blocks : 0;
}

// How many pixels share a vector at stride 2; or 1.
int32_t PairedPixels(const ConvProblem& problem) {
  const portable::ConvShape& shape = problem.widening.original;
  const int32_t pixel_bytes = shape.input_channels * problem.element_size;
  const bool pairs =
      shape.rows.stride == 2 && shape.columns.stride == 2 && pixel_bytes % kWordBytes == 0;
  return pairs ? std::clamp(VectorBytes(problem) / pixel_bytes, 1, shape.columns.output) : 1;
}

// Makes each run that many pixels. Even places of a vector keep the first load's pixels; the second
// load starts at an odd pixel, so that its odd places have the even pixels that follow.
void PairPixels(int32_t pixels, ConvProgram& program) {
  simd::SlidingJob& job = program.sliding;
  const int32_t pixel_words = job.output_run_pitch / kWordBytes;
  const int32_t second = (pixels - 1) | 1;
  job.pairing.distance = second * job.output_run_pitch;
  for (int32_t word = 0; word < pixels * pixel_words; ++word) {
    const int32_t place = word / pixel_words;
    const int32_t pixel = (place % 2 == 0 ? place : second + place) / 2;
    job.pairing.from_second[word] = static_cast<int8_t>(-(place % 2));
    job.pairing.output_order[pixel * pixel_words + word % pixel_words] = static_cast<int8_t>(word);
  }
  job.runs = DivideRoundingUp(job.runs, pixels);
  job.input_run_pitch *= pixels;
  job.output_run_pitch *= pixels;
  program.slices[0].input_bytes *= pixels;
}

// Which element of its vector of output a block's lane computes.
int32_t ElementOfLane(const ConvProblem& problem, int32_t lane) {
  if (problem.element_size == kWordBytes) return lane;
  const int32_t lanes = problem.tiles->lanes;
  return lane % lanes / 4 * 16 + lane / lanes * 4 + lane % 4;
}

// As simd::SlidingJob describes.
void LayOutFilter(const ConvProblem& problem, const std::byte* filter, std::byte* words) {
  if (problem.element_size == kWordBytes) {
    std::copy_n(filter, kSlidingTaps * kSlidingTaps * kWordBytes, words);
  } else if (problem.widens) {
    const auto at = [&](int tap) {
      return static_cast<int16_t>(static_cast<int8_t>(filter[tap]) - problem.weight_zero_point);
    };
    const int16_t pairs[] = {at(0), at(1), at(3), at(4), at(6), at(7), 0, at(2), at(5), at(8)};
    std::memcpy(words, pairs, sizeof(pairs));
  } else {
    for (ptrdiff_t y = 0; y < kSlidingTaps; ++y) {
      std::copy_n(filter + y * kSlidingTaps, kSlidingTaps, words + y * kWordBytes);
    }
  }
}

// The slices, bands and job of a program that has its blocks.
void AddJobs(const ConvProblem& problem, bool along_row, ConvProgram& program) {
  const portable::ConvShape& shape = problem.widening.original;
  const int32_t pixel_bytes = shape.input_channels * problem.element_size;
  if (UsesSlabs(pixel_bytes)) {
    for (int32_t first = 0; first < pixel_bytes; first += kSlabBytes) {
      const int32_t end = std::min(first + kSlabBytes, pixel_bytes);
      program.slices.push_back(
          {first / VectorBytes(problem), end / VectorBytes(problem), first, end - first});
    }
  } else {
    program.slices.push_back({0, static_cast<int32_t>(program.blocks.size()), 0,
                              along_row ? shape.columns.output * pixel_bytes : pixel_bytes});
  }
  program.sliding = {.image = program.copy.image,
                     .output_pitch = shape.columns.output * pixel_bytes,
                     .window = shape.rows,
                     .first_tap = -shape.columns.pad * pixel_bytes,
                     .tap_step = shape.columns.dilation * pixel_bytes,
                     .runs = along_row ? 1 : shape.columns.output,
                     .input_run_pitch = shape.columns.stride * pixel_bytes,
                     .output_run_pitch = pixel_bytes};
  const int32_t rows = shape.rows.output;
  const int32_t height = BandHeight(
      rows, kBandRows / shape.rows.stride * std::min(shape.rows.dilation, 2), 1,
      std::ssize(program.slices) >= problem.threads && rows < kBandRows ? 1 : problem.threads);
  for (const auto [first, end] : CutIntoBands(problem, height, 1, program)) {
    program.bands.push_back({.first_input_row = shape.rows.Source(first, 0),
                             .output_offset = ptrdiff_t{first} * program.sliding.output_pitch,
                             .rows = end - first});
  }
}

}  // namespace

bool CanSlide(const ConvProblem& problem) {
  const portable::ConvShape& shape = problem.widening.original;
  const bool fills_lanes =
      BlocksAlongRow(problem) > 0 ||
      2 * PairedPixels(problem) * shape.input_channels * problem.element_size >=
          VectorBytes(problem);
  return IsDepthwise(shape) && shape.rows.taps == kSlidingTaps &&
         shape.columns.taps == kSlidingTaps && shape.rows.stride <= 2 &&
         (shape.rows.stride == 1 || shape.rows.dilation == 1) &&
         (problem.widens || problem.weight_zero_point != INT8_MIN) && fills_lanes;
}

ScheduledConv ScheduleSliding(const ConvProblem& problem) {
  const portable::ConvShape& shape = problem.widening.original;
  const int32_t size = problem.element_size;
  const int32_t pixel_bytes = shape.input_channels * size;
  const int32_t along_row = BlocksAlongRow(problem);
  const int32_t block_count =
      along_row > 0 ? along_row : DivideRoundingUp(pixel_bytes, VectorBytes(problem));
  const int32_t block_lanes = VectorBytes(problem) / size;

  const int32_t words = problem.widens ? simd::kWidenedSlidingRows
                        : size == 1    ? kSlidingTaps
                                       : shape.filter_size();
  std::vector<int32_t> channels(static_cast<size_t>(block_count) * block_lanes);
  for (int32_t lane = 0; lane < block_lanes; ++lane) {
    const int32_t step = block_lanes % shape.input_channels;
    int32_t channel = ElementOfLane(problem, lane) % shape.input_channels;
    for (int32_t block = 0; block < block_count; ++block) {
      channels[block * block_lanes + lane] = channel;
      channel += channel + step < shape.input_channels ? step : step - shape.input_channels;
    }
  }
  const auto lay_out = [&problem, channels, words] {
    auto matrix = WeightMatrix::Filled(static_cast<int32_t>(channels.size()), words, {});
    const std::byte* const weights = problem.weights.data();
    const size_t bytes = size_t{kSlidingTaps} * kSlidingTaps * problem.element_size;
    for (int32_t lane = 0; lane < matrix.channels; ++lane) {
      LayOutFilter(problem, weights + bytes * channels[lane], matrix.mutable_row(lane));
    }
    return matrix;
  };
  const simd::TileFunctions block_shape = {problem.tiles->lanes, kWordBytes / size};
  PackedWeights packed(block_count * block_lanes, words,
                       {block_shape, problem.header_rows, true, 1, true});
  graph::Recipe recipe = packed.Recipe("sliding");

  ConvProgram program = EmptyProgram(problem);
  program.blocks = packed.blocks();
  AddJobs(problem, along_row > 0, program);
  if (const int32_t pixels = PairedPixels(problem); pixels > 1) PairPixels(pixels, program);
  const int32_t offset = problem.widens ? 0 : -problem.weight_zero_point;
  program.sliding.weight_offset = static_cast<int8_t>(offset);
  return {.program = std::move(program),
          .packed = std::move(packed),
          .recipe = std::move(recipe),
          .matrix = lay_out,
          .weight_rows = words,
          .unpacked_weight_sum = int64_t{offset} * shape.filter_size(),
          .channels = std::move(channels)};
}

bool CanDescend(const ConvProblem& problem) {
  const portable::ConvShape& shape = problem.widening.original;
  const portable::Window& columns = shape.columns;
  const int32_t lanes = problem.tiles->lanes;
  const int32_t idle = RoundUp(shape.input_channels, lanes) - shape.input_channels;
  return IsDepthwise(shape) && columns.taps % 2 == 1 && columns.taps > 1 &&
         columns.taps <= simd::kMaxDepthwiseColumns && columns.stride <= 2 &&
         (columns.stride == 1 || columns.dilation == 1) && 2 * idle <= shape.input_channels &&
         (idle == 0 || problem.input_has_slack);
}

ScheduledConv ScheduleDescending(const ConvProblem& problem) {
  const portable::ConvShape& shape = problem.widening.original;
  const simd::TileFunctions block_shape = {problem.tiles->lanes, 1};
  PackedWeights packed(shape.output_channels, shape.filter_size(),
                       {block_shape, problem.header_rows, true, 1, true});
  graph::Recipe recipe = packed.Recipe("descending");
  ConvProgram program = EmptyProgram(problem);
  program.blocks = packed.blocks();
  AddJobs(problem, false, program);
  const auto matrix = [&problem, &shape] {
    return WeightMatrix{problem.weights.data(), shape.output_channels, shape.filter_size()};
  };
  return {std::move(program), std::move(packed), std::move(recipe), matrix, shape.filter_size()};
}

}  // namespace twite::cpu
