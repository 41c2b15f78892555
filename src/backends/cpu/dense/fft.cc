#include "kernels/simd/fft.h"

#include <algorithm>

#include "backends/cpu/dense/tune_dense.h"
#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "base/math.h"

namespace twite::cpu {
namespace {

enum FftOperand { kInput, kTwiddles, kOutput, kScratch };

// Longer rows, a vector of them at once, would not stay in a second-level cache.
constexpr int32_t kMaxLength = 1 << 14;

}  // namespace

void TuneFfts(graph::Graph& graph, Target target) {
  const auto& kernels = simd::KernelsFor<simd::FftKernels>(target.isa);
  for (graph::Node& node : graph.nodes) {
    const auto* found = node.As<portable::RealFft>();
    if (found == nullptr || found->rows < 2 || found->length < 2 || found->length > kMaxLength) {
      continue;
    }
    const portable::RealFft fft = *found;
    const size_t floats = fft.length + 2;
    const size_t scratch = floats * kernels.lanes * sizeof(float);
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
