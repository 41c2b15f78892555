#include "backends/cpu/tune_detection.h"

#include "backends/cpu/tuned_op.h"
#include "base/format.h"
#include "kernels/portable/detection.h"
#include "kernels/simd/best_scores.h"

namespace twite::cpu {
namespace {

using simd::BestScoresKernels;

template <typename T>
void TuneScan(graph::Node& node, BestScoresKernels::Function<T> scan, Target target) {
  const auto* kernel = node.As<portable::BestScores<T>>();
  if (kernel == nullptr || kernel->layout.classes * sizeof(T) < BestScoresKernels::kLeastRowBytes)
    return;
  Replace(node, {Format("{} best scores", simd::Name(target.isa))},
          [scan, boxes = kernel->boxes, layout = kernel->layout](void* const* operands,
                                                                 ThreadPool* /*pool*/) {
            scan(static_cast<const T*>(operands[0]) + layout.background, boxes, layout.classes,
                 layout.stride(), static_cast<T*>(operands[1]));
          });
}

}  // namespace

void TuneDetection(graph::Graph& graph, Target target) {
  const auto& kernels = simd::KernelsFor<BestScoresKernels>(target.isa);
  for (graph::Node& node : graph.nodes) {
    TuneScan<int8_t>(node, kernels.int8, target);
    TuneScan<float>(node, kernels.float32, target);
  }
}

}  // namespace twite::cpu
