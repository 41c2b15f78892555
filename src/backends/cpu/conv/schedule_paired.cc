#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/cpu/conv/schedule.h"
#include "base/math.h"

namespace twite::cpu {
namespace {

using portable::ConvShape;

// Whether the multiplies saved outweigh staging each pixel and scaling its results back. In cycles
// for each pixel, as measured on a Zen 5.
bool IsWorthPairing(const ConvShape& shape, int32_t pixels, int lanes) {
  if (!shape.pointwise() || shape.groups != 1 || shape.depth() % simd::kPairedWords != 0)
    return false;
  // With few pixels, reading the weights takes longer than multiplying.
  constexpr int32_t kLeastPixels = 24;
  constexpr int32_t kMostInputs = 4096;
  const double inputs = shape.input_channels;
  const double outputs = RoundUp(shape.output_channels, lanes);
  return pixels >= kLeastPixels && inputs <= kMostInputs &&
         inputs * outputs / 150 > inputs / 3 + outputs / 10 + 16;
}

// The exponents of the weights in each row, or in each column.
class Exponents {
 public:
  explicit Exponents(size_t size) : sums_(size), counts_(size) {}

  simd::ExponentSums view() { return {sums_.data(), counts_.data()}; }

  double Mean() const {
    return std::accumulate(sums_.begin(), sums_.end(), 0.0) /
           std::max(std::accumulate(counts_.begin(), counts_.end(), 0.0), 1.0);
  }

  // For each, 2 to the power of its mean exponent less `level`, or zero if all its weights are.
  // False if one is further than `reach` from that level.
  bool WriteScales(double level, int reach, float* scales) const {
    for (size_t i = 0; i < sums_.size(); ++i) {
      if (counts_[i] == 0) continue;
      const auto exponent = std::lround(static_cast<double>(sums_[i]) / counts_[i] - level);
      if (std::abs(exponent) > reach) return false;
      scales[i] = std::ldexp(1.0F, static_cast<int>(exponent));
    }
    return true;
  }

 private:
  std::vector<int32_t> sums_;
  std::vector<int32_t> counts_;
};

// Scales the packed weights so that each row and column has a geometric mean of about 1. An
// output's error then follows the size of the whole pixel. So this refuses weights that single out
// some inputs for some outputs, as those that mostly copy do.
bool Balance(const ConvProblem& problem, const simd::PairedKernels& kernels, PackedWeights& packed,
             std::span<float> factors) {
  const int32_t inputs = problem.widening.shape.input_channels;
  const int32_t outputs = problem.widening.shape.output_channels;
  Exponents rows(outputs);
  Exponents columns(factors.size());
  kernels.sum_exponents(problem.weights.as<float>().data(), outputs, inputs, rows.view(),
                        columns.view());
  constexpr int kExponentOfOne = 127;
  constexpr int kReach = 24;
  std::vector<float> scales(outputs);
  if (!rows.WriteScales(kExponentOfOne, 2 * kReach, scales.data()) ||
      !columns.WriteScales(columns.Mean(), kReach, factors.data())) {
    return false;
  }
  std::vector<float> inverses(inputs);
  for (int32_t input = 0; input < inputs; ++input) {
    // After a ReLU all pairs' products have one sign, and would pile up.
    if (input % (2 * simd::kPairedWords) == 0) factors[input] = -factors[input];
    if (factors[input] != 0) inverses[input] = 1 / factors[input];
  }
  std::vector<int32_t> faint_in_column(inputs);
  std::vector<int32_t> faint_in_row(RoundUp(outputs, kernels.tiles.lanes));
  for (const Block& block : packed.blocks()) {
    std::copy_n(&scales[block.first_channel], block.channels,
                packed.row<float>(block, simd::kChannelScales));
    if (!kernels.balance_block({packed.row<float>(block, 0), block.vectors * kernels.tiles.lanes,
                                inputs, inverses.data(), faint_in_column.data(),
                                &faint_in_row[block.first_channel]})) {
      return false;
    }
  }
  const auto live = [](std::span<const float> all) {
    return std::ssize(all) - std::ranges::count(all, 0);
  };
  return std::ranges::max(faint_in_column) <= live(scales) / 2 &&
         std::ranges::max(faint_in_row) <= live(factors) / 2;
}

// Points the tiles at the staged pixels.
void StagePixels(const ConvShape& shape, ConvProgram& program) {
  using simd::kPairedGroup;
  constexpr int32_t kVectorBytes = sizeof(simd::PairedPixel);
  const int32_t pitch =
      kPairedGroup *
      (kVectorBytes + RoundUp(shape.input_channels * simd::kWordBytes, kVectorBytes));
  size_t most = 0;
  for (BandPattern& pattern : program.patterns) {
    std::vector<simd::Position>& positions = pattern.sweeps[0].positions;
    for (int32_t pixel = 0; pixel < std::ssize(positions); ++pixel) {
      positions[pixel].input =
          pixel / kPairedGroup * pitch + (kPairedGroup + pixel % kPairedGroup) * kVectorBytes;
    }
    most = std::max(most, positions.size());
  }
  program.staging = Staging::kBalance;
  program.balance.job = {.channels = shape.input_channels, .pitch = pitch};
  program.scratch_bytes = program.staged_bytes = DivideRoundingUp(most, kPairedGroup) * pitch;
}

}  // namespace

std::optional<PackedProgram> TryPaired(ConvProblem problem, const graph::LazyBytes& bias,
                                       simd::Isa isa) {
  const ConvShape& shape = problem.widening.shape;
  if (isa != simd::Isa::kZen5 || !IsWorthPairing(shape, problem.pixels, problem.tiles->lanes))
    return {};
  const auto& kernels = simd::KernelsFor<simd::PairedKernels>(isa);
  problem.tiles = &kernels.tiles;
  problem.header_rows = simd::kPairedHeaderRows;
  problem.can_resume = false;
  ScheduledConv conv = ScheduleDirect(problem);

  const size_t factors = RoundUp(shape.input_channels, kernels.tiles.lanes);
  const size_t factors_offset = conv.packed.size();
  graph::Notes balanced;
  conv.recipe.Add(problem.weights, bias);
  const auto fill = [&](std::byte* out) {
    conv.packed.Fill(conv.matrix(), out);
    balanced = {Balance(problem, kernels, conv.packed,
                        {reinterpret_cast<float*>(out + factors_offset), factors})};
    if (bias.empty()) return;
    for (const Block& block : conv.packed.blocks()) {
      std::copy_n(&bias.as<float>()[block.first_channel], block.channels,
                  conv.packed.row<float>(block, simd::kPairedBiases));
    }
  };
  SharedBytes bytes =
      graph::Derive(conv.recipe, factors_offset + factors * sizeof(float), fill, &balanced);
  if (balanced != graph::Notes{1}) return {};

  conv.program.balance = {kernels.stage, factors_offset};
  StagePixels(shape, conv.program);
  return PackedProgram{std::move(conv.program), std::move(bytes)};
}

}  // namespace twite::cpu
