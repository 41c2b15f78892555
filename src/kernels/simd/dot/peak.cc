#include "kernels/simd/dot/peak.h"

#include "kernels/simd/dot/multiply.h"

namespace twite::simd {
namespace {

// Enough independent sums to cover the multipliers' latency, and few enough for 16 registers.
constexpr int kSums = 12;

template <typename Step, int kProductsPerLane>
int64_t Multiply(int32_t rounds) {
  alignas(kVectorBytes) uint8_t memory[(kSums + 2) * kVectorBytes] = {};
  asm volatile("" : : "r"(memory) : "memory");  // Hides that all of it is zero.
  typename Step::Sum sums[kSums];
  TWITE_UNROLL
  for (int i = 0; i < kSums; ++i) sums[i] = Step::LoadSum(memory + i * kVectorBytes);
  const auto activations = Step::LoadActivations(memory + kSums * kVectorBytes);
  const auto weights = Step::LoadWeights(memory + (kSums + 1) * kVectorBytes);
  for (int32_t round = 0; round < rounds; ++round) {
    TWITE_UNROLL
    for (int i = 0; i < kSums; ++i) Step::Accumulate(sums[i], activations, weights);
  }
  TWITE_UNROLL
  for (int i = 0; i < kSums; ++i) {
    hn::Store(hn::BitCast(Bytes(), sums[i]), Bytes(), memory + i * kVectorBytes);
  }
  asm volatile("" : : "r"(memory) : "memory");
  return int64_t{rounds} * kSums * kLanes * kProductsPerLane;
}

}  // namespace

template <>
const PeakKernels& CompiledFor<PeakKernels, kTargetIsa>() {
  static constexpr PeakKernels kKernels = {Multiply<Int8Step, 4>, Multiply<FloatStep, 1>};
  return kKernels;
}

}  // namespace twite::simd
