#include "kernels/simd/resize.h"

#include <algorithm>

#include "backends/cpu/dense/tune_dense.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "base/math.h"

namespace twite::cpu {
namespace {

using FixedResize = portable::ResizeBilinear<int8_t, portable::FixedSampling>;

enum ResizeOperand { kInput, kOutput, kScratch };

// A thread takes about 10 us over this many outputs.
constexpr int64_t kOutputsPerThread = 64'000;

template <typename Weight>
struct ResizeProgram {
  void (*kernel)(const simd::ResizeJob<Weight>&);
  std::vector<portable::Between<Weight>> rows;
  std::vector<portable::Between<Weight>> columns;
  int32_t images;
  int32_t bands;  // In each image.
  int32_t input_width;
  int32_t channels;
  size_t input_image_bytes;
  size_t output_row_bytes;
  size_t scratch_pitch;
  uint8_t input_flip;
  uint8_t output_flip;

  void operator()(void* const* operands, ThreadPool* pool) const {
    ParallelFor(pool, images * bands, [&](int32_t task, int thread) {
      const size_t image = task / bands;
      const size_t first = rows.size() * (task % bands) / bands;
      const size_t end = rows.size() * (task % bands + 1) / bands;
      kernel({.image = static_cast<const std::byte*>(operands[kInput]) + image * input_image_bytes,
              .output = static_cast<std::byte*>(operands[kOutput]) +
                        (image * rows.size() + first) * output_row_bytes,
              .rows = rows.data() + first,
              .columns = columns.data(),
              .row_count = static_cast<int32_t>(end - first),
              .column_count = static_cast<int32_t>(columns.size()),
              .input_width = input_width,
              .channels = channels,
              .scratch = static_cast<Weight*>(operands[kScratch]) + thread * 3 * scratch_pitch,
              .scratch_pitch = scratch_pitch,
              .input_flip = input_flip,
              .output_flip = output_flip});
    });
  }
};

template <typename Sampling>
auto Tabulate(const Sampling& sampling) {
  std::vector<decltype(sampling.At(0))> table(sampling.output);
  for (int32_t i = 0; i < sampling.output; ++i) table[i] = sampling.At(i);
  return table;
}

template <typename T, typename Sampling, typename Weight>
void TuneResize(graph::Graph& graph, graph::Node& node, Target target,
                void (*kernel)(const simd::ResizeJob<Weight>&)) {
  const auto* resize = node.As<portable::ResizeBilinear<T, Sampling>>();
  if (resize == nullptr) return;
  const auto [images, vertical, horizontal, channels] = *resize;
  const auto threads = static_cast<int32_t>(
      std::clamp<int64_t>(node.operands[kOutput].count() / kOutputsPerThread, 1, target.threads));
  const size_t pixel_bytes = channels * sizeof(T);
  const size_t widest =
      static_cast<size_t>(std::max(horizontal.input, horizontal.output)) * channels;
  const size_t pitch = RoundUp(widest + simd::kResizeSlack, simd::kResizeSlack);
  const size_t scratch = 3 * pitch * sizeof(Weight) * (threads > 1 ? target.threads : 1);
  const auto flip = [&](int operand) -> uint8_t {
    return node.operands[operand].element == DataType::kUInt8 ? 0x80 : 0;
  };
  node.operands.push_back(graph::Writing(graph.AddScratch(scratch)));
  Replace(node, {Format("{} resize", simd::Name(target.isa)), 0, threads > 1},
          ResizeProgram<Weight>{
              kernel, Tabulate(vertical), Tabulate(horizontal), images,
              images % threads == 0 ? 1 : std::min(threads, vertical.output), horizontal.input,
              channels, pixel_bytes * vertical.input * horizontal.input,
              pixel_bytes * horizontal.output, pitch, flip(kInput), flip(kOutput)});
}

}  // namespace

bool IsTunedInt8Resize(const graph::Node& node) {
  return node.As<FixedResize>() != nullptr ||
         node.As<portable::ResizeBilinear<int8_t, portable::FloatSampling>>() != nullptr;
}

void TuneResizes(graph::Graph& graph, Target target) {
  const auto& kernels = simd::KernelsFor<simd::ResizeKernels>(target.isa);
  for (graph::Node& node : graph.nodes) {
    TuneResize<float, portable::FloatSampling>(graph, node, target, kernels.float32);
    TuneResize<int8_t, portable::FloatSampling>(graph, node, target, kernels.int8_in_float);
    if (const auto* fixed = node.As<FixedResize>()) {
      TuneResize<int8_t, portable::FixedSampling>(
          graph, node, target, fixed->vertical.ties_up ? kernels.int8_ties_up : kernels.int8);
    }
  }
}

}  // namespace twite::cpu
