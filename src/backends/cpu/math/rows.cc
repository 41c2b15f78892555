#include "backends/cpu/math/rows.h"

#include "backends/cpu/dense/matmul.h"
#include "backends/cpu/math/broadcast.h"
#include "backends/cpu/math/map_step.h"
#include "backends/cpu/math/tune_math.h"
#include "kernels/portable/reduce.h"
#include "kernels/portable/softmax.h"

namespace twite::cpu {
namespace {

using graph::Node;
using portable::BroadcastShape;

RowOperand Shared() {
  return {[](int32_t /*row*/) { return 0; }};
}

// The number of rows is the first field of each of these kernels' shapes.
template <typename Kernel>
std::optional<RowWise> FoldRows(const Node& node) {
  const Kernel* original = node.As<Kernel>();
  if (original == nullptr) return std::nullopt;
  const auto rows_of = [](auto& kernel) -> auto& {
    if constexpr (requires { kernel.shape.rows; }) {
      return kernel.shape.rows;
    } else {
      return kernel.shape.outer;
    }
  };
  RowWise result = {rows_of(*original), std::vector<RowOperand>(node.operands.size())};
  result.operands.front() = InOrder(node.operands.front(), result.period);
  result.operands.back() = InOrder(node.operands.back(), result.period);
  result.narrow = [=, whole = *original](graph::Graph&, Node& copy, int32_t rows) {
    Kernel kernel = whole;
    rows_of(kernel) = rows;
    copy.SetKernel(kernel);
  };
  return result;
}

template <typename... Kernels>
std::optional<RowWise> AnyFoldRows(const Node& node) {
  std::optional<RowWise> result;
  static_cast<void>(((result = FoldRows<Kernels>(node)) || ...));
  return result;
}

std::optional<RowWise> FoldRows(const graph::Graph& graph, const Node& node) {
  using namespace portable;
  if (!IsTunedReduction(graph, node)) return std::nullopt;
  return AnyFoldRows<FloatSoftmax, Int8Softmax<int8_t>, Reduce<FloatAverage, float>,
                     Reduce<Fold<Add, float>, float>, Reduce<Fold<Maximum, float>, float>,
                     Reduce<QuantizedSum, int8_t>, Reduce<QuantizedSum, int16_t>>(node);
}

std::optional<RowWise> MapRows(const Node& node, const MapLoops& loops, int32_t rows) {
  const BroadcastShape& shape = loops.shape;
  if (CountOf(shape) % rows != 0) return std::nullopt;
  const int32_t width = CountOf(shape) / rows;
  // The loops over a row, which ends within the loop `across`.
  BroadcastShape row = Flat(1);
  int across = 0;
  int32_t left = width;
  for (; left % shape.loops[across].extent == 0; left /= shape.loops[across++].extent) {
    AddLoop(row, shape.loops[across]);
  }
  BroadcastShape::Loop split = shape.loops[across];
  if (split.extent % left != 0 || shape.rank == portable::kMaxBroadcastRank) return std::nullopt;
  AddLoop(row, {left, split.a_stride, split.b_stride});

  RowWise result = {split.extent / left, std::vector<RowOperand>(node.operands.size())};
  for (int input = 0; input < loops.inputs; ++input) {
    const graph::Value& value = node.operands[input];
    const auto varies = [&](const BroadcastShape::Loop& loop) {
      return StrideOf(loop, input) != 0;
    };
    result.operands[input] = {[=, size = BitsPerElement(value.element) / 8](int32_t first) {
                                return int64_t{SourceAt(shape, input, first * width)} * size;
                              },
                              std::all_of(shape.loops + across, shape.loops + shape.rank, varies)};
  }
  result.operands.back() = InOrder(node.operands.back(), rows);
  result.narrow = [=](graph::Graph&, Node& copy, int32_t height) {
    BroadcastShape band = row;
    AddLoop(band, {height, left * split.a_stride, left * split.b_stride});
    SetMapShape(copy, band);
  };
  return result;
}

template <typename Word>
std::optional<RowWise> SelectRows(const Node& node, portable::Select<Word> select, int32_t rows) {
  if (select.runs % rows != 0) return std::nullopt;
  RowWise result = {rows};
  for (const graph::Operand& operand : node.operands) {
    result.operands.push_back(operand.count() == 1 ? Shared() : InOrder(operand, rows));
  }
  select.runs /= rows;
  result.narrow = [select](graph::Graph&, Node& copy, int32_t height) {
    portable::Select<Word> band = select;
    band.runs *= height;
    copy.SetKernel(band);
  };
  return result;
}

// Its right side will have been packed ahead.
std::optional<RowWise> ProductRows(const MatMulProgram& product, int32_t rows) {
  const int32_t height = product.shape.rows;
  if (product.shape.batch * height != rows || height < 8) return std::nullopt;
  const auto rows_of = [&](const MatrixRows& layout, int32_t width) {
    return RowOperand{[=, size = product.element_size](int32_t row) {
                        return layout.At(row / height, row % height, height) * size;
                      },
                      layout.starts.empty() && layout.stride == width};
  };
  RowWise result = {height, std::vector<RowOperand>(MatMulProgram::kOutput + 1)};
  result.operands[MatMulProgram::kLeft] = rows_of(product.left, product.shape.depth);
  result.operands[MatMulProgram::kOutput] = rows_of(product.output, product.shape.columns);
  result.operands[MatMulProgram::kRight].start = [height,
                                                  bytes = product.packed_bytes()](int32_t row) {
    return row / height * static_cast<int64_t>(bytes);
  };
  result.narrow = NarrowProduct;
  return result;
}

}  // namespace

RowOperand InOrder(const graph::Value& value, int32_t rows) {
  return {[bytes = static_cast<int64_t>(value.bytes()) / rows](int32_t row) { return row * bytes; },
          true};
}

int32_t SeedRows(const graph::Graph& graph, const Node& node) {
  const std::optional<RowWise> fold = FoldRows(graph, node);
  return fold ? fold->period : 0;
}

std::optional<RowWise> AsRowWise(const graph::Graph& graph, const Node& node, int32_t rows) {
  if (std::optional<RowWise> fold = FoldRows(graph, node)) {
    return fold->period == rows ? fold : std::nullopt;
  }
  if (const std::optional<MapLoops> loops = LoopsOfMap(graph, node))
    return MapRows(node, *loops, rows);
  if (const auto* select = node.As<portable::Select<uint32_t>>())
    return SelectRows(node, *select, rows);
  if (const auto* select = node.As<portable::Select<uint8_t>>())
    return SelectRows(node, *select, rows);
  const MatMulProgram* product = AsProduct(node);
  return product != nullptr ? ProductRows(*product, rows) : std::nullopt;
}

}  // namespace twite::cpu
