// From a matrix product's shape and arithmetic to the tables of a MatMulProgram.
#include "backends/cpu/dense/matmul.h"

#include <algorithm>

#include "backends/cpu/conv/int8_headers.h"
#include "backends/cpu/dense/tune_dense.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "base/math.h"
#include "graph/copy_map.h"
#include "graph/uses.h"

namespace twite::cpu {
namespace {

// The tiles' offsets, over the rows of one call, have 32 bits.
constexpr int32_t kMaxExtent = 1 << 22;

template <typename Arithmetic>
struct Product {
  portable::MatMulShape shape = {};
  Arithmetic arithmetic = {};
  graph::Operand bias;
  graph::Operand scales;
};

// It has no depth if the node is not one.
template <typename Arithmetic>
Product<Arithmetic> Match(const graph::Node& node) {
  if (const auto* product = node.As<portable::MatMul<Arithmetic>>()) {
    return {product->shape, product->arithmetic, {}, node.operands[2]};
  }
  const auto* conv = node.As<portable::Conv<Arithmetic>>();
  if (conv == nullptr) return {};
  const portable::ConvShape& shape = conv->shape;
  if (shape.groups != 1 || !shape.pointwise()) return {};
  return {{1, shape.output_pixels(), shape.input_channels, shape.output_channels, true},
          conv->arithmetic,
          node.operands[2],
          node.operands[3]};
}

bool Fits(const portable::MatMulShape& shape) {
  return shape.depth > 0 && shape.depth <= kMaxExtent && shape.columns <= kMaxExtent;
}

// Where the matrices that `map` makes lie in its source, if each row stays together there; or if
// `by_column`, each column.
std::optional<MatrixRows> RowsThrough(const graph::CopyMap& map, int32_t rows, int32_t columns,
                                      bool by_column = false) {
  int32_t inner = map.Stride(1, columns).value_or(0);
  int32_t outer = map.Stride(columns, rows).value_or(0);
  if (by_column) std::swap(inner, outer);
  if (inner != 1 || outer <= 0 || outer > kMaxExtent) return std::nullopt;
  MatrixRows result = {outer};
  for (int32_t first = 0; first < map.count(); first += rows * columns) {
    result.starts.push_back(static_cast<int32_t>(map.Source(first)));
  }
  return result;
}

// Reads and writes in place what copies would rearrange around the product, as they do the heads
// of attention.
void AbsorbCopies(const graph::Graph& graph, const graph::Uses& uses, graph::Node& node,
                  MatMulProgram& program) {
  portable::MatMulShape& shape = program.shape;
  const auto map_of = [&](const graph::Node* copy) {
    const auto changes = [&](const graph::Value& value) { return graph.buffer(value).overwritten; };
    auto map = graph::CopyMap::Of(copy);
    const bool usable = map && copy->As<portable::Copy>()->element_size == program.element_size &&
                        std::ranges::none_of(copy->operands, changes);
    return usable ? map : std::nullopt;
  };
  const graph::Node* copy = uses.Producer(node.operands[0]);
  if (const auto map = map_of(copy)) {
    if (auto rows = RowsThrough(*map, shape.rows, shape.depth)) {
      program.left = *std::move(rows);
      node.operands[0] = copy->operands[0];
    }
  }
  copy = uses.Producer(node.operands[1]);
  if (const auto map = map_of(copy)) {
    const int32_t height = shape.right_transposed ? shape.columns : shape.depth;
    for (const bool by_column : {false, true}) {
      auto rows = RowsThrough(*map, height, shape.columns * shape.depth / height, by_column);
      if (!rows) continue;
      program.right = *std::move(rows);
      shape.right_transposed ^= by_column;
      node.operands[1] = copy->operands[0];
      break;
    }
  }
  graph::Operand& output = node.operands.back();
  graph::Node* reader = uses.PrivateProducer(output) ? uses.readers(output)[0] : nullptr;
  const auto map = map_of(reader);
  const auto back = map && map->count() == output.count() ? map->Inverse() : std::nullopt;
  if (auto rows = back ? RowsThrough(*back, shape.rows, shape.columns) : std::nullopt) {
    program.output = *std::move(rows);
    output = reader->operands[1];
    reader->op = nullptr;
  }
}

int ThreadsFor(const MatMulProgram& program, Target target) {
  const auto [batch, rows, depth, columns, transposed] = program.shape;
  return UsefulThreads({batch, {rows, rows, 1}, {1, 1, 1}, depth, columns, 1}, program.element_size,
                       program.tiles->lanes, target.threads);
}

// `program` has its shape, tiles and arithmetic.
void Install(graph::Graph& graph, const graph::Uses& uses, graph::Node& node, MatMulProgram program,
             const graph::Operand& bias, Target target) {
  const portable::MatMulShape& shape = program.shape;
  program.left = {shape.depth};
  program.right = {shape.right_transposed ? shape.depth : shape.columns};
  program.output = {shape.columns};
  program.mover = &simd::KernelsFor<simd::MoveKernels>(target.isa);
  AbsorbCopies(graph, uses, node, program);
  const int threads = ThreadsFor(program, target);
  const size_t scratch = program.Schedule(threads, threads > 1 ? target.threads : 1);
  node.operands = {node.operands[0], node.operands[1], bias,
                   graph::Writing(graph.AddScratch(scratch)), node.operands.back()};
  KernelFacts facts = {
      Format("{} {} matmul", simd::Name(target.isa), program.element_size == 1 ? "int8" : "float"),
      node.op->multiply_accumulates(), threads > 1, program.element_size == 1};
  Replace(node, std::move(facts), std::move(program));
}

void TuneFloat(graph::Graph& graph, const graph::Uses& uses, graph::Node& node, Target target) {
  const auto product = Match<portable::FloatArithmetic>(node);
  if (!Fits(product.shape)) return;
  Install(graph, uses, node,
          {.shape = product.shape,
           .element_size = sizeof(float),
           .tiles = &simd::KernelsFor<simd::FloatKernels>(target.isa).tiles,
           .real = {product.arithmetic.output.min, product.arithmetic.output.max}},
          product.bias, target);
}

void TuneInt8(graph::Graph& graph, const graph::Uses& uses, graph::Node& node, Target target) {
  const auto product = Match<portable::Int8Arithmetic>(node);
  if (!Fits(product.shape)) return;
  const auto& kernels = simd::KernelsFor<simd::Int8Kernels>(target.isa);
  const auto multipliers = graph.Contents<portable::Multiplier>(product.scales);
  MatMulProgram program = {
      .shape = product.shape,
      .element_size = 1,
      .tiles = &kernels.tiles,
      .int8_kernels = &kernels,
      .stager = &simd::KernelsFor<simd::StagingKernels>(target.isa),
      .int8 = MakeFinish({product.arithmetic}, kernels),
      .left_zero = product.arithmetic.input_zero_point + (kernels.unsigned_activations ? 128 : 0),
      .right_zero = product.arithmetic.weight_zero_point,
      .rescales_in_scalars =
          kernels.rescales_in_float && !std::ranges::all_of(multipliers, AlwaysExactInFloat),
      .multipliers = {multipliers.begin(), multipliers.end()}};
  std::vector<portable::Multiplier> in_lanes;
  if (!program.rescales_in_scalars) in_lanes = program.multipliers;
  in_lanes.resize(RoundUp(multipliers.size(), kernels.tiles.lanes), kOne);
  program.headers.resize(in_lanes.size() * simd::kInt8HeaderRows);
  for (size_t first = 0; first < in_lanes.size(); first += program.block_columns()) {
    const auto lanes =
        static_cast<int>(std::min<size_t>(program.block_columns(), in_lanes.size() - first));
    kernels.write_scales(&in_lanes[first], lanes, &program.headers[first * simd::kInt8HeaderRows]);
  }
  Install(graph, uses, node, std::move(program), product.bias, target);
}

}  // namespace

const MatMulProgram* AsProduct(const graph::Node& node) {
  const auto* op = dynamic_cast<const TunedOp<MatMulProgram>*>(node.op.get());
  return op != nullptr ? &op->body() : nullptr;
}

graph::Node PackAhead(graph::Graph& graph, graph::Node& product, Target target) {
  const MatMulProgram program = *AsProduct(product);
  const graph::Value packed = graph.AddScratch(program.packed_bytes() * program.shape.batch);
  graph::Node node = {nullptr, std::vector<graph::Operand>(MatMulProgram::kScratch),
                      product.origin};
  node.operands[MatMulProgram::kLeft] = graph::Writing(packed);
  std::swap(node.operands[MatMulProgram::kBias], product.operands[MatMulProgram::kBias]);
  node.operands[MatMulProgram::kRight] =
      std::exchange(product.operands[MatMulProgram::kRight], graph::Reading(packed));
  Replace(node, {"pack", 0, ThreadsFor(program, target) > 1},
          [program](void* const* operands, ThreadPool* pool) {
            const int32_t blocks = program.blocks();
            ParallelFor(pool, program.shape.batch * blocks, [&](int32_t task, int /*thread*/) {
              program.Pack(operands, task / blocks, task % blocks,
                           static_cast<uint8_t*>(operands[MatMulProgram::kLeft]) +
                               task * program.block_bytes);
            });
          });
  return node;
}

void NarrowProduct(graph::Graph& graph, graph::Node& product, int32_t rows) {
  MatMulProgram program = *AsProduct(product);
  program.shape.batch = 1;
  program.shape.rows = rows;
  program.left.starts = program.right.starts = program.output.starts = {};
  program.packed_ahead = true;
  product.operands[MatMulProgram::kScratch] =
      graph::Writing(graph.AddScratch(program.Schedule(1, 1)));
  Replace(product, {product.op->name()}, std::move(program));
}

void TuneMatMuls(graph::Graph& graph, Target target) {
  const graph::Uses uses(graph);
  for (graph::Node& node : graph.nodes) {
    TuneFloat(graph, uses, node, target);
    TuneInt8(graph, uses, node, target);
  }
}

}  // namespace twite::cpu
