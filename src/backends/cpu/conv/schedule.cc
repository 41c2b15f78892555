#include "backends/cpu/conv/schedule.h"

#include <algorithm>

#include "base/math.h"

namespace twite::cpu {

void Pack(const ConvProblem& problem, ScheduledConv& conv,
          const std::function<void()>& write_headers, graph::Notes* notes) {
  // Not the images' size, so that a plan for another one finds the same weights.
  const portable::ConvShape& shape = problem.widening.original;
  conv.recipe.Add(problem.weights, problem.weight_zero_point, problem.element_size, shape.rows.taps,
                  shape.columns.taps, shape.input_channels, shape.output_channels, shape.groups);
  conv.bytes = graph::Derive(
      conv.recipe, conv.packed.size(),
      [&](std::byte* out) {
        conv.packed.Fill(conv.matrix(), out);
        write_headers();
      },
      notes);
}

ConvProgram EmptyProgram(const ConvProblem& problem) {
  const portable::ConvShape& shape = problem.widening.shape;
  ConvProgram program;
  program.images = shape.batch;
  program.element_size = problem.element_size;
  program.input_pitch = shape.columns.input * shape.input_channels * problem.element_size;
  program.input_image_bytes = static_cast<size_t>(shape.rows.input) * program.input_pitch;
  program.output_pitch =
      static_cast<size_t>(shape.columns.output) * shape.output_channels * problem.element_size;
  program.output_image_bytes = shape.rows.output * program.output_pitch;
  const simd::ImageRows image = {nullptr, shape.rows.input, program.input_pitch, problem.input_flip,
                                 problem.input_fill};
  program.copy.image = image;
  program.interleave.image = image;
  return program;
}

int64_t WorkOf(const portable::ConvShape& shape, int element_size, int lanes) {
  constexpr int64_t kFinishWork = 6;
  const int64_t per_output =
      int64_t{shape.filter_size()} * element_size / simd::kWordBytes + kFinishWork;
  // One position is bound by reading its weights, which takes as long as a few multiplies each.
  const int64_t outputs = int64_t{std::max(shape.output_pixels(), 4)} * shape.output_channels;
  return outputs / lanes * per_output;
}

int UsefulThreads(const portable::ConvShape& shape, int element_size, int lanes, int threads) {
  // Handing work to another core, and fetching its results, takes about 2 us on a Zen 5. A layer is
  // split only if each thread gets more than that.
  constexpr int64_t kWorkPerThread = 24'000;
  return static_cast<int>(
      std::clamp<int64_t>(WorkOf(shape, element_size, lanes) / kWorkPerThread, 1, threads));
}

int32_t BandHeight(int32_t rows, int32_t limit, int32_t step, int threads) {
  const int32_t bands = RoundUp(DivideRoundingUp(rows, std::max(limit / step, 1) * step), threads);
  return RoundUp(DivideRoundingUp(rows, bands), step);
}

int32_t BandHeight(const portable::ConvShape& shape, const DenseBands& bands, int threads) {
  // With its own rows, a thread finds its input in its own cache, but reads all of the weights.
  const int32_t rows = shape.rows.output;
  constexpr size_t kNearWeightBytes = 1 << 20;
  const int32_t pixels_each = rows * shape.columns.output / threads;
  const bool hides_weights = pixels_each >= (bands.weight_bytes <= kNearWeightBytes ? 16 : 48);
  const bool share_rows =
      shape.batch < threads && (hides_weights || bands.blocks < static_cast<size_t>(threads) ||
                                bands.weight_bytes < 2 * rows * bands.row_bytes);
  if (!share_rows) return BandHeight(rows, bands.limit, bands.step, 1);
  // Even shares are worth more than whole tiles.
  return BandHeight(rows, bands.limit, rows < 8 * bands.step * threads ? 1 : bands.step, threads);
}

std::vector<RowRange> CutIntoBands(const ConvProblem& problem, int32_t height, int32_t step,
                                   ConvProgram& program) {
  const RowRange all = {0, problem.widening.shape.rows.output};
  std::vector<RowRange> bands;
  program.strip_starts = {0};
  for (const RowRange strip : problem.strips.empty() ? std::vector{all} : problem.strips) {
    const int32_t even =
        strip.empty() ? 1 : std::min(BandHeight(strip.size(), height, step, 1), height);
    for (int32_t first = strip.first; first < strip.end; first += even) {
      bands.push_back({first, std::min(first + even, strip.end)});
    }
    program.strip_starts.push_back(static_cast<int32_t>(bands.size()));
  }
  return bands;
}

}  // namespace twite::cpu
