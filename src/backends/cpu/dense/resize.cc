#include "kernels/simd/resize.h"

#include <algorithm>
#include <optional>

#include "backends/cpu/conv/fusion.h"
#include "backends/cpu/dense/tune_dense.h"
#include "backends/cpu/math/tune_math.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "base/math.h"
#include "kernels/simd/math/reduce.h"

namespace twite::cpu {
namespace {

using FixedResize = portable::ResizeBilinear<int8_t, portable::FixedSampling>;

enum ResizeOperand { kInput, kOutput, kScratch };

template <typename T>
using Ranking = portable::Reduce<portable::IndexOfExtreme<T>, T, int32_t>;

template <typename T, typename Weight>
struct ResizeProgram {
  void (*kernel)(const simd::ResizeJob<Weight>&);
  std::vector<portable::Between<Weight>> rows;
  std::vector<portable::Between<Weight>> columns;
  int32_t images;
  int32_t bands;  // In each image.
  int32_t input_width;
  int32_t channels;
  size_t input_image_bytes;
  uint8_t input_flip;
  uint8_t output_flip;
  // If set, the output is each pixel's best channel, and the resized image is never whole.
  simd::ItemFunction rank = nullptr;
  bool largest = true;

  size_t row_bytes() const { return columns.size() * channels * sizeof(T); }
  size_t scratch_pitch() const {
    const size_t widest = std::max<size_t>(input_width, columns.size()) * channels;
    return RoundUp(widest + simd::kResizeSlack, simd::kResizeSlack);
  }
  // Each thread's scratch holds the kernel's, then the rows to rank.
  size_t kernel_scratch_bytes() const { return 3 * scratch_pitch() * sizeof(Weight); }
  size_t scratch_bytes() const {
    const size_t held = std::min<size_t>(simd::kMaxResizedRows, rows.size());
    return kernel_scratch_bytes() + (rank ? RoundUp(held * row_bytes(), kAlignment) : 0);
  }

  struct Ranker {
    const ResizeProgram& program;
    const void* resized;
    int32_t* indices;

    static void Consume(const void* context, int32_t first_row, int32_t rows) {
      const auto& [program, resized, indices] = *static_cast<const Ranker*>(context);
      const auto width = static_cast<int32_t>(program.columns.size());
      const Ranking<T> ranking = {{rows * width, program.channels, 1}, {program.largest}};
      program.rank({.kernel = &ranking,
                    .input = resized,
                    .output = indices + first_row * width,
                    .count = rows * width,
                    .input_flip = program.output_flip});
    }
  };

  void operator()(void* const* operands, ThreadPool* pool) const {
    ParallelFor(pool, images * bands, [&](int32_t task, int thread) {
      const size_t image = task / bands;
      const size_t first = rows.size() * (task % bands) / bands;
      const size_t end = rows.size() * (task % bands + 1) / bands;
      auto* const scratch = static_cast<std::byte*>(operands[kScratch]) + thread * scratch_bytes();
      auto* const output =
          static_cast<std::byte*>(operands[kOutput]) +
          (image * rows.size() + first) * (rank ? columns.size() * sizeof(int32_t) : row_bytes());
      std::byte* const resized = rank ? scratch + kernel_scratch_bytes() : output;
      const Ranker ranker = {*this, resized, reinterpret_cast<int32_t*>(output)};
      kernel({.image = static_cast<const std::byte*>(operands[kInput]) + image * input_image_bytes,
              .output = resized,
              .rows = rows.data() + first,
              .columns = columns.data(),
              .row_count = static_cast<int32_t>(end - first),
              .column_count = static_cast<int32_t>(columns.size()),
              .input_width = input_width,
              .channels = channels,
              .scratch = reinterpret_cast<Weight*>(scratch),
              .scratch_pitch = scratch_pitch(),
              .input_flip = input_flip,
              .output_flip = output_flip,
              .consume = rank ? Ranker::Consume : nullptr,
              .context = &ranker});
    });
  }
};

// Segmentation ends by enlarging its scores and picking the best.
template <typename T, typename Weight>
void AbsorbRanking(graph::Graph& graph, const graph::Uses& uses, graph::Node& node,
                   ResizeProgram<T, Weight>& program, Target target) {
  const graph::Value& resized = node.operands[kOutput];
  if (uses.PrivateProducer(resized) != &node) return;
  graph::Node& reader = *uses.readers(resized)[0];
  const auto* ranking = reader.As<Ranking<T>>();
  if (ranking == nullptr || ranking->shape.extent != program.channels ||
      ranking->shape.inner != 1 || !graph.IsWhole(reader.operands[0]) ||
      FlipOf(reader.operands[0]) != program.output_flip || !CanMeet(graph, node, reader) ||
      reader.operands.back().buffer == node.operands[kInput].buffer) {
    return;
  }
  const auto& kernels = simd::KernelsFor<simd::RankingKernels>(target.isa);
  program.rank = sizeof(T) == 1 ? kernels.int8_index : kernels.float_index;
  program.largest = ranking->reducer.largest;
  node.operands[kOutput] = reader.operands.back();
  reader.op = nullptr;
}

template <typename Sampling>
auto Tabulate(const Sampling& sampling) {
  std::vector<decltype(sampling.At(0))> table(sampling.output);
  for (int32_t i = 0; i < sampling.output; ++i) table[i] = sampling.At(i);
  return table;
}

template <typename T, typename Sampling, typename Weight>
void TuneResize(graph::Graph& graph, std::optional<graph::Uses>& uses, graph::Node& node,
                Target target, void (*kernel)(const simd::ResizeJob<Weight>&)) {
  const auto* resize = node.As<portable::ResizeBilinear<T, Sampling>>();
  if (resize == nullptr) return;
  const auto [images, vertical, horizontal, channels] = *resize;
  const auto threads =
      StreamingThreads(node.operands[kOutput].count() * int64_t{sizeof(float)}, target);
  ResizeProgram<T, Weight> program = {
      kernel,
      Tabulate(vertical),
      Tabulate(horizontal),
      images,
      images % threads == 0 ? 1 : std::min(threads, vertical.output),
      horizontal.input,
      channels,
      sizeof(T) * channels * vertical.input * horizontal.input,
      FlipOf(node.operands[kInput]),
      FlipOf(node.operands[kOutput])};
  if (!uses) uses.emplace(graph);
  AbsorbRanking(graph, *uses, node, program, target);
  node.operands.push_back(graph::Writing(
      graph.AddScratch(program.scratch_bytes() * (threads > 1 ? target.threads : 1))));
  KernelFacts facts = {Format("{} resize{}", simd::Name(target.isa), program.rank ? "+index" : ""),
                       0, threads > 1};
  Replace(node, std::move(facts), std::move(program));
}

}  // namespace

bool IsTunedInt8Resize(const graph::Node& node) {
  return node.As<FixedResize>() != nullptr ||
         node.As<portable::ResizeBilinear<int8_t, portable::FloatSampling>>() != nullptr;
}

void TuneResizes(graph::Graph& graph, Target target) {
  const auto& kernels = simd::KernelsFor<simd::ResizeKernels>(target.isa);
  std::optional<graph::Uses> uses;
  for (graph::Node& node : graph.nodes) {
    TuneResize<float, portable::FloatSampling>(graph, uses, node, target, kernels.float32);
    TuneResize<int8_t, portable::FloatSampling>(graph, uses, node, target, kernels.int8_in_float);
    if (const auto* fixed = node.As<FixedResize>()) {
      TuneResize<int8_t, portable::FixedSampling>(
          graph, uses, node, target, fixed->vertical.ties_up ? kernels.int8_ties_up : kernels.int8);
    }
  }
}

}  // namespace twite::cpu
