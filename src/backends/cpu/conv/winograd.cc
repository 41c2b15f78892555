#include "backends/cpu/conv/winograd.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "backends/cpu/conv/int8_headers.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "base/math.h"

namespace twite::cpu {
namespace {

using enum graph::ConvOperand;
using portable::ConvShape;
using simd::kWordBytes;

// Costs are in float multiply instructions, and were fitted on a Zen 5.

// Of multiplying a word of a vector, whose elements have this size.
double StepCost(int32_t element_size, simd::Isa isa) {
  if (element_size == kWordBytes) return 1;
  if (isa == simd::Isa::kAvx2) return element_size == 1 ? 2.4 : 1.15;
  if (isa == simd::Isa::kNeon) return element_size == 1 ? 5 : 2;
  return isa == simd::Isa::kNeonDot && element_size == 2 ? 2 : 1;
}

// What a vector of weights costs to fetch, from near or from far away.
double FetchCost(double vectors, int lanes) {
  return vectors * (vectors * lanes * kWordBytes <= 512 << 10 ? 2 : 16);
}

constexpr double kFinishCost = 4;  // For each vector of sums.

double DirectCost(const ConvShape& shape, int32_t element_size, simd::Isa isa) {
  const int lanes = simd::TraitsOf(isa).lanes;
  const double vectors = DivideRoundingUp(shape.output_channels, lanes);
  const double rows = vectors * shape.filter_size() * element_size / kWordBytes;
  return (rows * StepCost(element_size, isa) + kFinishCost * vectors) * shape.rows.output *
             shape.columns.output +
         FetchCost(rows, lanes);
}

double Cost(const ConvShape& shape, const simd::WinogradForm& form, simd::Isa isa) {
  constexpr double kTransformCost = 4;  // For each point of each vector.
  constexpr double kWeightTransformCost = 6;
  const int lanes = simd::TraitsOf(isa).lanes;
  const double patches = static_cast<double>(WinogradProgram::CountPatches(shape.rows, form)) *
                         WinogradProgram::CountPatches(shape.columns, form);
  const int32_t points = form.points * form.points;
  const int32_t words = shape.input_channels * form.point_size / kWordBytes;
  const double vectors = DivideRoundingUp(shape.output_channels, lanes);
  const double rows = vectors * words * points;
  const double patch = rows * StepCost(form.point_size, isa) +
                       points * (kFinishCost * vectors +
                                 kTransformCost * (vectors + DivideRoundingUp(words, lanes)));
  if (WinogradProgram::Keeps(shape, form)) return patch * patches + FetchCost(rows, lanes);
  return patch * patches +
         kWeightTransformCost * rows * std::ceil(patches / WinogradProgram::kMaxPatches) +
         FetchCost(vectors * shape.filter_size() * form.input_size / kWordBytes, lanes);
}

const simd::WinogradForm* Cheapest(const ConvShape& shape,
                                   std::span<const simd::WinogradForm> forms, simd::Isa isa) {
  const int32_t element_size = forms[0].input_size;
  // Below this gain, a float layer's exact zeros are worth more, and any layer's strips.
  const double least_gain = element_size == 1 ? 1.1 : 1.3;
  if (shape.groups != 1 || shape.rows.stride != 1 || shape.columns.stride != 1 ||
      shape.rows.taps != shape.columns.taps ||
      2 * shape.output_channels < simd::TraitsOf(isa).lanes ||
      shape.input_channels * element_size % kWordBytes != 0) {
    return nullptr;
  }
  const simd::WinogradForm* best = nullptr;
  double least = DirectCost(shape, element_size, isa) / least_gain;
  for (const simd::WinogradForm& form : forms) {
    if (form.taps != shape.rows.taps) continue;
    if (const double cost = Cost(shape, form, isa); cost < least) {
      best = &form;
      least = cost;
    }
  }
  return best;
}

// The larger of the total of the weights above the zero point, and that of those below.
int64_t OneSidedTotal(std::span<const int8_t> filter, int32_t zero_point) {
  constexpr size_t kChunk = 64;  // A constant count gets vector code.
  int64_t total = 0;
  int64_t magnitude = 0;
  const auto add = [&](const int8_t* weights, size_t count) {
    int16_t sum = 0;
    int16_t distance = 0;
    for (size_t i = 0; i < count; ++i) {
      const auto weight = static_cast<int16_t>(weights[i] - zero_point);
      sum = static_cast<int16_t>(sum + weight);
      distance =
          static_cast<int16_t>(distance + std::max<int16_t>(weight, static_cast<int16_t>(-weight)));
    }
    total += sum;
    magnitude += distance;
  };
  size_t at = 0;
  for (; filter.size() - at >= kChunk; at += kChunk) add(&filter[at], kChunk);
  add(filter.data() + at, filter.size() - at);
  return (magnitude + std::abs(total)) / 2;
}

// Whether the integer forms are exact for any input.
bool StaysExact(const ConvShape& shape, const graph::LazyBytes& weights, int32_t zero_point) {
  constexpr int64_t kLimit = simd::kWinogradSumLimit / 256;
  const int32_t largest = std::max(INT8_MAX - zero_point, zero_point - INT8_MIN);
  const auto size = static_cast<size_t>(shape.filter_size());
  if (largest > simd::kWinogradMaxWeight) return false;
  if (int64_t{largest} * shape.filter_size() < kLimit) return true;
  const auto analyze = [&] {
    const std::span<const int8_t> all = weights.as<int8_t>();
    for (size_t at = 0; at < all.size(); at += size) {
      if (OneSidedTotal(all.subspan(at, size), zero_point) >= kLimit) return graph::Notes{0};
    }
    return graph::Notes{1};
  };
  return graph::Analyze(graph::Recipe("winograd range", weights, size, zero_point), {},
                        analyze)[0] != 0;
}

const simd::WinogradForm* IfExact(const ConvShape& shape, const simd::WinogradForm& form,
                                  const graph::LazyBytes& weights, int32_t zero_point,
                                  simd::Isa isa) {
  return Cheapest(shape, {&form, 1}, isa) != nullptr && StaysExact(shape, weights, zero_point)
             ? &form
             : nullptr;
}

struct Prepared {
  WinogradProgram program;
  SharedBytes weights;
  simd::WinogradInput input;  // Without its image.
};

Prepared PrepareFloats(const graph::Graph& graph, const graph::Node& node,
                       const simd::WinogradForm& form, const Fusion& fusion, Target target) {
  const ConvShape& shape = node.As<portable::FloatConv>()->shape;
  const portable::FloatRange range = node.As<portable::FloatConv>()->arithmetic.output;
  const graph::LazyBytes weights = graph.Lazy(node.operands[kWeights]);
  const graph::LazyBytes bias = graph.Lazy(node.operands[kBias]);
  PackedWeights layout = WinogradProgram::Layout(shape, form, target.isa);
  const auto fill = [&](std::byte* out) {
    layout.Fill({weights.data(), shape.output_channels, shape.filter_size()}, out);
    if (bias.empty()) return;
    for (const Block& block : layout.blocks()) {
      std::copy_n(&bias.as<float>()[block.first_channel], block.channels,
                  layout.row<float>(block, 0));
    }
  };
  Prepared layer = {{shape, form, layout.blocks(), {{range.min, range.max}}, fusion, target}};
  layer.weights =
      layer.program.Weights(layout.Recipe("winograd").Add(weights, bias), layout.size(), fill);
  return layer;
}

std::optional<Prepared> PrepareCodes(const graph::Graph& graph, const graph::Node& node,
                                     const simd::WinogradForm& form, const Fusion& fusion,
                                     Target target) {
  const auto& kernels = simd::KernelsFor<simd::Int8Kernels>(target.isa);
  const portable::Int8Conv& conv = *node.As<portable::Int8Conv>();
  const ConvShape& shape = conv.shape;
  const int32_t zero_point = conv.arithmetic.weight_zero_point;
  const int32_t words = shape.filter_size() / kWordBytes;
  const ConvProblem problem = {.widening = {shape, shape},
                               .element_size = 1,
                               .weights = graph.Lazy(node.operands[kWeights]),
                               .weight_zero_point = static_cast<int8_t>(zero_point)};
  PackedWeights layout = WinogradProgram::Layout(shape, form, target.isa);
  ScheduledConv scheduled = {
      .program = {.blocks = layout.blocks()},
      .packed = layout,
      .recipe = layout.Recipe("winograd"),
      .matrix =
          [&] {
            return WeightMatrix{problem.weights.data(), shape.output_channels, words};
          },
      .weight_rows = words,
      .unpacked_weight_sum = int64_t{-zero_point} * shape.filter_size()};
  PackInt8(problem, TermsOf(graph, node), kernels, scheduled);
  if (!scheduled.program.exact.empty()) return std::nullopt;
  const bool is_unsigned = node.operands[kInput].element == DataType::kUInt8;
  Prepared layer = {
      {shape,
       form,
       scheduled.program.blocks,
       {{}, scheduled.program.int8, zero_point},
       fusion,
       target},
      scheduled.bytes,
      {.flip = static_cast<uint8_t>(is_unsigned != kernels.unsigned_activations ? 0x80 : 0),
       .fill = static_cast<uint8_t>(conv.arithmetic.input_zero_point + (is_unsigned ? 128 : 0))}};
  if (WinogradProgram::Keeps(shape, form)) {
    layer.weights = layer.program.Weights(scheduled.recipe, layout.size(), [&](std::byte* out) {
      std::copy_n(scheduled.bytes.data(), layout.size(), out);
    });
  }
  return layer;
}

}  // namespace

const simd::WinogradForm* ChooseWinograd(const graph::Graph& graph, const graph::Node& conv,
                                         simd::Isa isa) {
  const auto& kernels = simd::KernelsFor<simd::WinogradKernels>(isa);
  if (const auto* real = conv.As<portable::FloatConv>()) {
    return Cheapest(real->shape, kernels.real, isa);
  }
  const auto& [shape, arithmetic] = *conv.As<portable::Int8Conv>();
  return IfExact(shape, kernels.int8, graph.Lazy(conv.operands[kWeights]),
                 arithmetic.weight_zero_point, isa);
}

const simd::WinogradForm* ChooseHybridWinograd(const ConvShape& shape,
                                               const graph::LazyBytes& weights, simd::Isa isa) {
  return IfExact(shape, simd::KernelsFor<simd::WinogradKernels>(isa).hybrid, weights, 0, isa);
}

bool InstallWinograd(graph::Graph& graph, graph::Node& conv, const simd::WinogradForm& form,
                     const Fusion& fusion, Target target) {
  const bool integer = form.input_size == 1;
  std::optional<Prepared> layer = integer ? PrepareCodes(graph, conv, form, fusion, target)
                                          : PrepareFloats(graph, conv, form, fusion, target);
  if (!layer) return false;
  WinogradProgram& program = layer->program;
  KernelFacts facts = {
      Format("{} {} {}", simd::Name(target.isa), integer ? "int8" : "float", program.name()),
      conv.op->multiply_accumulates(), program.parallel(), integer};
  const size_t scratch_bytes = program.scratch_bytes() * (facts.parallel ? target.threads : 1);
  conv.operands = {conv.operands[kInput], conv.operands[kOutput], fusion.residual,
                   graph::Reading(graph.AddConstant(layer->weights)),
                   graph::Writing(graph.AddScratch(scratch_bytes))};
  Replace(conv, std::move(facts),
          [program = std::move(program), input = layer->input](void* const* operands,
                                                               ThreadPool* pool) {
            const auto operand = [&](int index) { return static_cast<uint8_t*>(operands[index]); };
            program.Run({{operand(0), input.flip, input.fill}, operand(1), operand(2)}, operand(3),
                        operand(4), pool);
          });
  return true;
}

}  // namespace twite::cpu
