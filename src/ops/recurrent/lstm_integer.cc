// The integer LSTM. A layer that TFLite Micro can run gets its arithmetic, and any other LiteRT's.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/portable/lstm_cells.h"
#include "ops/math/tables.h"
#include "ops/quantization.h"
#include "ops/recurrent/lstm_layer.h"

namespace twite::ops {
namespace {

using enum DataType;
using portable::kLstmGates;

constexpr float kGateInputScale = 0x1p-12F;
constexpr double kGateScale = 0x1p-15;

// The intermediates that give scales: one for each gate's sums, in the file's order, then one for
// the cell's output.
constexpr int kIntermediates = 5;
constexpr int kGateIntermediates[kLstmGates] = {1, 2, 3, 0};
constexpr int kHiddenIntermediate = 4;
// For portable::NarrowCell there are three for each gate: its sum, and the two terms of that.
constexpr int kNarrowIntermediates = 12;

const TensorType& Intermediate(const Context& context, int position) {
  const int index = context.op().intermediates[position];
  Require(index >= 0, "intermediate {} is missing", position);
  const TensorType& type = context.subgraph().tensors[index];
  Require(type.quantized() && std::isnormal(type.scale()) && type.scale() > 0 &&
              std::in_range<int8_t>(type.zero_point()),
          "intermediate {} needs a positive scale and an 8-bit zero point", position);
  return type;
}

// The memory's scale is 2 to this power.
int32_t MemoryExponent(const LstmLayer& layer, int32_t least, int32_t most) {
  const auto exponent = static_cast<int32_t>(std::lround(std::log2(layer.memory.scale())));
  Require(exponent >= least && exponent <= most,
          "the cell state has scale {}; it must be a power of two from 2^{} to 2^{}",
          layer.memory.scale(), least, most);
  return exponent;
}

// The codes within ±clip of code 0, which is what the references keep whatever the zero point.
portable::OutputRange ClipRange(const TensorType& type, float clip, float scale) {
  portable::OutputRange range = IntegerRange(tflite::Activation::kNone, type);
  const auto limit = static_cast<int32_t>(std::min<double>(clip / double{scale}, range.max));
  return limit > 0 ? portable::OutputRange{range.zero_point, -limit, limit} : range;
}

portable::OutputRange MemoryRange(const LstmLayer& layer) {
  return ClipRange({kInt16, {}, {{1}, {0}}}, layer.cell_clip, layer.memory.scale());
}

portable::OutputRange ProjectionRange(const Context& context, const LstmLayer& layer) {
  const TensorType& output = context.file_output(0);
  RequireQuantized(output, "output");
  return ClipRange(layer.state, layer.projection_clip, output.scale());
}

// Divides a product of two int16 values by 2^exponent, rounding only once.
portable::Multiplier RoundingDivisor(int32_t exponent) { return {INT32_MAX, -exponent}; }

// For each row of `weights`, its bias and what makes the row's products with codes those with
// code - zero_point. Absent if that is nothing.
template <typename Sum>
Value FoldZeroPoint(const Context& context, const Value& weights, int32_t zero_point,
                    const Value& bias = {}) {
  if (zero_point == 0) return bias;
  const auto* row = reinterpret_cast<const int8_t*>(context.Known(weights).data());
  const auto* biases =
      bias.present() ? reinterpret_cast<const Sum*>(context.Known(bias).data()) : nullptr;
  const int32_t depth = weights.rank() == 2 ? weights.dim(1) : 1;
  std::vector<Sum> offsets(weights.dim(0));
  for (size_t i = 0; i < offsets.size(); ++i, row += depth) {
    const int64_t excess = zero_point * std::accumulate(row, row + depth, int64_t{0});
    offsets[i] = static_cast<Sum>((biases != nullptr ? biases[i] : 0) - excess);
  }
  return context.builder().Constant(offsets);
}

// From the sums of weights * input to codes of `scale`. TFLite Micro works it out in double, and
// LiteRT in float.
template <typename Real = float>
Real Factor(const Value& weights, float input_scale, float scale) {
  Require(IsSymmetricInt8(weights),
          "weights are {}; they must be int8, with one scale and zero point 0", weights);
  const Real factor = Real{weights.scale()} * input_scale / scale;
  Require(
      std::isfinite(factor) && factor >= 0,
      "weights have scale {}, their input {} and their result {}; the three do not fit together",
      weights.scale(), input_scale, scale);
  return factor;
}

template <typename Real = float>
portable::Multiplier RecurrentMultiplier(const LstmLayer& layer, int32_t gate, float scale) {
  return ToMultiplier(Factor<Real>(layer.recurrent_weights[gate], layer.state.scale(), scale));
}

// With `scales`, each gate's result has its own, and LiteRT's multiplier.
Value ProjectInput(graph::Builder& builder, const LstmLayer& layer, const Value& biases,
                   const std::vector<float>& scales) {
  Value input = layer.sequence.input;
  std::vector<Value> weights = layer.input_weights;
  RequireQuantized(input, "input");
  if (scales.empty()) {
    return ProjectSteps(builder, input, Stack(builder, weights), biases,
                        {kInt16, {}, {{kGateInputScale}, {0}}});
  }
  // Between scales of 1, the weights' own scales are the multipliers.
  for (int32_t gate = 0; gate < layer.gates; ++gate) {
    weights[gate].quantization.scales = {Factor(weights[gate], input.scale(), scales[gate])};
  }
  input.quantization.scales = {1};
  return ProjectSteps(builder, input, Stack(builder, weights), biases, {kInt16, {}, {{1}, {0}}});
}

// What multiplies the input and the state.
template <typename Sum>
LstmOperands GateOperands(const Context& context, const LstmLayer& layer,
                          const std::vector<float>& scales = {}) {
  graph::Builder& builder = context.builder();
  // With layer normalisation, the biases come after it.
  const bool normalized = !layer.norm_weights.empty();
  const Value biases = JoinGates(builder, layer.biases, graph::kDataTypeOf<Sum>);
  const Value weights = JoinGates(builder, layer.recurrent_weights, kInt8);
  return {.projected = ProjectInput(builder, layer, normalized ? Value() : biases, scales),
          .weights = weights,
          .offsets = FoldZeroPoint<Sum>(context, weights, layer.state.zero_point()),
          .norm_biases = normalized ? biases : Value()};
}

template <typename T, typename Sum>
Value LowerPlain(const Context& context, const LstmLayer& layer) {
  const int32_t left = MemoryExponent(layer, -30, 0) + 12;
  portable::IntegerCell<T, Sum, portable::TableCurves> cell = {
      .kept = ToMultiplier(kGateScale),
      .admitted = ToMultiplier(kGateScale * kGateScale / layer.memory.scale()),
      .emitted = ToMultiplier(kGateScale * kGateScale / layer.state.scale()),
      .memory_range = MemoryRange(layer),
      .hidden_range = IntegerRange(tflite::Activation::kNone, layer.state),
      .curves = {{3 << std::max(left, 0), std::max(-left, 0)}}};
  for (int32_t gate = 0; gate < kLstmGates; ++gate) {
    cell.recurrent[gate] = RecurrentMultiplier<double>(layer, gate, kGateInputScale);
  }
  LstmOperands operands = GateOperands<Sum>(context, layer);
  operands.table = context.builder().Constant(SigmoidTable());
  return CallLstm(context.builder(), layer, cell, operands);
}

using ExtendedCell = portable::IntegerCell<int8_t, int32_t, portable::SeriesCurves>;

void AddPeepholesAndNorms(const LstmLayer& layer, const std::vector<float>& scales,
                          double memory_scale, portable::CellExtensions& extensions) {
  for (size_t gate = 0; gate < layer.peepholes.size(); ++gate) {
    const Value& weights = layer.peepholes[gate];
    if (!weights.present()) continue;
    RequireQuantized(weights, "peephole");
    extensions.peepholes[gate] =
        ToMultiplier(static_cast<float>(memory_scale * weights.scale() / scales[gate]));
  }
  for (size_t gate = 0; gate < layer.norm_weights.size(); ++gate) {
    RequireQuantized(layer.norm_weights[gate], "layer normalisation");
    const float scale = layer.norm_weights[gate].scale();
    extensions.norms[gate] = ToMultiplier(double{scale} / kGateInputScale);
    extensions.least_variances[gate] = static_cast<int32_t>(std::clamp(10000 * scale, 1.0F, 1e9F));
  }
}

void AddProjection(const Context& context, const LstmLayer& layer, const TensorType& hidden,
                   ExtendedCell& cell, LstmOperands& operands) {
  // LiteRT holds the projection's input around the opposite of its zero point.
  cell.hidden_range.zero_point = -hidden.zero_point();
  cell.extensions.projection =
      ToMultiplier(Factor(layer.projection, hidden.scale(), layer.state.scale()));
  cell.extensions.projection_range = ProjectionRange(context, layer);
  operands.projection = layer.projection;
  operands.projection_biases = FoldZeroPoint<int32_t>(context, layer.projection,
                                                      -hidden.zero_point(), layer.projection_bias);
}

Value LowerExtended(const Context& context, const LstmLayer& layer) {
  const size_t intermediates = context.op().intermediates.size();
  Require(intermediates == kIntermediates, "the node has {} intermediate tensors; it needs {}",
          intermediates, kIntermediates);
  std::vector<float> scales(kLstmGates, kGateInputScale);
  for (size_t gate = 0; gate < layer.norm_weights.size(); ++gate) {
    scales[gate] = Intermediate(context, kGateIntermediates[gate]).scale();
  }
  const TensorType& hidden = Intermediate(context, kHiddenIntermediate);
  const int32_t exponent = MemoryExponent(layer, -15, -9);
  ExtendedCell cell = {
      .kept = RoundingDivisor(15),
      .admitted = RoundingDivisor(30 + exponent),
      .emitted = ToMultiplier(static_cast<float>(kGateScale / hidden.scale() * kGateScale)),
      .memory_range = MemoryRange(layer),
      .hidden_range = {hidden.zero_point(), INT8_MIN, INT8_MAX},
      .curves = {0, 15 + exponent}};
  for (int32_t gate = 0; gate < layer.gates; ++gate) {
    cell.recurrent[gate] = RecurrentMultiplier(layer, gate, scales[gate]);
  }
  LstmOperands operands = GateOperands<int32_t>(context, layer, scales);
  AddPeepholesAndNorms(layer, scales, std::ldexp(1, exponent), cell.extensions);
  operands.peepholes = JoinGates(context.builder(), layer.peepholes, kInt16);
  operands.norm_weights = JoinGates(context.builder(), layer.norm_weights, kInt16);
  if (layer.projection.present()) AddProjection(context, layer, hidden, cell, operands);
  return CallLstm(context.builder(), layer, cell, operands);
}

Value LowerNarrow(const Context& context, const LstmLayer& layer) {
  Require(layer.gates < kLstmGates && !layer.norm_weights.empty() && layer.projection.present() &&
              layer.peepholes.empty(),
          "a node with {} intermediate tensors needs coupled gates, layer normalisation and a "
          "projection, and no peepholes",
          kNarrowIntermediates);
  MemoryExponent(layer, -15, -15);
  portable::NarrowCell cell = {
      .memory_range = ClipRange({kInt16, {}, {{1}, {0}}}, layer.cell_clip < 1 ? layer.cell_clip : 0,
                                layer.memory.scale()),
      .projection = ToMultiplier(Factor(layer.projection, kGateScale, layer.state.scale())),
      .projection_range = ProjectionRange(context, layer)};
  std::vector<float> input_scales;
  for (int32_t gate = 0; gate < layer.gates; ++gate) {
    const int first = 3 * kGateIntermediates[gate];
    const auto term = [&](const TensorType& type) {
      const float ratio = std::min(type.scale() / Intermediate(context, first).scale(), 0x1p31F);
      return portable::NarrowCell::Term{type.zero_point(), ToMultiplier(ratio)};
    };
    const TensorType& input = Intermediate(context, first + 1);
    const TensorType& recurrent = Intermediate(context, first + 2);
    input_scales.push_back(input.scale());
    cell.scales[gate] = {RecurrentMultiplier(layer, gate, recurrent.scale()), term(input),
                         term(recurrent), layer.norm_weights[gate].scale()};
  }
  LstmOperands operands = GateOperands<int32_t>(context, layer, input_scales);
  operands.norm_weights = JoinGates(context.builder(), layer.norm_weights, kInt16);
  operands.projection = layer.projection;
  operands.projection_biases = layer.projection_bias;
  return CallLstm(context.builder(), layer, cell, operands);
}

}  // namespace

Value LowerIntegerLstm(const Context& context, const LstmLayer& layer) {
  RequireQuantized(layer.state, "output state");
  RequireQuantized(layer.memory, "cell state");
  const bool plain = context.op().code == tflite::Builtin::UNIDIRECTIONAL_SEQUENCE_LSTM &&
                     layer.gates == kLstmGates && layer.peepholes.empty() &&
                     layer.norm_weights.empty() && !layer.projection.present();
  Require(!layer.projection_bias.present() || layer.projection_bias.element == kInt32,
          "the projection's bias is {}; it must be int32", layer.projection_bias.element);
  if (layer.state.element == kInt8) {
    if (context.op().intermediates.size() == kNarrowIntermediates)
      return LowerNarrow(context, layer);
    return plain ? LowerPlain<int8_t, int32_t>(context, layer) : LowerExtended(context, layer);
  }
  if (!plain) {
    Unsupported(
        "coupled gates, peepholes, projection and layer normalisation need int8 or float32 "
        "activations, not int16");
  }
  return LowerPlain<int16_t, int64_t>(context, layer);
}

}  // namespace twite::ops
