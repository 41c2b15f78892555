#include "backends/cpu/conv/int8_headers.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "passes/sum_range.h"

namespace twite::cpu {
namespace {

bool ExactInFloat(portable::Multiplier multiplier, passes::SumRange range) {
  const auto largest = static_cast<double>(std::max(-range.min, range.max));
  if (multiplier.shift < 0) return largest < 0x1p23;
  return std::ldexp(largest, multiplier.shift) < 0x1p30;
}

// Of each word, in a whole number of 16-byte vectors.
void SwapMiddleBytes(uint8_t* bytes, size_t size) {
  using Words = uint32_t __attribute__((vector_size(16)));
  for (size_t at = 0; at < size; at += sizeof(Words)) {
    Words words;
    std::memcpy(&words, bytes + at, sizeof(words));
    const Words differing = (words ^ words >> 8) & 0xff00;
    words ^= differing | differing << 8;
    std::memcpy(bytes + at, &words, sizeof(words));
  }
}

class HeaderWriter {
 public:
  HeaderWriter(const ConvProblem& problem, const Int8Terms& terms, const simd::Int8Kernels& kernels,
               ScheduledConv& conv)
      : problem_(problem),
        terms_(terms),
        kernels_(kernels),
        conv_(conv),
        biases_(terms.bias.as<int32_t>()),
        code_bias_(kernels.unsigned_activations ? 128 : 0) {}

  // The notes say for each block whether it got a ReLU's header. Then come the block and the lane
  // of each channel that the vector code cannot rescale.
  graph::Notes Write(bool relu) {
    const std::vector<Block>& blocks = conv_.program.blocks;
    notes_.resize(blocks.size());
    for (int32_t index = 0; index < std::ssize(blocks); ++index) WriteBlock(index, relu);
    return std::move(notes_);
  }

 private:
  void WriteBlock(int32_t index, bool relu) {
    const Block& block = conv_.program.blocks[index];
    const int lanes = block.vectors * kernels_.tiles.lanes;
    auto* const header = conv_.packed.row<int32_t>(block, 0);
    const bool depthwise = IsDepthwise(problem_.widening.original);
    if (!depthwise) {
      auto* const weights = conv_.packed.row<uint8_t>(block, simd::kInt8HeaderRows);
      kernels_.sum_weights(weights, conv_.weight_rows, block.vectors, header);
      if (problem_.widens)
        SwapMiddleBytes(weights, size_t{simd::kWordBytes} * lanes * conv_.weight_rows);
    }
    multipliers_.assign(lanes, kOne);
    for (int32_t lane = 0; lane < block.channels; ++lane) {
      const int32_t channel =
          conv_.ChannelOf(block.first_channel + lane, problem_.widening.original.output_channels);
      const int32_t bias = biases_.empty() ? 0 : biases_[channel];
      const portable::Multiplier multiplier = terms_.multipliers[channel];
      header[lane] = FoldInputZeroPoint(
          bias, depthwise ? SumOfFilter(channel) : header[lane] + conv_.unpacked_weight_sum);

      if (kernels_.rescales_in_float && !AlwaysExactInFloat(multiplier)) {
        const auto code =
            passes::ConstantCode(terms_.arithmetic, Filter(channel), bias, multiplier);
        if (code && conv_.unpacked_weight_sum == 0) {
          MakeConstant(block, lane, *code);
          continue;
        }
        if (!ExactInFloat(multiplier,
                          passes::RangeOfSum(terms_.arithmetic, Filter(channel), bias))) {
          notes_.insert(notes_.end(), {index, lane});
          relu = false;
          continue;
        }
        relu = relu && multiplier.shift >= 0;
      }
      relu = relu && bias < 1 << 30 && bias > -(1 << 30);
      multipliers_[lane] = multiplier;
    }

    relu = relu && kernels_.write_relu_scales(multipliers_.data(), lanes, header);
    if (!relu) kernels_.write_scales(multipliers_.data(), lanes, header);
    notes_[index] = relu ? 1 : 0;
  }

  std::span<const int8_t> Filter(int32_t channel) const {
    const auto size = static_cast<size_t>(problem_.widening.original.filter_size());
    return problem_.weights.as<int8_t>().subspan(channel * size, size);
  }

  int64_t SumOfFilter(int32_t channel) const {
    int64_t sum = 0;
    for (const int8_t code : Filter(channel)) sum += code - problem_.weight_zero_point;
    return sum;
  }

  // The tiles multiply raw codes.
  int32_t FoldInputZeroPoint(int32_t bias, int64_t weight_sum) const {
    return static_cast<int32_t>(bias -
                                (terms_.arithmetic.input_zero_point + code_bias_) * weight_sum);
  }

  // Training leaves dead channels with a huge bias and a tiny multiplier, which floats cannot hold.
  void MakeConstant(const Block& block, int32_t lane, int32_t code) {
    conv_.packed.row<int32_t>(block, 0)[lane] = code - terms_.arithmetic.output.zero_point;
    for (int32_t row = 0; row < conv_.weight_rows; ++row) {
      conv_.packed.row<int32_t>(block, simd::kInt8HeaderRows + row)[lane] = 0;
    }
  }

  const ConvProblem& problem_;
  const Int8Terms& terms_;
  const simd::Int8Kernels& kernels_;
  ScheduledConv& conv_;
  std::span<const int32_t> biases_;
  int32_t code_bias_;  // From int8 to the instruction set's own codes.
  std::vector<portable::Multiplier> multipliers_;
  graph::Notes notes_;
};

void FollowNotes(const graph::Notes& notes, const Int8Terms& terms,
                 const simd::Int8Kernels& kernels, ScheduledConv& conv) {
  ConvProgram& program = conv.program;
  const size_t count = program.blocks.size();
  graph::RequireOfNotes(notes.size() >= count && (notes.size() - count) % 2 == 0);
  const simd::TileFunctions& tiles = kernels.relu_tiles;
  for (size_t index = 0; index < count; ++index) {
    Block& block = program.blocks[index];
    graph::RequireOfNotes(notes[index] == 0 || notes[index] == 1);
    block.relu = notes[index] != 0;
    if (block.relu) {
      block.tile = (program.staging == Staging::kInterleave ? tiles.lanewise
                                                            : tiles.dense)[block.vectors - 1];
    }
    if (notes.size() > count) program.exact.push_back({block.vectors * kernels.tiles.lanes});
  }
  for (size_t at = count; at < notes.size(); at += 2) {
    const auto index = static_cast<uint32_t>(notes[at]);
    const int32_t lane = notes[at + 1];
    graph::RequireOfNotes(index < count && lane >= 0 && lane < program.blocks[index].channels);
    const int32_t channel = conv.ChannelOf(program.blocks[index].first_channel + lane,
                                           static_cast<int32_t>(terms.multipliers.size()));
    program.exact[index].lanes.push_back({lane, terms.multipliers[channel]});
  }
}

}  // namespace

Int8Terms TermsOf(const graph::Graph& graph, const graph::Node& node) {
  return {node.As<portable::Int8Conv>()->arithmetic, graph.Lazy(node.operands[graph::kBias]),
          graph.Contents<portable::Multiplier>(node.operands[graph::kScales]),
          node.operands[graph::kOutput].element == DataType::kUInt8};
}

simd::Int8Finish MakeFinish(const Int8Terms& terms, const simd::Int8Kernels& kernels) {
  const portable::OutputRange& range = terms.arithmetic.output;
  const int32_t bias = kernels.unsigned_activations ? 128 : 0;
  const bool flip = terms.unsigned_output != kernels.unsigned_activations;
  return {.zero_point = range.zero_point + bias,
          .min = static_cast<uint8_t>(range.min + bias),
          .max = static_cast<uint8_t>(range.max + bias),
          .flip = static_cast<uint8_t>(flip ? 0x80 : 0)};
}

void PackInt8(const ConvProblem& problem, const Int8Terms& terms, const simd::Int8Kernels& kernels,
              ScheduledConv& conv) {
  ConvProgram& program = conv.program;
  const portable::OutputRange& range = terms.arithmetic.output;
  program.int8_kernels = &kernels;
  program.int8 = MakeFinish(terms, kernels);
  // With a filter this small and a bias below 2^30, raising the bias cannot make a sum wrap.
  const bool relu = program.int8.flip == 0 && range.zero_point == INT8_MIN &&
                    range.min == INT8_MIN && range.max == INT8_MAX &&
                    problem.widening.original.filter_size() <= 1 << 14;
  conv.recipe.Add(terms.arithmetic, terms.bias,
                  graph::LazyBytes(SharedBytes(std::as_bytes(terms.multipliers), nullptr)), relu,
                  kernels.unsigned_activations, kernels.rescales_in_float, problem.widens);
  graph::Notes notes;
  Pack(
      problem, conv, [&] { notes = HeaderWriter(problem, terms, kernels, conv).Write(relu); },
      &notes);
  FollowNotes(notes, terms, kernels, conv);
}

}  // namespace twite::cpu
