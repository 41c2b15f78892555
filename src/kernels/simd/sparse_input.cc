#include "kernels/simd/sparse_input.h"

#include "kernels/simd/math/float_functions.h"

namespace twite::simd {
namespace {

// Enough independent sums to keep two multipliers busy.
constexpr int kVectors = 8;
constexpr ptrdiff_t kPanelLanes = ptrdiff_t{kVectors} * kLanes;

TWITE_FLATTEN void Panel(const SparseInputJob& job) {
  FloatVector sums[kVectors];
  TWITE_UNROLL
  for (int v = 0; v < kVectors; ++v) sums[v] = hn::LoadU(Floats(), job.panel + v * kLanes);
  for (int32_t i = 0; i < job.active_count; ++i) {
    const FloatVector x = Splat(job.input[job.active[i]]);
    const float* const weights = job.panel + (job.active[i] + 1) * kPanelLanes;
    TWITE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      sums[v] = hn::MulAdd(x, hn::LoadU(Floats(), weights + v * kLanes), sums[v]);
    }
  }
  TWITE_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    if (v * kLanes >= job.outputs) break;
    StoreSome(Between(sums[v], job.range.min, job.range.max), Floats(), job.output + v * kLanes,
              Fewer(job.outputs - v * kLanes, kLanes));
  }
}

}  // namespace

template <>
const SparseInputKernels& CompiledFor<SparseInputKernels, kTargetIsa>() {
  static constexpr SparseInputKernels kKernels = {kPanelLanes, Panel};
  return kKernels;
}

}  // namespace twite::simd
