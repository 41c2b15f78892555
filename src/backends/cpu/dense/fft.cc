#include "kernels/simd/fft.h"

#include <algorithm>
#include <optional>

#include "backends/cpu/dense/tune_dense.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "base/math.h"
#include "graph/uses.h"
#include "kernels/portable/copy.h"

namespace twite::cpu {
namespace {

enum FftOperand { kInput, kTwiddles, kOutput, kScratch };

// Longer rows, a vector of them at once, would not stay in a second-level cache.
constexpr int32_t kMaxLength = 1 << 14;

// The transform pads short rows itself.
void AbsorbPadding(const graph::Graph& graph, const graph::Uses& uses, graph::Node& node,
                   portable::RealFft& fft) {
  const graph::Node* producer = uses.PrivateProducer(node.operands[kInput]);
  const auto* pad = producer != nullptr ? producer->As<portable::Pad>() : nullptr;
  if (pad == nullptr || pad->rank < 1 || pad->element_size != sizeof(float)) return;
  const graph::Operand& source = producer->operands[0];
  const graph::Operand& fill = producer->operands[1];
  const portable::Pad::Axis& last = pad->axes[pad->rank - 1];
  if (last.before == 0 && last.extent > 0 && last.extent + last.after == fft.input_length &&
      source.count() == int64_t{fft.rows} * last.extent && !graph.buffer(source).overwritten &&
      graph.IsConstant(fill) && graph.Contents<float>(fill)[0] == 0) {
    fft.input_length = last.extent;
    node.operands[kInput] = source;
  }
}

}  // namespace

void TuneFfts(graph::Graph& graph, Target target) {
  const auto& kernels = simd::KernelsFor<simd::FftKernels>(target.isa);
  std::optional<graph::Uses> uses;
  for (graph::Node& node : graph.nodes) {
    const auto* found = node.As<portable::RealFft>();
    if (found == nullptr || found->rows < 2 || found->length < 2 || found->length > kMaxLength) {
      continue;
    }
    portable::RealFft fft = *found;
    if (!uses) uses.emplace(graph);
    AbsorbPadding(graph, *uses, node, fft);
    const size_t floats = fft.length + 2;
    const size_t scratch = RoundUp(floats, kernels.lanes) * kernels.lanes * sizeof(float);
    const bool parallel = target.threads > 1 && fft.rows > kernels.lanes && fft.length >= 256;
    node.operands.push_back(
        graph::Writing(graph.AddScratch(scratch * (parallel ? target.threads : 1))));
    Replace(node, {Format("{} fft", simd::Name(target.isa)), 0, parallel},
            [fft, floats, scratch, kernels](void* const* operands, ThreadPool* pool) {
              const int32_t tasks = DivideRoundingUp(fft.rows, kernels.lanes);
              ParallelFor(pool, tasks, [&](int32_t task, int thread) {
                const int32_t first = task * kernels.lanes;
                kernels.real(
                    {std::min(fft.rows - first, kernels.lanes), fft.input_length, fft.length},
                    static_cast<const float*>(operands[kInput]) + first * fft.input_length,
                    static_cast<const float*>(operands[kTwiddles]),
                    static_cast<float*>(operands[kOutput]) + first * floats,
                    static_cast<std::byte*>(operands[kScratch]) + thread * scratch);
              });
            });
  }
}

}  // namespace twite::cpu
