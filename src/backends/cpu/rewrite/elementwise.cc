#include <algorithm>
#include <cstring>

#include "backends/cpu/math/broadcast.h"
#include "backends/cpu/math/map_step.h"
#include "backends/cpu/rewrite/arithmetic.h"
#include "backends/cpu/rewrite/sweep.h"
#include "graph/derived.h"
#include "graph/table.h"
#include "kernels/portable/table.h"

namespace twite::cpu {
namespace {

using graph::Node;
using portable::BroadcastShape;
using Digits = std::vector<portable::Copy::Loop>;

// A smaller constant costs too little to look at.
constexpr int64_t kLargeConstant = 1024;

// The shape in which `input`, which was as large as the output, is read through `digits`.
std::optional<BroadcastShape> ReadingThrough(const BroadcastShape& shape, int input,
                                             const Digits& digits) {
  std::vector<int32_t> cuts = {1};
  for (const auto& digit : digits) cuts.push_back(digit.output_stride * digit.extent);
  for (int32_t loop = 0, size = 1; loop < shape.rank; ++loop) {
    cuts.push_back(size *= shape.loops[loop].extent);
  }
  std::ranges::sort(cuts);
  BroadcastShape result = Flat(1);
  auto digit = digits.begin();
  for (size_t i = 0; i + 1 < cuts.size(); ++i) {
    if (cuts[i + 1] == cuts[i]) continue;
    while (digit->output_stride * digit->extent <= cuts[i]) ++digit;
    const int32_t own = cuts[i] / digit->output_stride * digit->input_stride;
    const int32_t other = SourceAt(shape, 1 - input, cuts[i]);
    if (cuts[i + 1] % cuts[i] != 0 || (own == 0 && other == 0) ||
        !AddLoop(result,
                 {cuts[i + 1] / cuts[i], input == 0 ? own : other, input == 0 ? other : own})) {
      return std::nullopt;
    }
  }
  return result;
}

// How many elements the digits read, if they read them in order and only repeat some; else 0.
int32_t BroadcastSize(const Digits& digits) {
  int32_t size = 1;
  for (const auto& digit : digits) {
    if (digit.input_stride == 0) continue;
    if (digit.input_stride != size) return 0;
    size *= digit.extent;
  }
  return size;
}

// The size of the fewest inner axes whose contents just repeat.
int32_t PeriodOf(const graph::Graph& graph, const graph::Value& constant) {
  const graph::LazyBytes bytes = graph.Lazy(constant);
  const size_t size = BitsPerElement(constant.element) / 8;
  const auto period = [&](int axes) {
    return ElementCount(Shape(constant.shape.end() - axes, constant.shape.end()));
  };
  const auto find = [&] {
    int axes = 0;
    for (; axes < constant.rank(); ++axes) {
      const size_t shift = period(axes) * size;
      if (std::memcmp(bytes.data(), bytes.data() + shift, bytes.size() - shift) == 0) break;
    }
    return graph::Notes{axes};
  };
  return static_cast<int32_t>(period(graph::Analyze(
      graph::Recipe("period", bytes, constant.shape, size), {.max = constant.rank()}, find)[0]));
}

void NarrowInput(Sweep& sweep, Node& node, const BroadcastShape& shape, int input) {
  const graph::Operand& operand = node.operands[input];
  const int32_t count = CountOf(shape);
  const int element_size = BitsPerElement(operand.element) / 8;
  graph::Value source = operand;
  Digits digits;
  if (sweep.graph().IsConstant(operand)) {
    if (operand.count() < kLargeConstant) return;
    const int32_t period = PeriodOf(sweep.graph(), operand);
    if (period == 1) {
      digits = {{count, 0, 1}};
    } else if (period < count && operand.count() == count) {
      digits = {{period, 1, 1}, {count / period, 0, period}};
    } else {
      return;
    }
  } else {
    const Node* producer = sweep.Producer(operand);
    const auto map = graph::CopyMap::Of(producer);
    if (!map || operand.count() != count ||
        producer->As<portable::Copy>()->element_size != element_size) {
      return;
    }
    digits = map->digits();
    source.buffer = producer->operands[0].buffer;
    source.offset = producer->operands[0].offset;
  }
  const int32_t size = BroadcastSize(digits);
  if (size == 0 || size == count) return;
  const std::optional<BroadcastShape> narrow = ReadingThrough(shape, input, digits);
  if (!narrow) return;
  node.operands[input] = graph::Reading(source.View({size}));
  SetMapShape(node, *narrow);
  sweep.Changed(node);
}

// Which input is a single constant, or -1.
int ScalarInput(const graph::Graph& graph, const Node& node) {
  for (const int input : {1, 0}) {
    if (node.operands[input].count() == 1 && graph.IsConstant(node.operands[input])) return input;
  }
  return -1;
}

template <typename Operation>
bool DropNeutral(const graph::Graph& graph, Node& node, float neutral) {
  const int input = AsPlain<Operation>(&node) != nullptr ? ScalarInput(graph, node) : -1;
  if (input < 0 || graph.Contents<float>(node.operands[input])[0] != neutral) return false;
  node = PlainCopy(node, node.operands[1 - input], node.operands[2]);
  return true;
}

template <typename Operation>
bool TabulateScalar(graph::Graph& graph, Node& node) {
  const auto* binary = node.As<portable::Binary<Operation, int8_t>>();
  const int input = binary != nullptr ? ScalarInput(graph, node) : -1;
  if (input < 0) return false;
  const int8_t fixed = graph.Contents<int8_t>(node.operands[input])[0];
  const graph::ByteTable table = graph::Tabulate(DataType::kInt8, [&](int32_t code) {
    return input == 0 ? binary->operation(fixed, code) : binary->operation(code, fixed);
  });
  node.operands = {node.operands[1 - input], graph::TableOperand(graph, table), node.operands[2]};
  node.SetKernel(portable::Table{CountOf(binary->shape)});
  return true;
}

}  // namespace

void FuseSwish(Sweep& sweep, Node& node) {
  if (AsPlain<portable::Multiply>(&node) == nullptr) return;
  for (const int gate : {0, 1}) {
    const Node* producer = sweep.PrivateProducer(node.operands[gate]);
    const auto* logistic =
        producer ? producer->As<simd::FloatUnary<portable::Logistic>>() : nullptr;
    if (logistic == nullptr || !AreSame(producer->operands[0], node.operands[1 - gate]) ||
        logistic->count != node.operands[2].count()) {
      continue;
    }
    node = NewNode(node, simd::FloatUnary<portable::Swish>{logistic->count}, producer->operands[0],
                   node.operands[2]);
    sweep.Changed(node);
    return;
  }
}

void NarrowBroadcasts(Sweep& sweep, Node& node) {
  const std::optional<MapLoops> loops = LoopsOfMap(sweep.graph(), node);
  if (!loops || loops->inputs != 2) return;
  for (const int input : {1, 0}) {
    if (sweep.Visible(&node)) NarrowInput(sweep, node, loops->shape, input);
  }
}

void SimplifyScalarArithmetic(Sweep& sweep, Node& node) {
  graph::Graph& graph = sweep.graph();
  if (DropNeutral<portable::Add>(graph, node, 0) ||
      DropNeutral<portable::Multiply>(graph, node, 1) ||
      TabulateScalar<portable::QuantizedAdd>(graph, node) ||
      TabulateScalar<portable::QuantizedMultiply>(graph, node)) {
    sweep.Changed(node);
  }
}

}  // namespace twite::cpu
