#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>

#include "backends/cpu/dense/compact_weights.h"
#include "backends/cpu/recurrent/extended_lstm.h"
#include "backends/cpu/recurrent/packing.h"
#include "backends/cpu/recurrent/tune_recurrent.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "graph/derived.h"
#include "kernels/portable/lstm_cells.h"

namespace twite::cpu {
namespace {

using Kernels = simd::Int8RecurrentKernels;
using WideningConv = portable::Conv<portable::IntegerArithmetic<int8_t, int32_t, int16_t>>;

// For each row, its bias less what codes that are `excess` too high add to its sum. Nothing if a
// sum could reach 2^30.
std::optional<std::vector<int32_t>> Offsets(const graph::LazyBytes& weights, int32_t rows,
                                            std::span<const int32_t> biases, int32_t excess) {
  const size_t depth = weights.size() / rows;
  if (depth * 128 * 255 >= 1 << 30) return std::nullopt;
  const graph::NoteBounds bounds = {static_cast<size_t>(rows), static_cast<int32_t>(depth) * -128,
                                    static_cast<int32_t>(depth) * 127};
  std::vector<int32_t> offsets =
      graph::Analyze(graph::Recipe("row sums", weights, rows), bounds, [&] {
        graph::Notes sums(rows);
        for (int32_t row = 0; row < rows; ++row) {
          sums[row] = SumOf(weights.as<int8_t>().subspan(row * depth, depth));
        }
        return sums;
      });
  for (int32_t row = 0; row < rows; ++row) {
    const int64_t bias = biases.empty() ? 0 : biases[row];
    if (std::abs(bias) + static_cast<int64_t>(depth) * 128 * 255 >= 1 << 30) return std::nullopt;
    offsets[row] = static_cast<int32_t>(bias - int64_t{excess} * offsets[row]);
  }
  return offsets;
}

graph::Operand PackIntegers(graph::Graph& graph, const std::vector<int32_t>& values,
                            GateRows rows) {
  return PackRows(graph, std::as_bytes(std::span(values)), rows);
}

void TuneLstm(graph::Graph& graph, graph::Node& node, const portable::Int8Lstm& lstm,
              Target target) {
  std::vector<graph::Operand>& operands = node.operands;
  const auto& cell = lstm.cell;
  if (lstm.shape.diagonal || !HasSlack(graph, operands[kProjected]) ||
      !AreConstant(graph, {&operands[kRecurrentWeights], &operands[kLstmState]})) {
    return;
  }
  const auto& kernels = simd::KernelsFor<Kernels>(target.isa);
  const GateRows rows = {lstm.gates, lstm.shape.units, kernels.lanes};
  const auto offsets =
      Offsets(graph.Lazy(operands[kRecurrentWeights]), rows.gates * rows.units,
              graph.Contents<int32_t>(operands[kOffsets]), kernels.unsigned_activations ? 128 : 0);
  if (!offsets) return;

  simd::Int8Recurrence layer = {.shape = lstm.shape,
                                .kept = cell.kept,
                                .admitted = cell.admitted,
                                .emitted = cell.emitted,
                                .memory_range = cell.memory_range,
                                .hidden_range = cell.hidden_range,
                                .memory_input = cell.curves.memory_input,
                                .weights = PackMatrix(graph, operands[kRecurrentWeights], rows, 4)};
  std::ranges::copy(cell.recurrent, layer.recurrent);
  operands[kOffsets] = PackIntegers(graph, *offsets, rows);
  const size_t whole = RoundUp<size_t>(rows.units, kAlignment);
  operands[kSumScratch] = graph::Writing(graph.AddScratch(rows.height() * sizeof(int32_t)));
  operands[kHiddenScratch] = graph::Writing(graph.AddScratch(whole * (1 + sizeof(int16_t))));
  Replace(node,
          {Format("{} int8 lstm", simd::Name(target.isa)), lstm.MultiplyAccumulates(), false, true},
          [layer, whole, run = kernels.lstm](void* const* at, ThreadPool* /*pool*/) {
            simd::Int8Recurrence job = layer;
            job.weights.weights = Address<uint8_t>(at, kRecurrentWeights);
            job.offsets = Address<int32_t>(at, kOffsets);
            job.table = Address<uint16_t>(at, kSigmoidTable);
            job.projected = Address<int16_t>(at, kProjected);
            job.state = Address<int8_t>(at, kLstmState);
            job.memory = Address<int16_t>(at, kLstmMemory);
            job.output = Address<int8_t>(at, kLstmOutput);
            job.sums = Address<int32_t>(at, kSumScratch);
            job.work_memory = Address<int16_t>(at, kHiddenScratch);
            job.work_state = reinterpret_cast<uint8_t*>(job.work_memory + whole);
            run(job);
          });
}

void TuneExtendedLstm(graph::Graph& graph, graph::Node& node,
                      const portable::ExtendedInt8Lstm& lstm, Target target) {
  std::vector<graph::Operand> operands = node.operands;
  if (lstm.shape.diagonal || lstm.shape.outputs == 0 ||
      !AreConstant(graph, {&operands[kRecurrentWeights], &operands[kLstmState]})) {
    return;
  }
  const auto& kernels = simd::KernelsFor<Kernels>(target.isa);
  const auto pack = [&](int weights, int biases,
                        GateRows rows) -> std::optional<simd::PackedMatrix> {
    if (!operands[weights].present()) return simd::PackedMatrix{};
    const auto offsets =
        Offsets(graph.Lazy(operands[weights]), rows.gates * rows.units,
                graph.Contents<int32_t>(operands[biases]), kernels.unsigned_activations ? 128 : 0);
    if (!offsets) return std::nullopt;
    operands[biases] = PackIntegers(graph, *offsets, rows);
    return PackMatrix(graph, operands[weights], rows, 4);
  };
  const auto weights =
      pack(kRecurrentWeights, kOffsets, {lstm.gates, lstm.shape.units, kernels.lanes});
  const auto projection =
      pack(kProjection, kProjectionBiases, {1, lstm.shape.outputs, kernels.lanes});
  if (!weights || !projection) return;

  const ExtendedLstm body(lstm, *weights, *projection, target.isa);
  operands[kSumScratch] = graph::Writing(graph.AddScratch(body.sum_bytes()));
  operands[kHiddenScratch] = graph::Writing(graph.AddScratch(body.work_bytes()));
  node.operands = std::move(operands);
  Replace(node,
          {Format("{} extended int8 lstm", simd::Name(target.isa)), lstm.MultiplyAccumulates(),
           false, true},
          body);
}

// The length of the longest equal runs of channels that each share one multiplier.
int32_t RunLength(std::span<const portable::Multiplier> multipliers) {
  size_t length = multipliers.size();
  for (size_t i = 1; i < multipliers.size(); ++i) {
    if (multipliers[i].mantissa != multipliers[i - 1].mantissa ||
        multipliers[i].shift != multipliers[i - 1].shift) {
      length = std::gcd(length, i);
    }
  }
  return static_cast<int32_t>(length);
}

void TuneDense(graph::Graph& graph, graph::Node& node, const WideningConv& conv, Target target) {
  enum { kInput, kWeights, kBias, kScales, kOutput, kSums, kStaged };
  std::vector<graph::Operand>& operands = node.operands;
  if (!conv.shape.pointwise() || conv.shape.groups != 1 || conv.arithmetic.weight_zero_point != 0 ||
      !AreConstant(graph, {&operands[kWeights], &operands[kOutput]})) {
    return;
  }
  const auto& kernels = simd::KernelsFor<Kernels>(target.isa);
  const auto multipliers = graph.Contents<portable::Multiplier>(operands[kScales]);
  const int32_t units = RunLength(multipliers);
  const GateRows rows = {conv.shape.output_channels / units, units, kernels.lanes};
  if (rows.gates > portable::kLstmGates) return;
  const auto offsets =
      Offsets(graph.Lazy(operands[kWeights]), conv.shape.output_channels,
              graph.Contents<int32_t>(operands[kBias]),
              conv.arithmetic.input_zero_point + (kernels.unsigned_activations ? 128 : 0));
  if (!offsets) return;

  simd::WideningDense layer = {.rows = conv.shape.output_pixels(),
                               .depth = conv.shape.input_channels,
                               .gates = rows.gates,
                               .units = units,
                               .range = conv.arithmetic.output,
                               .weights = PackMatrix(graph, operands[kWeights], rows, 4)};
  for (int32_t gate = 0; gate < rows.gates; ++gate)
    layer.multipliers[gate] = multipliers[gate * units];
  operands.resize(kStaged + 1);
  operands[kBias] = PackIntegers(graph, *offsets, rows);
  operands[kScales] = {};
  operands[kSums] =
      graph::Writing(graph.AddScratch(simd::kMaxTileRows * rows.height() * sizeof(int32_t)));
  operands[kStaged] = graph::Writing(
      graph.AddScratch(simd::kMaxTileRows * RoundUp<size_t>(layer.depth, kAlignment)));
  Replace(node,
          {Format("{} int8 to int16 dense", simd::Name(target.isa)), conv.MultiplyAccumulates(),
           false, true},
          [layer, run = kernels.dense](void* const* at, ThreadPool* /*pool*/) {
            simd::WideningDense job = layer;
            job.weights.weights = Address<uint8_t>(at, kWeights);
            job.offsets = Address<int32_t>(at, kBias);
            job.input = Address<int8_t>(at, kInput);
            job.output = Address<int16_t>(at, kOutput);
            job.sums = Address<int32_t>(at, kSums);
            job.staged = Address<uint8_t>(at, kStaged);
            run(job);
          });
}

}  // namespace

void TuneIntegerRecurrences(graph::Graph& graph, Target target) {
  for (graph::Node& node : graph.nodes) {
    if (const auto* lstm = node.As<portable::Int8Lstm>()) {
      TuneLstm(graph, node, *lstm, target);
    } else if (const auto* extended = node.As<portable::ExtendedInt8Lstm>()) {
      TuneExtendedLstm(graph, node, *extended, target);
    } else if (const auto* conv = node.As<WideningConv>()) {
      TuneDense(graph, node, *conv, target);
    }
  }
}

}  // namespace twite::cpu
