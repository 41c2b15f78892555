// The float and hybrid LSTM.
#include <algorithm>
#include <cmath>

#include "kernels/portable/lstm_cells.h"
#include "ops/recurrent/lstm_layer.h"

namespace twite::ops {
namespace {

using enum DataType;

portable::FloatRange ClipRange(float clip) {
  return clip > 0 ? portable::FloatRange{-clip, clip} : portable::FloatRange{-INFINITY, INFINITY};
}

template <typename Weight>
Value Lower(graph::Builder& builder, const LstmLayer& layer, LstmOperands operands) {
  constexpr bool kHybrid = std::is_integral_v<Weight>;
  portable::RealCell<Weight> cell = {.projection_scale = kHybrid ? layer.projection.scale() : 1,
                                     .activation = RecurrentActivationOf(layer.activation),
                                     .memory_range = ClipRange(layer.cell_clip),
                                     .projection_range = ClipRange(layer.projection_clip)};
  for (int32_t gate = 0; gate < layer.gates; ++gate) {
    cell.scales[gate] = kHybrid ? layer.recurrent_weights[gate].scale() : 1;
  }
  operands.weights = JoinGates(builder, layer.recurrent_weights, graph::kDataTypeOf<Weight>);
  operands.projection = kHybrid ? layer.projection : Real(builder, layer.projection);
  return CallLstm(builder, layer, cell, operands);
}

}  // namespace

Value LowerRealLstm(graph::Builder& builder, const LstmLayer& layer) {
  // With layer normalisation, the biases come after it.
  const bool normalized = !layer.norm_weights.empty();
  const Value biases = JoinGates(builder, layer.biases, kFloat32);
  const Value auxiliary =
      layer.auxiliary_weights.empty() ? Value() : Stack(builder, layer.auxiliary_weights);
  const LstmOperands operands = {
      .projected = ProjectRealSteps(builder, layer.sequence, Stack(builder, layer.input_weights),
                                    auxiliary, normalized ? Value() : biases),
      .peepholes = JoinGates(builder, layer.peepholes, kFloat32),
      .norm_weights = JoinGates(builder, layer.norm_weights, kFloat32),
      .norm_biases = normalized ? biases : Value(),
      .projection_biases = Real(builder, layer.projection_bias)};
  const bool hybrid = std::ranges::all_of(layer.recurrent_weights, IsSymmetricInt8) &&
                      (!layer.projection.present() || IsSymmetricInt8(layer.projection));
  return hybrid ? Lower<int8_t>(builder, layer, operands) : Lower<float>(builder, layer, operands);
}

}  // namespace twite::ops
