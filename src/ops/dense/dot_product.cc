#include "ops/dense/dot_product.h"

#include <algorithm>

#include "ops/quantization.h"

namespace twite::ops {
namespace {

std::vector<portable::Multiplier> ChannelMultipliers(const DotProduct& dot) {
  const std::vector<float>& scales = dot.weights.quantization.scales;
  const auto channels = static_cast<size_t>(dot.shape.output_channels);
  Require(scales.size() == 1 || scales.size() == channels,
          "the weights have {} scales; they need 1, or one for each of {} output channels",
          scales.size(), channels);
  std::vector<portable::Multiplier> multipliers;
  multipliers.reserve(channels);
  for (const float scale : scales) {
    const double product = dot.scales_multiply_in_float
                               ? static_cast<double>(dot.input.scale() * scale)
                               : static_cast<double>(dot.input.scale()) * scale;
    multipliers.push_back(ToMultiplier(product / dot.output.scale()));
  }
  if (scales.size() == 1) multipliers.assign(channels, portable::Multiplier(multipliers[0]));
  return multipliers;
}

int32_t WeightZeroPoint(const Value& weights) {
  const int32_t zero_point = weights.zero_point();
  Require(std::ranges::count(weights.quantization.zero_points, zero_point) ==
              std::ssize(weights.quantization.zero_points),
          "the weights' channels have different zero points; they must share one");
  Require(zero_point >= INT8_MIN && zero_point <= INT8_MAX,
          "the weights have a zero point outside the range of their type");
  return zero_point;
}

template <typename Arithmetic>
bool HasTypes(const DotProduct& dot) {
  return dot.input.element == graph::kDataTypeOf<typename Arithmetic::Input> &&
         dot.weights.element == graph::kDataTypeOf<typename Arithmetic::Weight> &&
         dot.output.element == graph::kDataTypeOf<typename Arithmetic::Output> &&
         (!dot.bias.present() || dot.bias.element == graph::kDataTypeOf<typename Arithmetic::Bias>);
}

template <typename Arithmetic>
void LowerInteger(graph::Builder& builder, const DotProduct& dot) {
  RequireQuantized(dot.input, "input");
  RequireQuantized(dot.output, "output");
  const Arithmetic arithmetic = {dot.input.zero_point(), WeightZeroPoint(dot.weights),
                                 IntegerRange(dot.activation, dot.output)};
  builder.Call(portable::Conv<Arithmetic>{dot.shape, arithmetic}, dot.input, dot.weights, dot.bias,
               builder.Constant(ChannelMultipliers(dot)), dot.output);
}

}  // namespace

void LowerDotProduct(graph::Builder& builder, const DotProduct& dot) {
  Require(!dot.bias.present() || dot.bias.count() == dot.shape.output_channels,
          "the bias is {}, but there are {} output channels", dot.bias, dot.shape.output_channels);
  if (HasTypes<portable::FloatArithmetic>(dot)) {
    builder.Call(portable::FloatConv{dot.shape, {RealRange(dot.activation)}}, dot.input,
                 dot.weights, dot.bias, Value(), dot.output);
  } else if (HasTypes<portable::Int8Arithmetic>(dot)) {
    LowerInteger<portable::Int8Arithmetic>(builder, dot);
  } else {
    Unsupported("{} input with {} weights, {} bias and {} output is not implemented",
                dot.input.element, dot.weights.element,
                dot.bias.present() ? Name(dot.bias.element) : "no", dot.output.element);
  }
}

}  // namespace twite::ops
