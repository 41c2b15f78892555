// From a matrix product's shape and arithmetic to the tables of a MatMulProgram.
#include <algorithm>

#include "backends/cpu/conv/int8_headers.h"
#include "backends/cpu/dense/matmul_program.h"
#include "backends/cpu/dense/tune_dense.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "base/math.h"

namespace twite::cpu {
namespace {

// A multiple of every tile's height.
constexpr int32_t kRowsPerCall = 120;
// The tiles' offsets, over that many rows, have 32 bits.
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
Product<Arithmetic> AsProduct(const graph::Node& node) {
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

// `program` has its shape, tiles and arithmetic.
void Install(graph::Graph& graph, graph::Node& node, MatMulProgram program,
             const graph::Operand& bias, Target target) {
  const auto [batch, rows, depth, columns, transposed] = program.shape;
  const int32_t size = program.element_size;
  program.tap.count = DivideRoundingUp(depth * size, simd::kWordBytes);
  for (int32_t row = 0; row < std::min(rows, kRowsPerCall); ++row) {
    program.positions.push_back({row * program.row_bytes(), row * columns * size});
  }
  const int threads = UsefulThreads({batch, {rows, rows, 1}, {1, 1, 1}, depth, columns, 1}, size,
                                    program.tiles->lanes, target.threads);
  // Sharing rows packs each block again, so it is only for when blocks do not go round.
  const int32_t blocks = batch * DivideRoundingUp(columns, program.block_columns());
  if (blocks % threads != 0 && blocks < 4 * threads && rows >= 8 * threads)
    program.shares = threads;

  if (size == 1) {
    program.staged_bytes =
        static_cast<size_t>(program.share_rows()) * program.row_bytes() + simd::kStagingSlack;
    program.terms_offset = program.staged_bytes * batch * program.shares;
    program.blocks_offset =
        RoundUp(program.terms_offset + sizeof(int32_t) * batch * rows, kAlignment);
  }
  program.block_bytes = static_cast<size_t>(program.header_rows() + program.tap.count) *
                        program.block_columns() * simd::kWordBytes;
  const size_t scratch =
      program.blocks_offset + program.block_bytes * (threads > 1 ? target.threads : 1);
  node.operands = {node.operands[0], node.operands[1], bias,
                   graph::Writing(graph.AddScratch(scratch)), node.operands.back()};
  Replace(node,
          {Format("{} {} matmul", simd::Name(target.isa), size == 1 ? "int8" : "float"),
           node.op->multiply_accumulates(), threads > 1},
          std::move(program));
}

void TuneFloat(graph::Graph& graph, graph::Node& node, Target target) {
  const auto product = AsProduct<portable::FloatArithmetic>(node);
  if (!Fits(product.shape)) return;
  Install(graph, node,
          {.shape = product.shape,
           .element_size = sizeof(float),
           .tiles = &simd::KernelsFor<simd::FloatKernels>(target.isa).tiles,
           .real = {product.arithmetic.output.min, product.arithmetic.output.max}},
          product.bias, target);
}

void TuneInt8(graph::Graph& graph, graph::Node& node, Target target) {
  const auto product = AsProduct<portable::Int8Arithmetic>(node);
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
  Install(graph, node, std::move(program), product.bias, target);
}

}  // namespace

void TuneMatMuls(graph::Graph& graph, Target target) {
  for (graph::Node& node : graph.nodes) {
    TuneFloat(graph, node, target);
    TuneInt8(graph, node, target);
  }
}

}  // namespace twite::cpu
