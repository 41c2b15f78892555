// The activation operators.
#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/portable/convert.h"
#include "kernels/portable/quantized.h"
#include "ops/math/mapping.h"
#include "ops/math/tables.h"
#include "ops/quantization.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

void LowerClip(const Context& context, portable::FloatRange range) {
  const Mapping node(context);
  if (!node.quantized()) return node.Set(Clip(node.builder(), node.input(), range));
  const portable::Quantize code = {node.output().scale(), node.whole_range()};
  node.Map(portable::Requantize{node.input().zero_point(),
                                node.Scaling(),
                                {node.output().zero_point(), code(range.min), code(range.max)}});
}

template <tflite::Activation kActivation>
void LowerRelu(const Context& context) {
  LowerClip(context, RealRange(kActivation));
}

void LowerUnitRelu(const Context& context) { LowerClip(context, {0, 1}); }

void LowerLeakyRelu(const Context& context) {
  const Mapping node(context);
  const float slope = context.options<tflite::LeakyReluOptions>().alpha;
  if (node.quantized()) {
    return node.Map(portable::QuantizedLeakyRelu{node.input().zero_point(), node.Scaling(),
                                                 node.Scaling(std::abs(slope)), slope < 0 ? -1 : 1,
                                                 node.whole_range()});
  }
  Require(node.input().element == kFloat32, "the input is {} with no scale", node.input().element);
  node.Set(EmitBinary<float>(node.builder(), portable::Prelu(), node.input(),
                             Scalar(node.builder(), slope), {kFloat32}));
}

// The logistic function or tanh, as the int8 reference computes them: from Q4, saturating where the
// input might not fit.
void TabulateSigmoid(const Mapping& node, int32_t (*function)(int32_t, int32_t), int32_t bits) {
  constexpr int32_t kIntegerBits = 4;
  const portable::Multiplier to_fixed =
      ToMultiplier(std::ldexp(static_cast<double>(node.input().scale()), 31 - kIntegerBits));
  const double radius =
      std::floor(std::ldexp((1 << kIntegerBits) - 1, 31 - kIntegerBits - to_fixed.shift));
  const portable::OutputRange range = node.whole_range();
  node.Tabulate([&](int32_t code) {
    const int32_t value = code - node.input().zero_point();
    if (value != 0 && std::abs(value) >= radius) return value < 0 ? range.min : range.max;
    const int32_t result = function(portable::Rescale(value, to_fixed), kIntegerBits);
    return range.Apply(portable::RoundingShift(result, 31 - bits));
  });
}

// The reference takes a scale that is near 2^-12, or near `other_power`, to be exactly that.
template <typename Function>
void InterpolateSigmoid(const Mapping& node, float other_power) {
  float scale = node.input().scale();
  for (const float power : {0x1p-12F, other_power}) {
    if (std::abs(std::log2(scale / power)) < 1e-3F) scale = power;
  }
  graph::Builder& builder = node.builder();
  const Value result = builder.Temporary({kInt16, node.input().shape, {{0x1p-15F}, {0}}});
  builder.Call(portable::Interpolate<Function>{static_cast<int32_t>(result.count()),
                                               {SigmoidInputFor(scale)}},
               node.input(), builder.Constant(SigmoidTable()), result);
  node.Set(Conformed(builder, result, node.output()));
}

void LowerLogistic(const Context& context) {
  const Mapping node(context);
  if (node.is_int8() && !node.was_uint8() && IsCloseTo(node.output(), 0x1p-8F, INT8_MIN)) {
    TabulateSigmoid(node, portable::FixedPointLogistic, 8);
  } else if (node.quantized() && !node.is_int8()) {
    InterpolateSigmoid<portable::Int16Logistic>(node, 0x1p-12F);
  } else {
    node.Apply(UnaryOp::kLogistic);
  }
}

void LowerTanh(const Context& context) {
  const Mapping node(context);
  if (node.is_int8() && !node.was_uint8() && IsCloseTo(node.output(), 0x1p-7F, 0)) {
    TabulateSigmoid(node, portable::FixedPointTanh, 7);
  } else if (node.quantized() && !node.is_int8()) {
    InterpolateSigmoid<portable::Int16Tanh>(node, 0x1p-11F);
  } else {
    node.Apply(UnaryOp::kTanh);
  }
}

// value * mantissa / 2^31 in 16-bit arithmetic, with the mantissa rounded to 16 bits.
int32_t NarrowMultiply(int32_t value, int32_t mantissa) {
  const auto narrow =
      static_cast<int32_t>(std::min<int64_t>((int64_t{mantissa} + (1 << 15)) >> 16, INT16_MAX));
  return (value * narrow + (1 << 14)) >> 15;
}

int32_t NarrowShift(int32_t value, int32_t exponent) {
  return std::clamp<int32_t>(portable::SaturatingShift(value, exponent), INT16_MIN, INT16_MAX);
}

// The 8-bit reference multiplies the input, with 7 more bits, by a gate that is x / 3 in [-1, 1].
void LowerHardSwish(const Context& context) {
  const Mapping node(context);
  if (!node.is_int8()) return node.Apply(UnaryOp::kHardSwish);
  const portable::Multiplier to_output = node.Scaling(0x1p-7F);
  if (to_output.shift > 0) return node.Apply(UnaryOp::kHardSwish);
  const portable::Multiplier to_gate = ToMultiplier(node.input().scale() / 128 / (3.0F / 32768));
  const portable::OutputRange range = node.whole_range();
  node.Tabulate([&](int32_t code) {
    const int32_t fine = (code - node.input().zero_point()) * 128;
    const int32_t gate =
        to_gate.shift > 0
            ? NarrowShift(NarrowMultiply(NarrowShift(fine, to_gate.shift - 1), to_gate.mantissa), 1)
            : portable::RoundingShift(NarrowMultiply(fine, to_gate.mantissa), -to_gate.shift);
    const int32_t gated =
        ((gate + (1 << 15)) >> 1) * NarrowMultiply(fine, to_output.mantissa) / (1 << 15);
    return range.Apply(portable::RoundingShift(gated, -to_output.shift));
  });
}

// The int8 reference subtracts 1 from the exponential, which rounds a few codes differently.
void LowerElu(const Context& context) {
  const Mapping node(context);
  if (!node.quantized()) return node.Apply(UnaryOp::kElu);
  node.Sample([](float x) { return x < 0 ? std::exp(x) - 1 : x; });
}

void LowerGelu(const Context& context) {
  const bool approximate = context.options<tflite::GeluOptions>().approximate;
  Mapping(context).Apply(approximate ? UnaryOp::kTanhGelu : UnaryOp::kGelu);
}

}  // namespace

Definitions ActivationOperators() {
  using enum tflite::Activation;
  constexpr TypeSet kTypes = {kFloat32, kFloat16, kInt8, kUInt8, kInt16};
  static constexpr Definition kDefinitions[] = {
      {Builtin::RELU, LowerRelu<kRelu>, kTypes},
      {Builtin::RELU6, LowerRelu<kRelu6>, kTypes},
      {Builtin::RELU_N1_TO_1, LowerRelu<kReluN1To1>, kTypes},
      {Builtin::RELU_0_TO_1, LowerUnitRelu, kTypes},
      {Builtin::LEAKY_RELU, LowerLeakyRelu, {kFloat32, kInt8, kUInt8, kInt16}},
      {Builtin::LOGISTIC, LowerLogistic, kTypes},
      {Builtin::TANH, LowerTanh, kTypes},
      {Builtin::HARD_SWISH, LowerHardSwish, kTypes},
      {Builtin::ELU, LowerElu, kTypes},
      {Builtin::GELU, LowerGelu, kTypes},
  };
  return kDefinitions;
}

}  // namespace twite::ops
