#include "backends/cpu/math/map_step.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <typeinfo>

#include "backends/cpu/math/broadcast.h"
#include "backends/cpu/math/tune_math.h"
#include "graph/table.h"
#include "kernels/portable/table.h"

namespace twite::cpu {
namespace {

using graph::Node;

// The operation lives in the node's Op, which the step keeps alive.
template <typename Kernel>
void Describe(const Node& node, MapStep& step) {
  const Kernel& kernel = *node.As<Kernel>();
  step.settings.operation = &kernel.operation;
  if constexpr (requires { kernel.shape; }) {
    step.shape = kernel.shape;
    step.inputs = 2;
  } else {
    step.shape = Flat(kernel.count);
  }
}

template <typename Kernel>
void Reshape(Node& node, const portable::BroadcastShape& shape) {
  Kernel kernel = *node.As<Kernel>();
  if constexpr (requires { kernel.shape; }) {
    kernel.shape = shape;
  } else {
    kernel.count = CountOf(shape);
  }
  node.SetKernel(kernel);
}

struct Entry {
  const std::type_info* type;
  void (*describe)(const Node& node, MapStep& step);
  void (*reshape)(Node& node, const portable::BroadcastShape& shape);
};

template <typename... Kernels>
constexpr auto Index(simd::KernelList<Kernels...> /*list*/) {
  return std::array{
      Entry{&typeid(graph::PortableOp<Kernels>), Describe<Kernels>, Reshape<Kernels>}...};
}

constexpr auto kEntries = Index(simd::VectorizedKernels());

// Passes ask this of every node, so it compares addresses and not names. One library makes them
// all.
const Entry* Find(const Node& node) {
  if (!node.op) return nullptr;
  const graph::Op& op = *node.op;
  const auto* const found = std::ranges::find(kEntries, &typeid(op), &Entry::type);
  return found == kEntries.end() ? nullptr : found;
}

bool IsConstantTable(const graph::Graph& graph, const Node& node) {
  return node.As<portable::Table>() != nullptr && graph.IsConstant(node.operands[1]);
}

template <typename Operation>
void Own(MapStep& step, const Operation& operation) {
  step.operation = std::make_shared<const Operation>(operation);
  step.settings.operation = step.operation.get();
}

MapStep TableStep(const graph::Graph& graph, const Node& node, simd::Isa isa) {
  const auto& kernels = simd::KernelsFor<simd::MapKernels>(isa);
  const auto lookup = isa == simd::Isa::kZen5 ? kernels.permuting_table : kernels.table;
  graph::ByteTable table;
  std::ranges::copy(graph.Contents<uint8_t>(node.operands[1]), table.begin());
  MapStep step = {
      .function = graph::IsExclusiveOr(graph, node, table[0]) ? kernels.exclusive_or : lookup,
      .shape = Flat(node.As<portable::Table>()->count)};
  Own(step, table);
  return step;
}

double ValueOf(portable::Multiplier multiplier) {
  return std::ldexp(multiplier.mantissa, multiplier.shift - 31);
}

// Nothing if the weights are so large that few results would be sure.
std::optional<simd::LinearAdd> Linearize(const portable::QuantizedAdd& add) {
  const double to_output = ValueOf(add.multiplier);
  const double a = std::ldexp(ValueOf(add.a.multiplier), add.a.headroom) * to_output;
  const double b = std::ldexp(ValueOf(add.b.multiplier), add.b.headroom) * to_output * add.b_sign;
  const double largest_sum = (a + std::abs(b)) * 255 + 257;
  int32_t bits = 22;
  while (std::ldexp(std::max(a, std::abs(b)), bits) > 0x1p22 - 1 ||
         std::ldexp(largest_sum, bits) >= 0x1p31) {
    if (--bits < 16) return std::nullopt;
  }
  const double unit = std::ldexp(1, bits);
  const double a_weight = std::round(a * unit);
  const double b_weight = std::round(b * unit);
  // The form is exact, but for rounding, in the middle of the range, at the int8 codes 0.
  const double middle =
      (add.output.zero_point + 128.5 - a * add.a.zero_point - b * add.b.zero_point) * unit;
  // The reference rounds each aligned input by up to 1. Its last two roundings move a threshold by
  // up to 1.5 * 2^shift, which is at most 3 more.
  const double error = 128 * (std::abs(a_weight - a * unit) + std::abs(b_weight - b * unit)) +
                       5 * to_output * unit + 2;
  const auto margin = static_cast<int32_t>(std::bit_ceil(static_cast<uint32_t>(error) + 1));
  const auto bias = static_cast<int64_t>(middle - 128 * (a_weight + b_weight)) + margin;
  return simd::LinearAdd{.exact = add,
                         .a_weight = static_cast<int32_t>(a_weight),
                         .b_weight = static_cast<int32_t>(b_weight),
                         .bias = static_cast<int32_t>(bias),
                         .fraction_bits = bits,
                         .sure_bits = ((1 << bits) - 1) & -(2 * margin)};
}

// Fewer codes than this are done sooner a lane at a time.
constexpr int32_t kFewestBytes = 33;

void UseByteProducts(const Node& node, const simd::MapKernels& kernels, MapStep& step) {
  constexpr int32_t kMaxShift = 8;
  using Square = portable::Binary<portable::QuantizedSquaredDifference, int8_t>;
  if (const auto* product = node.As<portable::Binary<portable::QuantizedMultiply, int8_t>>()) {
    const portable::QuantizedMultiply& op = product->operation;
    if (op.multiplier.shift > kMaxShift) return;
    step.function = kernels.byte_product;
    Own(step, simd::ByteProduct{op, kernels.tile_scale(op.multiplier)});
  } else if (const auto* square = node.As<Square>()) {
    const portable::QuantizedSquaredDifference& op = square->operation;
    step.function = kernels.byte_square;
    Own(step, simd::ByteSquare{op, kernels.tile_scale(op.a.multiplier),
                               kernels.tile_scale(op.b.multiplier)});
  }
}

}  // namespace

std::optional<MapLoops> LoopsOfMap(const graph::Graph& graph, const Node& node) {
  if (IsConstantTable(graph, node)) return MapLoops{Flat(node.As<portable::Table>()->count), 1};
  const Entry* entry = Find(node);
  if (entry == nullptr) return std::nullopt;
  MapStep step;
  entry->describe(node, step);
  return MapLoops{step.shape, step.inputs};
}

void SetMapShape(Node& node, const portable::BroadcastShape& shape) {
  const Entry* entry = Find(node);
  entry != nullptr ? entry->reshape(node, shape) : Reshape<portable::Table>(node, shape);
}

bool IsTunedElementwise(const graph::Graph& graph, const Node& node) {
  return Find(node) != nullptr || IsConstantTable(graph, node);
}

void FlipTableOperand(graph::Graph& graph, Node& node, bool output) {
  if (!IsConstantTable(graph, node)) return;
  const auto old = graph.Contents<uint8_t>(node.operands[1]);
  const graph::ByteTable table = graph::Tabulate(
      DataType::kUInt8, [&](int32_t byte) { return output ? old[byte] ^ 0x80 : old[byte ^ 0x80]; });
  node.operands[1] = graph::TableOperand(graph, table);
}

MapStep ToMapStep(const graph::Graph& graph, const Node& node, simd::Isa isa) {
  const auto& kernels = simd::KernelsFor<simd::MapKernels>(isa);
  const Entry* entry = Find(node);
  if (entry == nullptr) return TableStep(graph, node, isa);
  MapStep step = {.function = kernels.vectorized[entry - kEntries.data()], .operation = node.op};
  entry->describe(node, step);
  step.settings.a_flip = FlipOf(node.operands[0]);
  step.settings.b_flip = FlipOf(node.operands[step.inputs - 1]);
  step.settings.output_flip = FlipOf(node.operands.back());
  if (const auto* add = node.As<portable::Binary<portable::QuantizedAdd, int8_t>>()) {
    if (const std::optional<simd::LinearAdd> linear = Linearize(add->operation)) {
      step.function = kernels.linear_add;
      Own(step, *linear);
    }
  } else if (CountOf(step.shape) >= kFewestBytes) {
    UseByteProducts(node, kernels, step);
  }
  return step;
}

}  // namespace twite::cpu
