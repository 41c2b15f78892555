#include "backends/cpu/conv/int8_headers.h"

#include <algorithm>
#include <cmath>

#include "passes/sum_range.h"

namespace twite::cpu {
namespace {

bool ExactInFloat(portable::Multiplier multiplier, passes::SumRange range) {
  const auto largest = static_cast<double>(std::max(-range.min, range.max));
  if (multiplier.shift < 0) return largest < 0x1p23;
  return std::ldexp(largest, multiplier.shift) < 0x1p30;
}

}  // namespace

simd::Int8Finish MakeFinish(const Int8Terms& terms, const simd::Int8Kernels& kernels) {
  const portable::OutputRange& range = terms.arithmetic.output;
  const int32_t bias = kernels.unsigned_activations ? 128 : 0;
  const bool flip = terms.unsigned_output != kernels.unsigned_activations;
  return {.zero_point = range.zero_point + bias,
          .min = static_cast<uint8_t>(range.min + bias),
          .max = static_cast<uint8_t>(range.max + bias),
          .flip = static_cast<uint8_t>(flip ? 0x80 : 0),
          .plain = !flip && range.zero_point == INT8_MIN && range.min == INT8_MIN &&
                   range.max == INT8_MAX};
}

void WriteInt8Headers(const ConvProblem& problem, const Int8Terms& terms,
                      const simd::Int8Kernels& kernels, ScheduledConv& conv) {
  ConvProgram& program = conv.program;
  program.int8_kernels = &kernels;
  program.int8 = MakeFinish(terms, kernels);
  program.exact.resize(program.blocks.size());

  const portable::ConvShape& shape = problem.widening.original;
  const auto filter_size = static_cast<size_t>(shape.filter_size());
  const std::span weights(reinterpret_cast<const int8_t*>(problem.weights),
                          shape.output_channels * filter_size);
  const int64_t input_zero =
      terms.arithmetic.input_zero_point + (kernels.unsigned_activations ? 128 : 0);
  const int64_t bytes_per_sum = int64_t{conv.weight_rows} * simd::kWordBytes;

  for (size_t index = 0; index < program.blocks.size(); ++index) {
    const Block& block = program.blocks[index];
    auto* const biases = conv.packed.row<int32_t>(block, 0);
    kernels.sum_weights(conv.packed.row<uint8_t>(block, simd::kInt8HeaderRows), conv.weight_rows,
                        block.vectors, biases);
    for (int32_t lane = 0; lane < block.channels; ++lane) {
      const int32_t channel = (block.first_channel + lane) % shape.output_channels;
      const int32_t bias = terms.bias.empty() ? 0 : terms.bias[channel];
      portable::Multiplier multiplier = terms.multipliers[channel];
      // The tiles multiply raw codes, so the input's zero point goes into the bias.
      const int64_t weight_sum =
          biases[lane] / conv.weight_copies + program.input_sum_factor * bytes_per_sum;
      biases[lane] = static_cast<int32_t>(bias - input_zero * weight_sum);

      if (kernels.rescales_in_float && !AlwaysExactInFloat(multiplier)) {
        const passes::SumRange range = passes::RangeOfSum(
            terms.arithmetic, weights.subspan(channel * filter_size, filter_size), bias);
        if (!ExactInFloat(multiplier, range)) {
          program.exact[index].row_length = block.vectors * kernels.tiles.lanes;
          program.exact[index].lanes.push_back({lane, multiplier});
          multiplier = kOne;
        }
      }
      const simd::LaneScale scale = kernels.lane_scale(multiplier.mantissa, multiplier.shift);
      for (int row = 1; row < simd::kInt8HeaderRows; ++row) {
        conv.packed.row<uint32_t>(block, row)[lane] = scale.words[row - 1];
      }
    }
  }
  if (std::ranges::all_of(program.exact, [](const ExactLanes& e) { return e.lanes.empty(); })) {
    program.exact.clear();
  }
}

}  // namespace twite::cpu
