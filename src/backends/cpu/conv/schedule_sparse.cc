#include <algorithm>
#include <map>
#include <numeric>

#include "backends/cpu/conv/schedule.h"
#include "base/math.h"

namespace twite::cpu {
namespace {

using portable::ConvShape;
using simd::kSparseChunk;
using simd::kSparseGroup;

// In cycles for each vector of pixels, as measured on a Zen 5.
constexpr double kDenseCost = 0.55;     // Of a weight.
constexpr double kSparseCost = 0.8;     // Of a weight that is not zero.
constexpr double kTransposeCost = 3.2;  // Of a channel.
constexpr double kResumeCost = 1.5;     // Of an output in each chunk.
constexpr double kLeastSparseGain = 1.05;

int32_t ChunksOf(const ConvShape& shape) {
  return DivideRoundingUp(shape.input_channels, kSparseChunk);
}

// The share of weights that may be other than zero for the sparse kernel to gain.
double GreatestDensity(const ConvShape& shape, int32_t pixels, int lanes) {
  const int32_t outputs = RoundUp(shape.output_channels, lanes);
  const double weights = static_cast<double>(shape.input_channels) * shape.output_channels;
  const double busy_lanes = static_cast<double>(pixels) / RoundUp(pixels, lanes);
  const double fixed = kTransposeCost * (RoundUp(shape.input_channels, lanes) + outputs) +
                       kResumeCost * outputs * ChunksOf(shape);
  return (kDenseCost * busy_lanes / kLeastSparseGain - fixed / weights) / kSparseCost;
}

std::span<const float> Part(const ConvProblem& problem, int32_t output, int32_t chunk) {
  const int32_t inputs = problem.widening.shape.input_channels;
  const int32_t first = chunk * kSparseChunk;
  return problem.weights.as<float>().subspan(static_cast<size_t>(output) * inputs + first,
                                             std::min(inputs - first, kSparseChunk));
}

// For each chunk, how many weights each output has there. A sample spares most layers the count.
std::optional<graph::Notes> CountWeights(const ConvProblem& problem, double greatest_density) {
  const ConvShape& shape = problem.widening.shape;
  constexpr int32_t kSamples = 64;
  const graph::Notes sampled =
      graph::Analyze(graph::Recipe("density", problem.weights), {1, 0, kSamples}, [&] {
        const std::span<const float> weights = problem.weights.as<float>();
        graph::Notes found = {0};
        for (size_t i = 0; i < kSamples; ++i)
          found[0] += weights[(i * weights.size() / kSamples + i) % weights.size()] != 0 ? 1 : 0;
        return found;
      });
  if (sampled[0] > (greatest_density + 0.2) * kSamples) return std::nullopt;

  const size_t parts = static_cast<size_t>(ChunksOf(shape)) * shape.output_channels;
  graph::Notes counts = graph::Analyze(
      graph::Recipe("weight counts", problem.weights, shape.input_channels),
      {parts, 0, kSparseChunk}, [&] {
        graph::Notes found;
        for (int32_t chunk = 0; chunk < ChunksOf(shape); ++chunk) {
          for (int32_t output = 0; output < shape.output_channels; ++output) {
            const std::span<const float> part = Part(problem, output, chunk);
            found.push_back(static_cast<int32_t>(std::ssize(part) - std::ranges::count(part, 0)));
          }
        }
        return found;
      });
  const double density = std::accumulate(counts.begin(), counts.end(), 0.0) / shape.input_channels /
                         shape.output_channels;
  return density <= greatest_density ? std::optional(std::move(counts)) : std::nullopt;
}

std::vector<simd::SparseGroup> MakeGroups(const graph::Notes& counts, const ConvShape& shape,
                                          int32_t outputs) {
  std::vector<simd::SparseGroup> groups;
  std::vector<std::pair<int32_t, int32_t>> by_count(outputs);
  for (size_t first = 0; first < counts.size(); first += shape.output_channels) {
    for (int32_t output = 0; output < outputs; ++output)
      by_count[output] = {output < shape.output_channels ? counts[first + output] : 0, output};
    std::ranges::sort(by_count);
    for (int32_t rank = 0; rank < outputs; ++rank) {
      if (rank % kSparseGroup == 0) groups.emplace_back();
      std::tie(groups.back().steps, groups.back().outputs[rank % kSparseGroup]) = by_count[rank];
    }
  }
  return groups;
}

void WriteSteps(const ConvProblem& problem, std::span<const simd::SparseGroup> groups,
                int32_t plane_bytes, simd::SparseStep* steps) {
  const ConvShape& shape = problem.widening.shape;
  const size_t per_chunk = groups.size() / ChunksOf(shape);
  for (size_t index = 0; index < groups.size(); steps += groups[index++].steps) {
    const simd::SparseGroup& group = groups[index];
    for (int i = 0; i < kSparseGroup; ++i) {
      if (group.outputs[i] >= shape.output_channels) continue;
      const std::span<const float> part =
          Part(problem, group.outputs[i], static_cast<int32_t>(index / per_chunk));
      // With no branch on a weight: a zero is written, and then written over.
      for (int32_t input = 0, step = 0; input < std::ssize(part) && step < group.steps; ++input) {
        steps[step].weights[i] = part[input];
        steps[step].planes[i] = static_cast<uint16_t>(input * plane_bytes);
        step += part[input] != 0 ? 1 : 0;
      }
    }
  }
}

void AddBands(const ConvProblem& problem, int lanes, ConvProgram& program) {
  const ConvShape& shape = problem.widening.shape;
  const int32_t width = shape.columns.output;
  // Bands are whole vectors if they can be, and small enough to stay in cache for an epilogue.
  constexpr int32_t kBandPixels = 512;
  const int32_t step = lanes / std::gcd(lanes, width);
  const int32_t height = BandHeight(shape.rows.output, kBandPixels / width, step, problem.threads);
  std::map<int32_t, int32_t> patterns;
  for (const auto [first, end] : CutIntoBands(problem, height, step, program)) {
    const auto [pattern, is_new] = patterns.try_emplace(end - first, patterns.size());
    program.bands.push_back({first, pattern->second,
                             static_cast<ptrdiff_t>(first * program.output_pitch), end - first});
    if (!is_new) continue;
    const int32_t pixels = (end - first) * width;
    TileSweep sweep;
    for (int32_t lane = 0; lane < RoundUp(pixels, lanes); ++lane) {
      const int32_t word = std::min(lane, pixels - 1) * simd::kWordBytes;
      sweep.positions.push_back({word * shape.input_channels, word * shape.output_channels});
    }
    program.patterns.push_back({{std::move(sweep)}});
  }
}

}  // namespace

std::optional<PackedProgram> TrySparse(const ConvProblem& problem, const graph::LazyBytes& bias,
                                       simd::Isa isa) {
  const ConvShape& shape = problem.widening.shape;
  const auto& kernels = simd::KernelsFor<simd::SparseKernels>(isa);
  const int lanes = kernels.lanes;
  if (!shape.pointwise() || shape.groups != 1 || problem.pixels < 2 * lanes) return {};
  const double greatest_density = GreatestDensity(shape, problem.pixels, lanes);
  constexpr double kLeastLikely = 0.1;
  if (greatest_density < kLeastLikely) return {};
  const std::optional<graph::Notes> counts = CountWeights(problem, greatest_density);
  if (!counts) return {};

  const int32_t outputs = RoundUp(shape.output_channels, lanes);
  const int32_t plane_bytes = simd::kPlaneVectors * lanes * simd::kWordBytes;
  ConvProgram program = EmptyProgram(problem);
  program.sparse = {&kernels, shape.input_channels, outputs, MakeGroups(*counts, shape, outputs)};
  program.blocks = {{.channels = shape.output_channels, .vectors = 1}};
  program.slices = {{0, 1}};
  program.scratch_bytes = static_cast<size_t>(kSparseChunk + outputs) * plane_bytes;
  AddBands(problem, lanes, program);

  const size_t bias_bytes = outputs * sizeof(float);
  size_t size = bias_bytes;
  for (const simd::SparseGroup& group : program.sparse.groups)
    size += group.steps * sizeof(simd::SparseStep);
  const graph::Recipe recipe("sparse", problem.weights, bias, *counts, shape.input_channels, lanes);
  SharedBytes bytes = graph::Derive(recipe, size, [&](std::byte* out) {
    std::ranges::copy(bias.span(), out);
    WriteSteps(problem, program.sparse.groups, plane_bytes,
               reinterpret_cast<simd::SparseStep*>(out + bias_bytes));
  });
  return PackedProgram{std::move(program), std::move(bytes)};
}

}  // namespace twite::cpu
