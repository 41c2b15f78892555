// Dense layers on one vector or a few, and convolutions that amount to one.
#include "kernels/simd/dot/few_rows.h"

#include <algorithm>
#include <map>
#include <optional>

#include "backends/cpu/conv/fusion.h"
#include "backends/cpu/conv/geometry.h"
#include "backends/cpu/conv/int8_headers.h"
#include "backends/cpu/dense/compact_weights.h"
#include "backends/cpu/dense/hybrid.h"
#include "backends/cpu/dense/panels.h"
#include "backends/cpu/dense/tune_dense.h"
#include "backends/cpu/math/tune_math.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "base/math.h"
#include "graph/conv.h"
#include "kernels/simd/dot/hybrid.h"

namespace twite::cpu {
namespace {

using enum graph::ConvOperand;
using enum simd::WeightFormat;
using portable::FloatConv;
using portable::Int8Conv;
using Kind = DenseWeights::Kind;

// Fewer weights than this stay in the first-level cache, and gain nothing from being smaller,
constexpr size_t kMinCompactBytes = 32 << 10;
// and with several rows, the second-level cache keeps up with the tiles.
constexpr size_t kMinCompactBytesForRows = 256 << 10;
// It keeps 16 times a sum in a word.
constexpr int32_t kMaxInt4Depth = 1 << 16;

struct FewRowsProgram {
  enum Operand { kInput, kPacked, kResidual, kScratch, kOutput };

  const simd::FewRowsKernels& kernels;
  const simd::HybridKernels& hybrid;
  simd::FewRowsFunction multiply;
  Kind kind;
  int32_t depth;
  simd::FewRowsLayer layer;
  Fusion fusion;
  bool skips_zeros = false;
  uint8_t input_flip = 0;
  int32_t tasks = 1;

  size_t scratch_bytes() const {
    return static_cast<size_t>(layer.rows) * layer.input_pitch + kAlignment;
  }

  void Prepare(simd::FewRowsJob& job, simd::Grid* grids, uint8_t* scratch) const {
    if (skips_zeros) {
      auto* const active = reinterpret_cast<int32_t*>(scratch);
      job.active = active;
      job.active_count =
          kernels.find_active(reinterpret_cast<const float*>(job.input), depth, active);
    }
    if (kind == Kind::kReal ||
        (kind == Kind::kInt8 && input_flip == 0 && layer.input_pitch == depth)) {
      return;
    }
    for (ptrdiff_t row = 0; row < layer.rows; ++row) {
      uint8_t* const codes = scratch + row * layer.input_pitch;
      if (kind == Kind::kInt8) {
        kernels.stage(job.input + row * depth, depth, input_flip, codes);
        continue;
      }
      const simd::Runs run = {reinterpret_cast<const float*>(job.input) + row * depth, codes, 1,
                              depth};
      hybrid.measure(run, grids + row);
      hybrid.quantize(run, grids + row, 0);
    }
    job.input = scratch;
  }

  void operator()(void* const* operands, ThreadPool* pool) const {
    const auto operand = [&](Operand which) { return static_cast<uint8_t*>(operands[which]); };
    simd::Grid grids[simd::kMaxFewRows];
    simd::FewRowsJob job = {.input = operand(kInput),
                            .panels = operand(kPacked),
                            .output = operand(kOutput),
                            .residual = fusion.tiles_add ? operand(kResidual) : nullptr,
                            .grids = grids,
                            .end_vector = layer.vectors};
    Prepare(job, grids, operand(kScratch));
    if (pool == nullptr) {
      multiply(layer, job);
    } else {
      const int32_t panels = DivideRoundingUp(layer.vectors, layer.panel_vectors);
      ParallelFor(pool, tasks, [&](int32_t task, int /*thread*/) {
        simd::FewRowsJob share = job;
        share.first_vector = ShareStart(panels, task, tasks) * layer.panel_vectors;
        share.end_vector = ShareStart(panels, task + 1, tasks) * layer.panel_vectors;
        multiply(layer, share);
      });
    }
    if (fusion.epilogue.empty()) return;
    const size_t element_size = kind == Kind::kInt8 ? 1 : sizeof(float);
    fusion.epilogue.Run(job.output, operand(kResidual), element_size * layer.rows * layer.channels);
  }
};

// Whether each output pixel reads all of one run of the input, and the runs lie back to back.
bool IsFewRows(const portable::ConvShape& shape) {
  const auto covers = [](const portable::Window& window) {
    return window.output == 1 && window.taps == window.input && !graph::IsPadded(window);
  };
  return shape.groups == 1 && FitsTiles(shape) && shape.output_pixels() <= simd::kMaxFewRows &&
         (shape.pointwise() || (covers(shape.rows) && covers(shape.columns)));
}

struct Candidate {
  portable::ConvShape shape;
  DenseWeights dense;
  graph::Operand input;
};

// The weights of earlier layers. An unrolled loop repeats them.
struct Packing {
  DenseWeights dense;
  simd::FewRowsLayer layer = {};
  graph::Value packed;  // Absent if the tiles are better.
  bool finite = false;

  bool Serves(const DenseWeights& other, int32_t rows) const {
    const auto same = [](const graph::LazyBytes& a, const graph::LazyBytes& b) {
      return a.size() == b.size() && std::ranges::equal(a.as<uint32_t>(), b.as<uint32_t>());
    };
    return layer.rows == rows && dense.kind == other.kind && dense.channels == other.channels &&
           dense.depth == other.depth && dense.input_zero == other.input_zero &&
           same(dense.bias, other.bias) && same(dense.scales, other.scales);
  }
};

class Tuner {
 public:
  Tuner(graph::Graph& graph, Target target)
      : graph_(graph),
        uses_(graph),
        target_(target),
        int8_kernels_(simd::KernelsFor<simd::Int8Kernels>(target.isa)),
        rectified_(graph.buffers.size()) {}

  void Tune(graph::Node& node) {
    const std::optional<Candidate> candidate = Recognize(node);
    if (candidate) {
      const Packing& packing = Pack(*candidate);
      if (packing.packed.present()) return Install(node, *candidate, packing);
    }
    if (const auto* conv = node.As<FloatConv>()) NoteRange(node, conv->arithmetic.output);
  }

 private:
  void NoteRange(const graph::Node& node, portable::FloatRange range) {
    rectified_[node.operands[kOutput].buffer] = range.min == 0;
  }

  std::optional<Candidate> Recognize(const graph::Node& node) const {
    const auto candidate = [&](const portable::ConvShape& shape, Kind kind,
                               const graph::Operand& input, int32_t input_zero = 0) {
      return Candidate{shape,
                       {kind, shape.output_channels, shape.filter_size(), input_zero,
                        graph_.Lazy(node.operands[kWeights]), graph_.Lazy(node.operands[kBias]),
                        graph_.Lazy(node.operands[kScales])},
                       input};
    };
    if (const auto* conv = graph::ConvWithConstants<FloatConv>(graph_, &node)) {
      // The tiles have a better way for few channels.
      const auto& kernels = simd::KernelsFor<simd::FloatKernels>(target_.isa);
      if (!IsFewRows(conv->shape) || ChooseSplit(conv->shape, kernels).ways > 1) return {};
      return candidate(conv->shape, Kind::kReal, node.operands[kInput]);
    }
    if (const auto* conv = graph::ConvWithConstants<Int8Conv>(graph_, &node)) {
      if (!IsFewRows(conv->shape) || conv->arithmetic.weight_zero_point != 0 ||
          !ShiftRight(graph_.Contents<portable::Multiplier>(node.operands[kScales]), 1)) {
        return {};
      }
      return candidate(
          conv->shape, Kind::kInt8, node.operands[kInput],
          conv->arithmetic.input_zero_point + (int8_kernels_.unsigned_activations ? 128 : 0));
    }
    const auto* conv = node.As<portable::HybridConv>();
    if (conv == nullptr || !IsFewRows(conv->shape) ||
        conv->shape.output_pixels() != conv->shape.batch) {
      return {};
    }
    const graph::Operand input = hybrid::FloatInput(graph_, uses_, node);
    if (!input.present()) return {};
    return candidate(conv->shape, Kind::kHybrid, input);
  }

  std::optional<simd::WeightFormat> ChooseFormat(const DenseWeights& dense, int32_t rows) const {
    if (dense.weights.size() >= (rows == 1 ? kMinCompactBytes : kMinCompactBytesForRows)) {
      if (dense.kind == Kind::kReal) {
        const simd::WeightFormat format = SmallestRealFormat(dense.weights, dense.depth);
        if (format != kFloat32) return format;
      } else if (dense.depth <= kMaxInt4Depth && FitsNibbles(dense.weights)) {
        return kInt4;
      }
    }
    if (rows > 1) return std::nullopt;
    if (dense.kind == Kind::kReal) return kFloat32;
    // Adding up a vector's lanes costs about as much as this many multiplies.
    constexpr int64_t kSumCost = 8;
    const int32_t lanes = int8_kernels_.tiles.lanes;
    const int64_t words = dense.depth / simd::kWordBytes;
    return dense.channels * (words / lanes + kSumCost) < words && dense.channels < lanes ? kInt8Rows
                                                                                         : kInt8;
  }

  const Packing& Pack(const Candidate& candidate) {
    const DenseWeights& dense = candidate.dense;
    const int32_t rows = candidate.shape.output_pixels();
    Packing& packing = packings_[dense.weights.identity()];
    if (packing.Serves(dense, rows)) return packing;
    packing = {dense, {.rows = rows}};
    if (const std::optional<simd::WeightFormat> format = ChooseFormat(dense, rows)) {
      packing.layer = LayOutPanels(dense, *format, rows, target_.isa);
      const Panels panels = PackPanels(dense, packing.layer, target_.isa);
      packing.packed = graph_.AddConstant(panels.bytes);
      packing.finite = panels.finite;
    }
    return packing;
  }

  // Absorbs the nodes that follow, and sets how sums are finished.
  void Finish(graph::Node& node, const Candidate& candidate, FewRowsProgram& program) {
    if (const auto* conv = node.As<portable::HybridConv>()) {
      // After its sums it is a float convolution.
      node.SetKernel(FloatConv{conv->shape, {conv->range}});
      node.operands = {candidate.input, {}, {}, {}, node.operands.back()};
    }
    program.fusion = Fuse(graph_, uses_, node, target_, false);
    if (const auto* conv = node.As<FloatConv>()) {
      const portable::FloatRange range = conv->arithmetic.output;
      // Moving the program leaves the slopes where they are.
      program.layer.real = {range.min, range.max, program.fusion.curve,
                            program.fusion.slopes.data()};
      NoteRange(node, range);
      return;
    }
    program.layer.int8 = MakeFinish({.arithmetic = node.As<Int8Conv>()->arithmetic,
                                     .unsigned_output = FlipOf(node.operands[kOutput]) != 0},
                                    int8_kernels_);
    program.input_flip = FlipOf(candidate.input) ^ (int8_kernels_.unsigned_activations ? 0x80 : 0);
  }

  std::string Name(const FewRowsProgram& program) const {
    constexpr const char* kKinds[] = {"float", "int8", "hybrid"};
    constexpr const char* kFormats[] = {"", " of float16", " of int8", "", " of int4", ""};
    return Format("{} {} dense{}{}{}", simd::Name(target_.isa),
                  kKinds[static_cast<int>(program.kind)],
                  kFormats[static_cast<int>(program.layer.format)], program.fusion.name,
                  program.skips_zeros ? ", skipping zeros" : "");
  }

  void Install(graph::Node& node, const Candidate& candidate, const Packing& packing) {
    const auto& kernels = simd::KernelsFor<simd::FewRowsKernels>(target_.isa);
    const DenseWeights& dense = candidate.dense;
    const bool real = dense.kind == Kind::kReal;
    FewRowsProgram program = {kernels,
                              simd::KernelsFor<simd::HybridKernels>(target_.isa),
                              real                        ? kernels.real
                              : dense.kind == Kind::kInt8 ? kernels.int8
                                                          : kernels.hybrid,
                              dense.kind,
                              dense.depth,
                              packing.layer};
    program.skips_zeros = real && packing.finite && packing.layer.rows == 1 &&
                          rectified_[candidate.input.buffer] &&
                          dense.weights.size() >= kMinCompactBytes;
    // Weights are only read, and neither thread has to fetch them from the other.
    program.tasks = StreamingThreads(static_cast<int64_t>(packing.packed.bytes() / 4), target_);
    Finish(node, candidate, program);
    KernelFacts facts = {Name(program), node.op->multiply_accumulates(), program.tasks > 1, !real};
    node.operands = {candidate.input, graph::Reading(packing.packed), program.fusion.residual,
                     graph::Writing(graph_.AddScratch(program.scratch_bytes())),
                     node.operands[kOutput]};
    Replace(node, std::move(facts), std::move(program));
  }

  graph::Graph& graph_;
  const graph::Uses uses_;
  Target target_;
  const simd::Int8Kernels& int8_kernels_;
  std::vector<bool> rectified_;  // Whether each buffer comes from a ReLU.
  std::map<std::pair<const void*, size_t>, Packing> packings_;
};

}  // namespace

void TuneFewRowLayers(graph::Graph& graph, Target target) {
  Tuner tuner(graph, target);
  for (graph::Node& node : graph.nodes) tuner.Tune(node);
  std::erase_if(graph.nodes, [](const graph::Node& node) { return !node.op; });
}

}  // namespace twite::cpu
