#include "ops/dense/dot_product.h"

#include "kernels/portable/hybrid.h"
#include "ops/dense/hybrid.h"
#include "ops/dense/weights.h"
#include "ops/quantization.h"

namespace twite::ops {
namespace {

using portable::FloatArithmetic;
using portable::Int8Arithmetic;
using portable::WeightOnlyArithmetic;
using Int8ToInt16 = portable::IntegerArithmetic<int8_t, int32_t, int16_t>;
using Int8ToSums = portable::IntegerArithmetic<int8_t, int32_t, int32_t>;
using Int16Narrow = portable::IntegerArithmetic<int16_t, int32_t>;
using Int16Wide = portable::IntegerArithmetic<int16_t, int64_t>;
using Int16ByInt16 = portable::IntegerArithmetic<int16_t, int64_t, int16_t, int16_t>;

template <typename Arithmetic>
bool HasTypes(const DotProduct& dot) {
  return dot.input.element == graph::kDataTypeOf<typename Arithmetic::Input> &&
         dot.weights.element == graph::kDataTypeOf<typename Arithmetic::Weight> &&
         dot.output.element == graph::kDataTypeOf<typename Arithmetic::Output> &&
         (!dot.bias.present() || dot.bias.element == graph::kDataTypeOf<typename Arithmetic::Bias>);
}

[[noreturn]] void RefuseTypes(const DotProduct& dot) {
  Unsupported("{} input with {} weights, {} bias and {} output is not implemented",
              dot.input.element, dot.weights.element,
              dot.bias.present() ? Name(dot.bias.element) : "no", dot.output.element);
}

struct Rescaling {
  int32_t input_zero_point;
  int32_t weight_zero_point;
  portable::OutputRange range;
  Value multipliers;

  template <typename Arithmetic>
  Arithmetic As() const {
    return {input_zero_point, weight_zero_point, range};
  }
};

Rescaling Rescale(graph::Builder& builder, const DotProduct& dot) {
  const int32_t channels = dot.shape.output_channels;
  if (dot.output.element == DataType::kInt32) {
    const std::vector<portable::Multiplier> ones(channels, ToMultiplier(1));
    return {0, 0, {0, INT32_MIN, INT32_MAX}, builder.Constant(ones)};
  }
  RequireQuantized(dot.input, "input");
  RequireQuantized(dot.output, "output");
  std::vector<portable::Multiplier> multipliers;
  multipliers.reserve(channels);
  for (const float scale : ChannelScales(dot.weights, channels)) {
    const double product = static_cast<double>(dot.input.scale()) * scale;
    multipliers.push_back(ToMultiplier(product / dot.output.scale()));
  }
  return {dot.input.zero_point(), WeightZeroPoint(dot.weights),
          IntegerRange(dot.activation, dot.output), builder.Constant(multipliers)};
}

// These give false unless the operands have the arithmetic's types.

template <typename Arithmetic>
bool IntegerConv(graph::Builder& builder, const DotProduct& dot) {
  if (!HasTypes<Arithmetic>(dot)) return false;
  const Rescaling rescaling = Rescale(builder, dot);
  builder.Call(portable::Conv<Arithmetic>{dot.shape, rescaling.As<Arithmetic>()}, dot.input,
               dot.weights, dot.bias, rescaling.multipliers, dot.output);
  return true;
}

template <typename Arithmetic>
bool IntegerMatMul(graph::Builder& builder, const portable::MatMulShape& shape,
                   const DotProduct& dot) {
  if (!HasTypes<Arithmetic>(dot)) return false;
  const Rescaling rescaling = Rescale(builder, dot);
  builder.Call(portable::MatMul<Arithmetic>{shape, rescaling.As<Arithmetic>()}, dot.input,
               dot.weights, rescaling.multipliers, dot.output);
  return true;
}

}  // namespace

void LowerDotProduct(graph::Builder& builder, const DotProduct& dot) {
  Require(!dot.bias.present() || dot.bias.count() == dot.shape.output_channels,
          "the bias is {}, but there are {} output channels", dot.bias, dot.shape.output_channels);
  const bool narrow = (dot.bias.present() ? dot.bias.element : dot.absent_bias) == DataType::kInt32;
  if (HasTypes<FloatArithmetic>(dot)) {
    builder.Call(portable::FloatConv{dot.shape, {RealRange(dot.activation)}}, dot.input,
                 dot.weights, dot.bias, Value(), dot.output);
  } else if (HasTypes<WeightOnlyArithmetic>(dot)) {
    LowerHybridConv(builder, dot);
  } else if (!IntegerConv<Int8Arithmetic>(builder, dot) &&
             !IntegerConv<Int8ToInt16>(builder, dot) && !IntegerConv<Int8ToSums>(builder, dot) &&
             !(narrow && IntegerConv<Int16Narrow>(builder, dot)) &&
             !IntegerConv<Int16Wide>(builder, dot) && !IntegerConv<Int16ByInt16>(builder, dot)) {
    RefuseTypes(dot);
  }
}

void LowerMatMul(graph::Builder& builder, const portable::MatMulShape& shape, const Value& left,
                 const Value& right, const Value& output) {
  const DotProduct dot = {.shape = DenseShape(shape.rows, shape.depth, shape.columns),
                          .input = left,
                          .weights = right,
                          .output = output};
  if (HasTypes<FloatArithmetic>(dot)) {
    builder.Call(portable::FloatMatMul{shape, {RealRange(dot.activation)}}, left, right, Value(),
                 output);
  } else if (HasTypes<WeightOnlyArithmetic>(dot)) {
    LowerHybridMatMul(builder, shape, dot);
  } else if (!IntegerMatMul<Int8Arithmetic>(builder, shape, dot) &&
             !IntegerMatMul<Int8ToSums>(builder, shape, dot) &&
             !IntegerMatMul<Int16Wide>(builder, shape, dot) &&
             !IntegerMatMul<Int16ByInt16>(builder, shape, dot)) {
    RefuseTypes(dot);
  }
}

}  // namespace twite::ops
