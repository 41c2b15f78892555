#include <algorithm>

#include "backends/cpu/recurrent/packing.h"
#include "backends/cpu/recurrent/tune_recurrent.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "kernels/portable/lstm_cells.h"

namespace twite::cpu {
namespace {

using portable::RecurrentActivation;

// `operands` are those of an LSTM, with what an RNN lacks absent.
void Install(graph::Graph& graph, graph::Node& node, std::vector<graph::Operand> operands,
             simd::RealRecurrence layer, Target target) {
  if (layer.shape.diagonal || !HasSlack(graph, operands[kProjected]) ||
      !AreConstant(graph, {&operands[kRecurrentWeights], &operands[kLstmState]})) {
    return;
  }
  const auto& kernels = simd::KernelsFor<simd::RealRecurrentKernels>(target.isa);
  const GateRows gates = {layer.gates, layer.shape.units, kernels.lanes};
  const GateRows outputs = {1, layer.shape.outputs, kernels.lanes};
  const size_t word_bytes = layer.hybrid ? 1 : sizeof(float);
  layer.weights = PackMatrix(graph, operands[kRecurrentWeights], gates, word_bytes);
  if (operands[kProjection].present()) {
    layer.projection = PackMatrix(graph, operands[kProjection], outputs, word_bytes);
  }
  for (const int list : {kPeepholes, kNormWeights, kNormBiases, kProjectionBiases}) {
    operands[list] = PackRows(graph, graph.Contents<std::byte>(operands[list]),
                              list == kProjectionBiases ? outputs : gates);
  }
  const size_t padded = gates.padded();
  operands[kSumScratch] =
      graph::Writing(graph.AddScratch(std::max(gates.height(), outputs.height()) * sizeof(float)));
  operands[kHiddenScratch] =
      graph::Writing(graph.AddScratch((2 * padded + outputs.padded()) * sizeof(float)));

  node.operands = std::move(operands);
  Replace(node,
          {Format("{} {} {}", simd::Name(target.isa), layer.hybrid ? "hybrid" : "float",
                  layer.gates == 1 ? "rnn" : "lstm"),
           node.op->multiply_accumulates(), false, layer.hybrid},
          [layer, padded, run = kernels.run](void* const* at, ThreadPool* /*pool*/) {
            simd::RealRecurrence job = layer;
            job.weights.weights = Address<uint8_t>(at, kRecurrentWeights);
            job.projection.weights = Address<uint8_t>(at, kProjection);
            job.projection_biases = Address<float>(at, kProjectionBiases);
            job.peepholes = Address<float>(at, kPeepholes);
            job.norm_weights = Address<float>(at, kNormWeights);
            job.norm_biases = Address<float>(at, kNormBiases);
            job.projected = Address<float>(at, kProjected);
            job.state = Address<float>(at, kLstmState);
            job.memory = Address<float>(at, kLstmMemory);
            job.output = Address<float>(at, kLstmOutput);
            job.sums = Address<float>(at, kSumScratch);
            job.work_memory = Address<float>(at, kHiddenScratch);
            job.work_hidden = job.work_memory + padded;
            job.work_state = job.work_hidden + padded;
            run(job);
          });
}

template <typename Weight>
void TuneLstm(graph::Graph& graph, graph::Node& node, Target target) {
  const auto* lstm = node.As<portable::Lstm<portable::RealCell<Weight>>>();
  if (lstm == nullptr || lstm->cell.activation.kind != RecurrentActivation::kTanh ||
      lstm->shape.outputs == 0)
    return;
  simd::RealRecurrence layer = {.shape = lstm->shape,
                                .gates = lstm->gates,
                                .hybrid = sizeof(Weight) == 1,
                                .projection_scale = lstm->cell.projection_scale,
                                .memory_range = lstm->cell.memory_range,
                                .projection_range = lstm->cell.projection_range};
  std::ranges::copy(lstm->cell.scales, layer.scales);
  Install(graph, node, node.operands, layer, target);
}

template <typename Weight>
void TuneRnn(graph::Graph& graph, graph::Node& node, Target target) {
  const auto* rnn = node.As<portable::Rnn<Weight>>();
  if (rnn == nullptr || rnn->activation.kind == RecurrentActivation::kSignBit) return;
  std::vector<graph::Operand> operands(kLstmOutput + 1);
  auto own = node.operands.begin();
  for (const int place : {kProjected, kRecurrentWeights, kLstmState, kLstmOutput})
    operands[place] = *own++;
  Install(graph, node, std::move(operands),
          {.shape = rnn->shape,
           .gates = 1,
           .hybrid = sizeof(Weight) == 1,
           .scales = {rnn->scale},
           .activation = rnn->activation},
          target);
}

}  // namespace

void TuneRealRecurrences(graph::Graph& graph, Target target) {
  for (graph::Node& node : graph.nodes) {
    TuneLstm<float>(graph, node, target);
    TuneLstm<int8_t>(graph, node, target);
    TuneRnn<float>(graph, node, target);
    TuneRnn<int8_t>(graph, node, target);
  }
}

}  // namespace twite::cpu
