// Operators that draw random numbers, or hash. With seeds, they give LiteRT's sequence.
#include "kernels/portable/random.h"

#include "base/limits.h"
#include "base/math.h"
#include "kernels/portable/projection.h"
#include "ops/math/elementwise.h"
#include "ops/movement/operands.h"
#include "ops/registry.h"
#include "tflite/options.h"

namespace twite::ops {
namespace {

// The next words of the node's own generator, whose counter then moves on by `advance`.
Value NextBits(const Context& context, int64_t count, uint64_t advance) {
  const auto options = context.options<tflite::RandomOptions>();
  // LiteRT keeps only 32 bits of each.
  auto seed = static_cast<int32_t>(options.seed);
  auto stream = static_cast<int32_t>(options.seed2);
  // Nodes without seeds must still differ from each other.
  if (seed == 0 && stream == 0) {
    seed = context.builder().origin().subgraph + 1;
    stream = context.builder().origin().node;
  }
  const int64_t initial[] = {seed, 0, stream};
  const Value state = context.State("generator", {kUInt64, {3}},
                                    SharedBytes::Copy(std::as_bytes(std::span(initial))));
  Value bits = context.builder().Temporary({kUInt32, {CheckedExtent(count)}});
  context.Call(portable::RandomBits{bits.dim(0), 3, false, advance}, state, state, bits);
  return bits;
}

void LowerRandomFloats(const Context& context) {
  const Value output = context.NewOutput(0, KnownShape(context, 0));
  const int64_t blocks = DivideRoundingUp(output.count(), 4);
  context.Call(portable::RandomFloats{static_cast<int32_t>(output.count()),
                                      context.op().code == Builtin::RANDOM_STANDARD_NORMAL},
               NextBits(context, 4 * blocks, blocks), output);
}

void LowerMultinomial(const Context& context) {
  // TensorFlow sets this many counts aside for each draw.
  constexpr uint64_t kCountsPerDraw = 512;
  graph::Builder& builder = context.builder();
  const Value logits = context.Input(0, "tensor of logits", 2);
  Require(logits.dim(1) > 0, "the logits {} have no classes", logits.shape);
  const int32_t draws = KnownInteger(context, 1, "number of samples");
  const Value output = builder.Temporary({kInt32, {logits.dim(0), draws}});
  const Value bits = NextBits(context, 2 * output.count(),
                              kCountsPerDraw * logits.dim(0) * RoundUp(int64_t{draws}, 4));
  builder.Call(portable::Multinomial{logits.dim(0), logits.dim(1), draws}, logits, bits,
               builder.Scratch(logits.dim(1) * sizeof(double)), output);
  const DataType element = context.file_output(0).element == kInt64 ? kInt64 : kInt32;
  context.SetOutput(0, Cast(builder, output, element));
}

void LowerBitGenerator(const Context& context) {
  const bool three_fry = context.options<tflite::StablehloRngBitGeneratorOptions>().algorithm ==
                         tflite::RngAlgorithm::kThreeFry;
  const Value state = context.Input(0, "state", 1);
  Require(state.dim(0) == 2 || (state.dim(0) == 3 && !three_fry),
          "the state has {} words; it needs 2, or for Philox 2 or 3", state.dim(0));
  const tflite::Tensor& declared = context.file_output(1);
  Require(TypeSet{kInt32, kUInt32, kInt64, kUInt64}.Has(declared.element),
          "output 1 is {}; it must be an integer of 32 or 64 bits", declared.element);
  const Value output = context.NewOutput(1, declared.shape);
  const int32_t count = CheckedExtent(static_cast<int64_t>(output.bytes() / sizeof(uint32_t)));
  const Value next = context.builder().Temporary(state);
  context.Call(portable::RandomBits{count, state.dim(0), three_fry,
                                    DivideRoundingUp<uint64_t>(count, three_fry ? 2 : 4)},
               state, next, output);
  context.SetOutput(0, next);
}

void LowerLshProjection(const Context& context) {
  graph::Builder& builder = context.builder();
  const auto type = context.options<tflite::LSHProjectionOptions>().type;
  Require(type != tflite::LSHProjectionType::kUnknown, "the projection must be sparse or dense");
  context.Input(0, "tensor of seeds", kFloat32);
  const Value seeds = context.Input(0, "tensor of seeds", 2);
  Require(seeds.dim(1) <= 32, "each hash has {} bits; the limit is 32", seeds.dim(1));
  const Value input = context.RawInput(1);
  Require(input.rank() >= 1 && input.dim(0) >= 1, "the input {} has no items", input.shape);
  const Value weights = context.has_input(2) ? InputLike(context, 2) : Value();
  Require(!weights.present() || weights.shape == Shape{input.dim(0)},
          "the weights are {}; they must be [{}]", weights.shape, input.dim(0));
  const bool sparse = type == tflite::LSHProjectionType::kSparse;
  const portable::HashProjection projection = {
      .outputs = sparse ? seeds.dim(0) : static_cast<int32_t>(seeds.count()),
      .bits = sparse ? seeds.dim(1) : 1,
      .numbered = sparse,
      .items = input.dim(0),
      .item_bytes = CheckedExtent(static_cast<int64_t>(input.bytes()) / input.dim(0))};
  const Value output = builder.Temporary({kInt32, {projection.outputs}});
  builder.Call(projection, seeds, input, weights,
               builder.Scratch(sizeof(float) + projection.item_bytes), output);
  context.SetOutput(0, output);
}

}  // namespace

Definitions RandomOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::RANDOM_UNIFORM, LowerRandomFloats, {kFloat32}, -1},
      {Builtin::RANDOM_STANDARD_NORMAL, LowerRandomFloats, {kFloat32}, -1},
      {Builtin::MULTINOMIAL, LowerMultinomial, {kFloat32}},
      {Builtin::STABLEHLO_RNG_BIT_GENERATOR, LowerBitGenerator, {kUInt64}},
      {Builtin::LSH_PROJECTION,
       LowerLshProjection,
       {kFloat32, kInt8, kUInt8, kInt16, kInt32, kInt64},
       1},
  };
  return kDefinitions;
}

}  // namespace twite::ops
